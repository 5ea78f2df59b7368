"""Predictions, their scores, fusion and reports."""
