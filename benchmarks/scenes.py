"""CQT slices at the first paper's sizes."""

from functools import cache
from itertools import islice

import torch

from asc.data.recording import Split
from asc.features.cqt import CQT
from asc.features.extractor import Extractor
from asc.features.slices import Slices
from asc.models.nmf import NMFClassifier
from asc.nn.factorise import factorise
from asc.training.datamodule import SliceDataModule
from benchmarks.harness import CACHE, source_dataset

N_SLICES, N_COMPONENTS, L1 = 70_200, 512, 0.2


@cache
def scenes() -> SliceDataModule:
    """The first training fold of the dataset at ASC_BENCH_DATA, or of the demo, repeated or cut to 70,200 slices."""
    dataset = source_dataset()
    data = SliceDataModule(Split(dataset.split(1).train, []), dataset.classes, Extractor(CQT()), CACHE)
    data.setup()
    torch.manual_seed(0)
    rows = data.draw(N_SLICES)
    data.train = Slices(data.train.values[rows], [[(0, N_SLICES / 2, 1, N_SLICES)]])
    data.labels, data.weights = data.labels[rows], torch.ones(N_SLICES)
    return data


def started_model(solver: str) -> NMFClassifier:
    """With its bands scaled and the unsupervised dictionary that training starts from."""
    data = scenes()
    model = NMFClassifier(data.n_features, len(data.classes), {"n_components": N_COMPONENTS, "solver": solver})
    model.scaler.reset(data.train.values)
    model.nmf.dictionary.data.copy_(_dictionary())
    return model


def scaled(count: int = N_SLICES) -> torch.Tensor:
    values = scenes().train.values
    return values[:count] / values.std(0, correction=0)


@cache
def _dictionary() -> torch.Tensor:
    torch.manual_seed(0)
    *_, (dictionary, _) = islice(factorise(scaled(16_384), N_COMPONENTS, "euclidean", L1, 0), 10)
    return dictionary
