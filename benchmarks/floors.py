"""The least time that a stage could take on this machine, if it did nothing but its heaviest operation."""

import csv
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from unittest.mock import patch

import scipy.fft
import soundfile
import torch
import yaml
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from asc.data.recording import Recording
from asc.models.member import Member
from asc.models.nmf import NMFEncoder
from asc.nn.factorise import ADMM_STEPS, START_ROUNDS
from asc.nn.linear import linear
from asc.training.dictionary import MOST_SLICES
from asc.training.supervised import HAS_BFLOAT16
from benchmarks.harness import best_seconds

SAMPLED_FILES = 30


@cache
def product_rate(dtype: torch.dtype) -> float:
    """Operations a second in a large matrix product, on all cores."""
    matrix = torch.rand(2048, 2048).to(dtype)
    return 2 * 2048**3 / best_seconds(lambda: linear(matrix, matrix), 10)


def read_through(paths: Sequence[Path]) -> None:
    """Bring files into the system's cache, so that no timing is the disk's."""
    for path in {path.resolve() for path in paths}:
        path.read_bytes()


def hearing(paths: Sequence[Path]) -> float:
    """Decoding each file with soundfile and one FFT of it with SciPy, in pieces of 30 s. Files share out the cores."""
    sample = paths[:: max(1, len(paths) // SAMPLED_FILES)]

    def hear() -> None:
        for path in sample:
            with soundfile.SoundFile(path) as file:
                while len(piece := file.read(30 * file.samplerate, "float32", always_2d=True)):
                    scipy.fft.rfft(piece[:, 0])

    return best_seconds(hear) / len(sample) * len(paths) / min(len(paths), torch.get_num_threads())


def checking(recordings: Sequence[Recording], n_bytes: int) -> float:
    """Asking whether each file has changed, and copying the cached slices once."""
    names, content = [str(recording.path) for recording in recordings], bytes(n_bytes)
    return best_seconds(lambda: [os.stat(name).st_size for name in names] and bytearray(content), 2)  # noqa: PTH116


def operations(function: Callable[[Tensor], Tensor], width: int) -> float:
    """What one more row adds to the matrix products and convolutions of a function of rows."""
    counts = []
    for rows in (2, 4):
        with patch("asc.nn.linear.HAS_ONEDNN", False), FlopCounterMode(display=False) as counter:
            function(torch.rand(rows, width))
        counts.append(counter.get_total_flops())
    return (counts[1] - counts[0]) / 2


def applying(model: Member, n_slices: float, embedding: bool = False) -> float:
    """The exact solver has few products, so its floor is the unrolled one's."""
    classifier = model.classifier
    if isinstance(classifier, NMFEncoder):
        classifier.nmf.solver = "unrolled"
    function = classifier.embed if embedding else classifier
    return n_slices * operations(function, model.row_width) / product_rate(torch.float32)


def learning(run: Path, model: Member, stage: str, n_slices: int) -> float:
    """A stage's matrix products at the machine's best rate. A backward pass has twice those of the forward one."""
    config = yaml.safe_load((run / "config.yaml").read_bytes())
    settings = config["model"]
    if stage == "nmf":
        return _factorising(settings, model.n_features) * min(n_slices, MOST_SLICES) / product_rate(torch.float32)
    if stage == "coding":
        return applying(model, n_slices, embedding=True)
    if stage == "svm":  # the network's features and the kernel, without the solver's steps
        return applying(model, min(n_slices, settings["frames"]))
    if stage == "classifier":
        solving = settings["iterations"] * 4 * settings["n_components"] * len(model.classes)
        return applying(model, n_slices) + n_slices * solving / product_rate(torch.float32)
    with (run / "curves" / "metrics.csv").open() as curves:
        seen = n_slices * sum(bool(row[f"{stage}/loss"]) for row in csv.DictReader(curves))
    if stage == "tnmf":  # each epoch first codes all slices
        return 4 * applying(model, seen)
    forward = operations(getattr(model.classifier, "network", model.classifier), model.row_width)
    forward -= operations(model.classifier.embed, model.row_width) if isinstance(model.classifier, NMFEncoder) else 0
    halved = HAS_BFLOAT16 and config["optimiser"]["name"] in ("adamw", "muon")
    return 3 * seen * forward / product_rate(torch.bfloat16 if halved else torch.float32)


def _factorising(settings: dict, n_bands: int) -> float:
    """Operations a slice: the solver's steps and the atoms' statistics, in each round."""
    n_atoms, rounds = settings["n_components"], settings["nmf_rounds"]
    euclidean = 2 * n_atoms * (ADMM_STEPS * min(n_atoms, 2 * n_bands) + 2 * n_bands + n_atoms)
    if settings["divergence"] == "euclidean":
        return rounds * euclidean
    return START_ROUNDS * euclidean + rounds * 8 * n_atoms * n_bands
