"""`python -m benchmarks.unknown [KEY=VALUE...]`: a finished model on ten ESC-50 classes meets the other forty.

It trains on folds 1 to 4 and is tried on fold 5, for three draws of the classes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

import asc
from asc.windows import AudioBatch
from benchmarks.clips import esc50, trained


@torch.no_grad()
def remoteness(model, samples, rate) -> float:
    batch = AudioBatch(samples.astype(np.float32)[None, None], rate)
    return model.module.score_batches([batch], closed=False)[0].remoteness.item()


def main(*overrides: str) -> None:
    clips, rows = esc50(), []
    tested = [clip for clip in clips if clip.fold == 5]
    print("| draw | AUROC | known kept | unknown refused | white noise refused |")
    for draw in range(3):
        rng = np.random.default_rng(draw)
        known = set(rng.choice(sorted({clip.label for clip in clips}), 10, replace=False))
        with tempfile.TemporaryDirectory() as name:
            train = [clip for clip in clips if clip.label in known and clip.fold < 5]
            model = asc.load(trained(Path(name), train, [], list(overrides)))
        is_unknown = np.array([clip.label not in known for clip in tested])
        refused = np.array([each.label not in known for each in model.predict([clip.path for clip in tested])])
        area = roc_auc_score(is_unknown, [remoteness(model, *clip.read()) for clip in tested])
        noises = model.predict([0.1 * rng.standard_normal(44100 * seconds) for seconds in range(1, 11)], 44100)
        noise = np.mean([each.label == "unknown" for each in noises])
        rows.append([area, 1 - refused[~is_unknown].mean(), refused[is_unknown].mean(), noise])
        print("", draw, *(f"{value:.3f}" for value in rows[-1]), "", sep=" | ", flush=True)
    print("", "mean", *(f"{value:.3f}" for value in np.mean(rows, axis=0)), "", sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
