"""The paper's CQT of a 10 s clip."""

import librosa
import torch
from nnAudio.features.cqt import CQT1992v2

from asc.features.cqt import CQT
from benchmarks.harness import Row, best_seconds

NEAREST_IN_LIBROSA = {
    "sr": 44100,
    "hop_length": 1024,
    "fmin": 5,
    "n_bins": 288,
    "bins_per_octave": 24,
    "filter_scale": 2,
    "window": "hamming",
}


def run() -> list[Row]:
    clip, cqt = torch.randn(441_000), CQT()
    seconds = best_seconds(lambda: cqt.magnitudes(clip), 50)
    with_librosa = best_seconds(lambda: abs(librosa.cqt(clip.numpy(), **NEAREST_IN_LIBROSA)), 10)
    layer = CQT1992v2(44100, 1323, 5, None, 291, 24, 2, window="hamming", pad_mode="constant", verbose=False)
    with_nnaudio = best_seconds(lambda: layer(clip), 2)
    return [
        Row("CQT of a 10 s clip", "nnAudio `CQT1992v2`", with_nnaudio, seconds, 500, "kernels already built"),
        Row("CQT of a 10 s clip", "librosa", with_librosa, seconds, 8, "librosa at 288 bins, hop 1024"),
    ]
