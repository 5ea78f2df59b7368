"""The batches that a data module serves, for training and for validation."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc.errors import UserError
from asc.evaluation.scoring import score_slices
from asc.features.slices import CHUNK_ROWS

if TYPE_CHECKING:
    from asc.training.datamodule import SliceDataModule


class Batch(NamedTuple):
    """What a `training_step` is given."""

    rows: Tensor  # (batch, (2 * context + 1) * features)
    labels: Tensor
    positions: Tensor  # of the rows among the training slices


class Batches:
    """An epoch, in batches that differ in size by one row at most. Ranks share each batch."""

    def __init__(self, data: "SliceDataModule") -> None:
        self.data = data

    def __len__(self) -> int:
        return -(-self.data.epoch_size // self.data.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        data, (rank, n_ranks) = self.data, self.data.rank_and_size
        order = data.draw(data.epoch_size)
        if n_ranks > 1:
            if len(order) // len(self) < n_ranks:
                raise UserError(f"A batch has fewer rows than the {n_ranks} ranks that share it. Use fewer devices.")
            torch.distributed.broadcast(order, 0)
        for batch in order.tensor_split(len(self)):
            positions = batch if n_ranks == 1 else batch[rank::n_ranks]
            yield Batch(data.train.rows(positions, data.context), data.labels.index_select(0, positions), positions)


class ValidationBatch:
    """Whole recordings: their `slices`, and the `targets` of each. It also reads and unpacks as a `Batch`."""

    def __init__(self, data: "SliceDataModule", start: int, stop: int) -> None:
        self.data, self.slices = data, data.validation.between(start, stop)
        self.targets = data.task.targets(data.split.validation[start:stop], data.classes)

    def __iter__(self) -> Iterator[Tensor]:
        return iter([self.rows, self.labels, self.positions])

    @cached_property
    def rows(self) -> Tensor:
        return self.slices.rows(self.positions, self.data.context)

    @cached_property
    def labels(self) -> Tensor:
        return self.targets.repeat_interleave(self.slices.counts, dim=0).to(self.slices.values.device)

    @property
    def positions(self) -> Tensor:
        return torch.arange(len(self.slices), device=self.slices.values.device)

    def judged(self, network: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """For each clip or block, decided as in the test: its scores, its predicted class and its target."""
        data, seconds = self.data, self.data.extractor.slice_seconds
        recordings = score_slices(lambda rows: data.task.activation(network(rows)), self.slices, data.context, seconds)
        decided = (
            (decision.scores, decision.predicted, number)
            for number, windows in enumerate(recordings)
            for decision in data.task.decide(windows, seconds, data.decision_seconds)
        )
        scores, predicted, owners = zip(*decided, strict=True)
        return torch.from_numpy(np.array(scores)), torch.tensor(predicted), self.targets[list(owners)]

    def chunks(self) -> Iterator[Batch]:
        """Of a bounded size, however long the recordings are."""
        for own in self.positions.split(CHUNK_ROWS) if len(self.slices) else ():
            yield Batch(self.slices.rows(own, self.data.context), self.labels[own], own)


class ValidationBatches:
    """Ranks share each batch, so each recording is scored once."""

    def __init__(self, data: "SliceDataModule") -> None:
        self.data, self.ranges = data, data.validation.batches() if data.split.validation else []

    def __len__(self) -> int:
        return len(self.ranges)

    def __iter__(self) -> Iterator[ValidationBatch]:
        rank, n_ranks = self.data.rank_and_size
        for each in self.ranges:
            yield ValidationBatch(self.data, *(each.start + len(each) * edge // n_ranks for edge in (rank, rank + 1)))
