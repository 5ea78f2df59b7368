"""Trains detectors, on scenes that it mixes from the annotated recordings."""
