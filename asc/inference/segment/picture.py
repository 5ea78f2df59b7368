"""A timeline as a picture: a lane for each label."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from asc.data.labels.annotation import SILENCE, UNKNOWN, Stretch
from asc.evaluation.plots import legible
from asc.inference.segment.settings import Segment

FOUND, NO_CLASS, REFERENCE = "#1f6fb2", "#9aa3ad", "#c2571a"


def timeline_figure(title: str, segments: Sequence[Segment], reference: Sequence[Stretch]) -> Figure:
    labels = sorted(
        {each.label for each in segments} | {each[2] for each in reference},
        key=lambda name: (name in (SILENCE, UNKNOWN), name),
    )
    seconds = segments[-1].offset
    unit, name = (60, "Minutes") if seconds > 600 else (1, "Seconds")
    figure = Figure(figsize=(12, 1.5 + 0.35 * len(labels)), layout="constrained")
    axes = figure.add_subplot(xlabel=name, xlim=(0, seconds / unit), ylim=(len(labels) - 0.4, -0.6))
    for lane, label in enumerate(labels):
        colour = NO_CLASS if label in (SILENCE, UNKNOWN) else FOUND
        for stretches, extent, shade in (
            (segments, (lane - 0.35, 0.5), colour),
            (reference, (lane + 0.2, 0.15), REFERENCE),
        ):
            spans = [(each[0] / unit, (each[1] - each[0]) / unit) for each in stretches if each[2] == label]
            axes.broken_barh(spans, extent, color=shade, linewidth=0.3)
    (heading, *lanes), style = legible([title, *labels])
    axes.set_yticks(range(len(labels)), lanes, **style)
    axes.set_title(heading, loc="left", **style)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#e6e9ec")
    if reference:
        handles = [Patch(color=FOUND, label="Model"), Patch(color=REFERENCE, label="Reference")]
        figure.legend(handles=handles, loc="outside lower right", ncols=2, frameon=False)
    return figure
