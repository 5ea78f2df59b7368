"""Datasets on disk as lists of labelled recordings, and their folds."""
