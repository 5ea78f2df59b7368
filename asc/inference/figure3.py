"""What SVMs see in a second of sound: the bottleneck paper's Figure 3."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from asc.errors import UserError
from asc.evaluation.plots import legible
from asc.features.slices import Extent, Slices
from asc.models.member import Member
from asc.windows import AudioBatch

SECONDS = 1.0
DEVIATIONS = 3  # the colours' range


@torch.no_grad()
def first_second(model: Member, clip: Path) -> np.ndarray:
    """(features, slices), in standard deviations of the training frames."""
    _, samples, rate = next(model.extractor.cut(model.extractor.open(clip)))
    values = model.extractor(AudioBatch(samples[None], rate))[0][0][0]
    if values.shape[1] != model.n_features:
        raise UserError(f"{clip} has other bands than {model.name} was trained on. Name a clip like its training data.")
    shown = (torch.arange(len(values), dtype=torch.float64) * model.slice_seconds < SECONDS).nonzero()[:, 0]
    rows = Slices(values, [[Extent(0, 0, 1, len(values))]]).rows(shown, model.classifier.context)
    return model.classifier.svm_inputs(rows).T.numpy()


def feature_figure(models: list[Member], clips: list[Path]) -> Figure:
    """A row for each model and a column for each clip."""
    figure = Figure(figsize=(1.5 + 2.2 * len(clips), 0.8 + 2 * len(models)), layout="constrained")
    grid = figure.subplots(len(models), len(clips), sharex=True, sharey="row", squeeze=False)
    for model, row in zip(models, grid, strict=True):
        for clip, axes in zip(clips, row, strict=True):
            values = first_second(model, clip)
            extent = (0, values.shape[1] * model.slice_seconds, 0, len(values))
            colours = {"cmap": "RdBu_r", "vmin": -DEVIATIONS, "vmax": DEVIATIONS}
            image = axes.imshow(values, aspect="auto", origin="lower", interpolation="none", extent=extent, **colours)
        source = model.name if model.classifier.network else model.extractor.front_end.kind
        row[0].set_ylabel(source, parse_math=False)
    titles, style = legible([clip.stem for clip in clips])
    for title, top, bottom in zip(titles, grid[0], grid[-1], strict=True):
        top.set_title(title, fontsize=9, **style)
        bottom.set(xlabel="Seconds", xlim=(0, SECONDS))
    figure.colorbar(image, ax=grid, label="Standard deviations from the training mean", aspect=40)
    return figure
