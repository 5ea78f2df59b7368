"""Classify acoustic scenes and audio with learned features."""
