"""What SVMs see in a second of sound: the bottleneck paper's Figure 3."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from asc.errors import UserError
from asc.evaluation.plots import legible
from asc.features.slices import Slices
from asc.models.bottleneck import SVMClassifier
from asc.models.classifier import map_slices
from asc.models.saved import TrainedModel

SECONDS = 1.0
DEVIATIONS = 3  # the colours' range


def first_second(model: TrainedModel, clip: Path) -> np.ndarray:
    """(features, slices), in standard deviations of the training frames."""
    classifier, extractor = model.classifier, model.extractor
    if not isinstance(classifier, SVMClassifier):
        raise UserError(f"{model.name} has no SVM, whose inputs this figure draws. Name svm, ae_bn or cl_bn runs.")
    window = next(extractor.windows(extractor.open(clip)))
    if window.values.shape[2] != model.n_features:
        raise UserError(f"{clip} has other bands than {model.name} was trained on. Name a clip like its training data.")
    slices = Slices.of([[window._replace(values=window.values[:1])]], extractor.front_end.slice_seconds)
    return map_slices(classifier.inputs, slices, classifier.context)[slices.times < SECONDS].T.numpy()


def feature_figure(models: list[TrainedModel], clips: list[Path]) -> Figure:
    """A row for each model and a column for each clip."""
    figure = Figure(figsize=(1.5 + 2.2 * len(clips), 0.8 + 2 * len(models)), layout="constrained")
    grid = figure.subplots(len(models), len(clips), sharex=True, sharey="row", squeeze=False)
    for model, row in zip(models, grid, strict=True):
        for clip, axes in zip(clips, row, strict=True):
            values = first_second(model, clip)
            extent = (0, values.shape[1] * model.extractor.front_end.slice_seconds, 0, len(values))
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
