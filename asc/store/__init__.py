"""The feature store: remembers what front ends give, on disk."""
