"""Pictures of results."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

FONT = "DejaVu Sans"  # matplotlib brings it along
LONGEST_LABEL = 28
MOST_NUMBERED = 15  # classes whose cells still hold their counts
MOST_LABELLED = 60


def confusion_figure(counts: np.ndarray, classes: list[str]) -> Figure:
    """Each row is one true class. Shades are shares of the row, and numbers are counts."""
    n = len(classes)
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    labels, style = legible(classes)
    step = -(-n // MOST_LABELLED)
    side, points = np.clip(0.45 * n, 3.5, 7.5), np.clip(430 * step / n, 7, 10)
    # Labels are plain text and margins are set here: ticks and a layout engine would take several times longer.
    font = font_manager.FontProperties(family=style["family"], size=points)
    widest = max(text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels[::step])
    margin = 0.5 + 1.1 * widest / 72
    whole = margin + side + 0.2
    figure = Figure(figsize=(whole, whole), dpi=90)
    axes = figure.add_axes((margin / whole, margin / whole, side / whole, side / whole), xticks=[], yticks=[])
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlim=(0, n), ylim=(n, 0))
    gap = 0.06 * n / side
    for index in range(0, n, step):
        axes.text(-gap, index + 0.5, labels[index], ha="right", va="center", size=points, **style)
        axes.text(index + 0.5, n + gap, labels[index], ha="center", va="top", rotation=90, size=points, **style)
    if n <= MOST_NUMBERED:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(
                column + 0.5, row + 0.5, f"{counts[row, column]:d}", ha="center", va="center", color=colour, size=9
            )
    middle = (margin + side / 2) / whole
    figure.text(0.1 / whole, middle, "True class", rotation=90, va="center", weight="bold")
    figure.text(middle, 0.12 / whole, "Predicted class", ha="center", weight="bold")
    return figure


def dictionary_figure(dictionary: np.ndarray) -> Figure:
    """(atoms, bands) as a picture: each atom scaled to its peak, in the order of their centroids."""
    atoms = dictionary / dictionary.max(1, keepdims=True).clip(min=1e-12)
    centroids = atoms**2 @ np.arange(atoms.shape[1]) / (atoms**2).sum(1).clip(min=1e-12)
    figure = Figure(figsize=(10, 4.5))
    axes = figure.add_axes((0.07, 0.12, 0.91, 0.85), xlabel="Atom, by centroid", ylabel="Band")
    axes.imshow(atoms[centroids.argsort()].T, origin="lower", aspect="auto", cmap="magma", interpolation="nearest")
    return figure


def legible(names: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """Users' text as short labels that stay distinct, and the text properties to draw them with.

    A character that no installed font has is written as its escape, such as \\u96e8.
    """
    fonts = {character: _font_with(character) for character in sorted({*"".join(names)})}
    spelled = ["".join(c if fonts[c] else c.encode("unicode_escape").decode() for c in name) for name in names]
    half = LONGEST_LABEL // 2
    labels = [name if len(name) <= LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}" for name in spelled]
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({number})" for number, label in enumerate(labels, 1)]
    return labels, {"family": list(dict.fromkeys([FONT, *filter(None, fonts.values())])), "parse_math": False}


def _font_with(character: str) -> str | None:
    if not character.isprintable():
        return None
    return next((family for family, path in _fonts().items() if _has_glyph(path, character)), None)


def _has_glyph(path: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return False


@cache
def _fonts() -> dict[str, str]:
    """Each regular font's file by its family, the usual one first. Last Resort has only placeholders."""
    regular = (font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400))
    installed = {font.name: font.fname for font in regular if not font.name.replace(" ", "").startswith("LastResort")}
    usual = font_manager.findfont(FONT)
    return {FONT: usual, **installed} | {FONT: usual}
