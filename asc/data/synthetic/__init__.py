"""Sound that asc makes itself."""
