"""`python -m benchmarks.few_clips [KEY=VALUE...]`: accuracy in %, and log loss, from a few short clips a class.

They are the loudest parts of ESC-10's clips: of its five steady classes, then of the other five. Chance is 20 %.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from asc.evaluation.predictions import Predictions
from asc.iterables import index_by
from benchmarks.clips import STEADY, esc10, rewritten, trained

SIZES = [(3, 0.05), (10, 0.05), (5, 0.3), (3, 5), (10, 2)]  # clips a class, and their seconds


def loudest(samples, rate, seconds):
    length, energy = round(seconds * rate), np.cumsum(samples**2)
    start = np.argmax(energy[length:] - energy[:-length]) if len(samples) > length else 0
    return samples[start : start + length], rate


def main(*overrides: str) -> None:
    for steady in (True, False):
        clips = [clip for clip in esc10() if (clip.label in STEADY) == steady]
        for count, seconds in SIZES:
            with tempfile.TemporaryDirectory() as name:
                cut = rewritten(clips, Path(name, "clips"), partial(loudest, seconds=seconds))
                sources = {clip.group: clip for clip in cut if clip.fold > 3}.values()
                train = [clip for own in index_by(sources, lambda clip: clip.label).values() for clip in own[:count]]
                run = trained(Path(name), train, [clip for clip in cut if clip.fold <= 3], list(overrides))
                own = Predictions.load(run / "predictions.csv")
                loss = -own.log_probabilities[np.arange(len(own.ids)), own.label_numbers].mean()
                members = [
                    f"{path.stem} {100 * Predictions.load(path).correct.mean():.1f}"
                    for path in sorted(run.glob("members/*.csv"))
                ]
            cells = ["steady" if steady else "other", f"{len(train) / 5:g} of {seconds} s"]
            print("", *cells, f"{100 * own.correct.mean():.1f}", f"{loss:.1f}", *members, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
