"""Saved models at work: predict, segment, embed and explain."""
