"""Classify acoustic scenes and audio with learned features."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

    from asc.inference.predictor import Predictor


def load(paths: str | PathLike[str] | Iterable[str | PathLike[str]]) -> Predictor:
    """Open a model file, a run's folder or a folder of runs, or a list of them. Several models are fused."""
    from asc.inference.predictor import Predictor  # torch is slow to import

    return Predictor.load(paths)
