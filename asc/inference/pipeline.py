"""Streams recordings through a front end and its models, in threads and in bounded memory.

Three stages share the workers: open a recording, transform a window, run the models on a batch of windows.
A short file is decoded and transformed in the first. A model's call has a fixed cost, so a batch spans files.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby

import numpy as np
import torch
from torch import Tensor

from asc.audio import Stream
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.features.slices import Slices, Window
from asc.features.workers import Workers
from asc.inference.sources import Source
from asc.models.classifier import CHUNK_ROWS
from asc.models.saved import TrainedModel

BATCH_VALUES = 1 << 20  # of the rows with their context: wide ones would make a batch of many minutes large

Cut = Callable[[Extractor, Stream], Iterator[tuple[float, np.ndarray]]]


@dataclass(frozen=True)
class Piece:
    """One window of a recording."""

    window: Window
    measured: np.ndarray | None = None
    outputs: tuple[Tensor, ...] = ()  # (channels, slices, size) from each model


Numbered = tuple[int, Piece | UserError]


def log_probabilities(model: TrainedModel, slices: Slices) -> Tensor:
    return model.classifier.log_probabilities(slices)


@dataclass(frozen=True)
class Pipeline:
    models: Sequence[TrainedModel]  # with equal extractors
    apply: Callable[[TrainedModel, Slices], Tensor] = log_probabilities  # -> (slices, size)
    cut: Cut = Extractor.cut
    measure: Callable[[np.ndarray, float], np.ndarray] | None = None  # of a window's samples and their rate

    def run(self, sources: Sequence[Source], workers: Workers) -> Iterator[Iterator[Piece]]:
        """Each recording's pieces, to be read in order. Those of a bad one raise its UserError."""
        opened = workers.map(self._start, sources, ahead=2 * workers.count)
        pieces = (
            (number, piece)
            for number, (first, rest) in enumerate(opened)
            for piece in chain([first], _up_to_a_fault(workers.map(lambda make: make(), rest, workers.count + 1)))
        )
        width = max((2 * model.classifier.context + 1) * model.n_features for model in self.models)
        batches = _batches(pieces, min(CHUNK_ROWS, BATCH_VALUES // width))
        finished = chain.from_iterable(workers.map(self._finish, batches, ahead=workers.count))
        for _, own in groupby(finished, key=lambda numbered: numbered[0]):
            yield _raising(own)

    def _start(self, source: Source) -> tuple[Piece | UserError, Iterator[Callable[[], Piece]]]:
        tasks = self._tasks(source)
        try:
            return next(tasks)(), tasks
        except UserError as error:
            return UserError(str(error)), iter([])  # a new one, since a traceback holds on to the samples

    def _tasks(self, source: Source) -> Iterator[Callable[[], Piece]]:
        extractor = self.models[0].extractor
        stream = source.open(extractor)
        for onset, samples in self.cut(extractor, stream):
            yield partial(self._transform, source, onset, samples, stream.rate)

    def _transform(self, source: Source, onset: float, samples: np.ndarray, rate: float) -> Piece:
        model = self.models[0]
        window = model.extractor.window(onset, samples, rate)
        if window.values.shape[2] != model.n_features:
            bands = len(samples) * model.n_features // window.values.shape[2]
            raise UserError(f"{source.name}: has {len(samples)} bands and the model {bands}; save bands x frames")
        return Piece(window, self.measure(samples, rate) if self.measure else None)

    def _finish(self, batch: list[Numbered]) -> list[Numbered]:
        windows = [piece.window for _, piece in batch if isinstance(piece, Piece)]
        if not windows:
            return batch
        slices = Slices.of([windows], self.models[0].extractor.front_end.slice_seconds)
        sizes = [_rows(window) for window in windows]
        outputs = zip(*(self.apply(model, slices).split(sizes) for model in self.models), strict=True)

        def filled(piece: Piece) -> Piece:
            return replace(
                piece, outputs=tuple(rows.unflatten(0, piece.window.values.shape[:2]) for rows in next(outputs))
            )

        return [(number, filled(piece) if isinstance(piece, Piece) else piece) for number, piece in batch]


def _rows(window: Window) -> int:
    return window.values.shape[0] * window.values.shape[1]


def _up_to_a_fault(pieces: Iterator[Piece]) -> Iterator[Piece | UserError]:
    try:
        yield from pieces
    except UserError as error:
        yield UserError(str(error))


def _batches(pieces: Iterable[Numbered], most_rows: int) -> Iterator[list[Numbered]]:
    batch: list[Numbered] = []
    rows = 0
    for number, piece in pieces:
        size = _rows(piece.window) if isinstance(piece, Piece) else 1
        if batch and rows + size > most_rows:
            yield batch
            batch, rows = [], 0
        batch.append((number, piece))
        rows += size
    if batch:
        yield batch


def _raising(pieces: Iterable[Numbered]) -> Iterator[Piece]:
    for _, piece in pieces:
        if isinstance(piece, UserError):
            raise piece
        yield piece


def side_by_side(pipelines: Sequence[Pipeline], sources: Sequence[Source]) -> Iterator[tuple[Iterator[Piece], ...]]:
    """For each recording, its pieces from each pipeline."""
    with Workers() as workers:
        yield from zip(*(pipeline.run(sources, workers) for pipeline in pipelines), strict=True)


def slice_onsets(window: Window, slice_seconds: float) -> Tensor:
    return window.onset + torch.arange(window.values.shape[1], dtype=torch.float64) * slice_seconds
