"""Mirrors runs and reports to Weights & Biases."""
