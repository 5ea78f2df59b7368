"""Serves the slices of a split, whole batches at a time."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from lightning import LightningDataModule
from torch import Tensor

from asc.data.recording import Split
from asc.errors import UserError
from asc.features.cache import load_slices
from asc.features.extractor import CPU, Extractor
from asc.features.slices import Slices
from asc.files import digest


class Batch(NamedTuple):
    rows: Tensor  # (batch, (2 * context + 1) * features)
    labels: Tensor
    positions: Tensor  # of the rows among the training slices


class SliceDataModule(LightningDataModule):
    """CQT, FBank or any other front end's slices, from the cache. `setup` fills the attributes below.

    The slices, labels and weights stay on `device` from then on.
    """

    train: Slices
    test: Slices | None
    labels: Tensor  # (training slices,) class numbers
    weights: Tensor  # (training slices,) with a mean of 1
    has_stereo: bool  # whether any recording gave two examples
    contents: list[str]  # the digests of the training files, then of the test files
    trained_on: frozenset[str]  # the digests of the training files' bytes and of their samples

    def __init__(
        self, split: Split, classes: list[str], extractor: Extractor, cache_dir: Path, device: torch.device = CPU
    ) -> None:
        super().__init__()
        if len(trained := {recording.label for recording in split.train}) < 2:
            raise UserError(
                f"Training needs recordings of at least two classes, and this split has {len(trained)}"
                f"{''.join(f' ({label})' for label in trained)}. Add recordings, or try data.fold=all."
            )
        self.split, self.classes, self.extractor, self.cache_dir = split, classes, extractor, cache_dir
        self.device, self.batch_size, self.context = device, 256, 0

    def setup(self, stage: str = "fit") -> None:
        if hasattr(self, "train"):
            return
        recordings, n_train = [*self.split.train, *self.split.test], len(self.split.train)
        slices, origins = load_slices(recordings, self.extractor, self.cache_dir, self.device, self.split.aside)
        self.contents = [origin.content for origin in origins]
        self.trained_on = frozenset(each for origin in origins[:n_train] for each in (origin.content, *origin.sounds))
        self.has_stereo = slices.has_stereo
        self.train = slices.between(0, n_train)
        self.test = slices.between(n_train, len(recordings)) if self.split.test else None
        number: dict[str | None, int] = {name: index for index, name in enumerate(self.classes)}
        labels = torch.tensor([number[recording.label] for recording in self.split.train])
        self.labels = labels[self.train.recording].to(self.device)
        self.weights = balanced_weights(labels, self.train.recording.bincount())[self.train.recording].to(self.device)

    @property
    def n_features(self) -> int:
        return self.train.values.shape[1]

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """Digests of the training and of the test recordings: names, labels and bytes."""
        facts = [
            (recording.id, recording.label, recording.group, content)
            for recording, content in zip([*self.split.train, *self.split.test], self.contents, strict=True)
        ]
        return digest(facts[: len(self.split.train)]), digest(facts[len(self.split.train) :])

    def batched(self, batch_size: int, context: int = 0) -> "SliceDataModule":
        """The same slices, served in batches of another size and with neighbours."""
        view = copy(self)
        view.batch_size, view.context = batch_size, context
        return view

    def draw(self, count: int) -> Tensor:
        """`count` positions in random order, each as often as its weight says. Equal weights repeat none."""
        order = torch.randperm(len(self.train))
        edges = self.weights.cpu()[order].double().cumsum(0)
        picks = torch.searchsorted(edges, (torch.arange(count, dtype=torch.float64) + 0.5) * (edges[-1] / count))
        return order[picks][torch.randperm(count)].to(self.device)

    def train_dataloader(self) -> "Batches":
        return Batches(self)


class Batches:
    """An epoch, in batches that differ in size by one row at most."""

    def __init__(self, data: SliceDataModule) -> None:
        self.data = data

    def __len__(self) -> int:
        return -(-len(self.data.train) // self.data.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        data = self.data
        for positions in data.draw(len(data.train)).tensor_split(len(self)):
            yield Batch(data.train.rows(positions, data.context), data.labels.index_select(0, positions), positions)


def balanced_weights(labels: Tensor, lengths: Tensor) -> Tensor:
    """The weight of a slice of each recording, given their class numbers and their lengths in slices.

    Classes weigh the same, and a recording counts for at most twice the median length in its class.
    """
    weights = torch.empty(len(labels), dtype=torch.float64)
    classes = labels.argsort(stable=True).split(labels.unique(return_counts=True)[1].tolist())
    for members in classes:
        own = lengths[members].double()
        counted = own.clamp(max=2 * own.median().item())
        weights[members] = counted / counted.sum() / own
    return (weights * lengths.sum() / len(classes)).float()
