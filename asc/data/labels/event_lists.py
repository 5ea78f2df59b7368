"""DCASE's lists of events, which have no header: a file, perhaps its scene, an onset, an offset and a label."""

import re
from pathlib import Path

from asc.data.labels.tables import Table, split_cells
from asc.data.labels.text_files import read_lines

# The file's name ends in a suffix. The scene is no number.
EVENT = re.compile(
    r'^"?[^\t,;\n]+\.[A-Za-z]\w+"? *(?P<mark>[\t,;])(?P<scene>(?! *"?\d)[^\t,;\n]+(?P=mark))?'
    r'(?: *"?\d[\d.,eE+-]{0,30}?"? *(?P=mark)){2} *"?[^\d\s"]',
    re.MULTILINE,
)


def read_event_list(path: Path, first: re.Match[str]) -> Table:
    """`first` is the match of its first event. TUT's lists add further cells."""
    header = ["path", *["the scene"] * bool(first["scene"]), "onset", "offset", "label"]
    rows = list(split_cells(path, read_lines(path), first["mark"]))
    header += [""] * (max(len(cells) for _, cells in rows) - len(header))
    return Table(path, header, [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows])
