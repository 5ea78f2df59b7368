"""Praat's TextGrids, long and short."""

from collections.abc import Sequence
from pathlib import Path

from asc.data.labels.annotation import Annotation, LabelFile, choose_label
from asc.data.labels.text_files import read_text, trim
from asc.errors import UserError


def read_textgrid(path: Path, wanted: Sequence[str]) -> LabelFile:
    """The labelled intervals of one tier."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    # praatio finds the header by its line numbers, and drops a last interval that no line break ends.
    first, second, *rest = [*filter(trim, read_text(path).split("\n")), "", ""]
    try:
        grid = parseTextgridStr("\n".join([first, second, "", *rest]))
        tiers = [tier for tier in grid["tiers"] if tier["class"] == "IntervalTier"]
        intervals = [
            [Annotation(trim(text), float(on), float(off)) for on, off, text in tier["entries"]] for tier in tiers
        ]
    except (PraatioException, ValueError, IndexError) as error:
        raise UserError(f"{path} cannot be read as a TextGrid ({error}). In Praat, use Save as text file.") from error
    names = [tier["name"] for tier in tiers]
    filled = [index for index, own in enumerate(intervals) if own]
    if not filled and any(tier["entries"] for tier in grid["tiers"]):
        raise UserError(f"{path} has only point labels. Label stretches in an interval tier.")
    if not filled:
        return LabelFile(path, "TextGrid", [])
    chosen = choose_label(path, "tier", names, wanted)  # empty tiers count: in the next file others may be empty
    if any(not 0 <= each.onset < each.offset for each in intervals[chosen]):
        raise UserError(f"{path} has an interval that starts before 0 s or ends before it starts. Correct it in Praat.")
    others = [tier["name"] for tier in grid["tiers"] if tier is not tiers[chosen]]
    return LabelFile(path, "TextGrid", intervals[chosen], names[chosen], others)
