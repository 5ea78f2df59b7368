"""`python -m benchmarks.five_clips [KEY=VALUE...]`: ESC-50's accuracy in % from five clips a class.

For each fold, they are drawn at random from its training side, and its whole test side is scored.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

from asc.evaluation.predictions import Predictions
from benchmarks.clips import esc50, trained


def main(*overrides: str) -> None:
    clips, accuracies = esc50(), {}
    with tempfile.TemporaryDirectory() as name:
        for fold in range(1, 6):
            draw, others = random.Random(fold), [clip for clip in clips if clip.fold != fold]
            classes = [[clip for clip in others if clip.label == label] for label in sorted({c.label for c in clips})]
            train = [clip for own in classes for clip in draw.sample(own, 5)]
            run = trained(Path(name), train, [clip for clip in clips if clip.fold == fold], list(overrides))
            for path in [run / "predictions.csv", *sorted(run.glob("members/*.csv"))]:
                accuracies.setdefault(path.stem, []).append(100 * Predictions.load(path).correct.mean())
    for name, own in accuracies.items():
        print("", name, *(f"{each:.1f}" for each in [*own, np.mean(own)]), "", sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
