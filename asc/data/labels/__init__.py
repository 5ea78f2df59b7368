"""Readers of label files. `reading.read_label_file` gives the annotations of any of them."""
