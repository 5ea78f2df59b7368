"""Praat's TextGrids, long and short."""

from collections.abc import Sequence
from pathlib import Path

from asc.data.labels.annotation import Annotation, LabelFile, choose_label
from asc.data.labels.text_files import read_text, trim
from asc.errors import UserError


def read_textgrid(path: Path, wanted: Sequence[str], may_overlap: bool = False) -> LabelFile:
    """The labelled intervals of one tier. If they `may_overlap`: of all that are `wanted`, or each for one class."""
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
    if not filled and any(list(tier["entries"]) for tier in grid["tiers"]):
        raise UserError(f"{path} has only point labels. Label stretches in an interval tier.")
    if not filled:
        return LabelFile(path, "TextGrid", [])
    if may_overlap and not wanted and all(len({each.label for each in intervals[index]}) == 1 for index in filled):
        chosen = filled
    else:  # empty tiers count: in the next file others may be empty
        one = choose_label(path, "tier", names, wanted)
        chosen = [index for index, name in enumerate(names) if index == one or (may_overlap and name in wanted)]
    annotations = [each for index in chosen for each in intervals[index]]
    if any(not 0 <= each.onset < each.offset for each in annotations):
        raise UserError(f"{path} has an interval that starts before 0 s or ends before it starts. Correct it in Praat.")
    others = [tier["name"] for tier in grid["tiers"] if all(tier is not tiers[index] for index in chosen)]
    others = [name for name in others if not may_overlap or name in {names[index] for index in filled}]
    return LabelFile(path, "TextGrid", annotations, " and ".join(names[index] for index in chosen), others)
