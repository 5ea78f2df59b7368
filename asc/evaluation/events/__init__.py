"""The scores of taggers and detectors."""
