"""Pictures of results."""

import numpy as np
from matplotlib.figure import Figure


def confusion_figure(counts: np.ndarray, classes: list[str]) -> Figure:
    """Each row shows where one true class's clips went, as shares."""
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    figure = Figure(figsize=(7, 7))
    axes = figure.add_axes((0.25, 0.25, 0.7, 0.7), xlabel="Predicted class", ylabel="True class")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(classes)), classes, rotation=90, parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    return figure
