"""Whole classifiers from slices to log-probabilities, and their files."""
