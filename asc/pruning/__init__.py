"""What the cache holds, and deleting from it. Nothing here imports torch."""
