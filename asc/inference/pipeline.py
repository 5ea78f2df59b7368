"""Streams recordings through a front end and its models, in threads and in bounded memory.

Three stages share the workers: open a recording, transform a batch of windows, run the models on a batch of windows.
A short file is decoded in the first. A call of a front end or a model has a fixed cost, so batches span files.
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
from asc.features.extractor import BATCH_SAMPLES, Excerpt, Extractor
from asc.features.slices import Slices, Window
from asc.features.workers import Workers, batches
from asc.inference.sources import Source
from asc.models.classifier import CHUNK_ROWS
from asc.models.saved import TrainedModel

LEAST_SAMPLES = 1 << 13  # a shorter clip counts as this: the CQT pads each by seconds
BATCH_VALUES = 1 << 20  # of the rows with their context: wide ones would make a batch of many minutes large

Cut = Callable[[Extractor, Stream], Iterator[Excerpt]]


@dataclass(frozen=True)
class Piece:
    """One window of a recording."""

    window: Window
    measured: np.ndarray | None = None
    outputs: tuple[Tensor, ...] = ()  # (channels, slices, size) from each model


Cutting = tuple[int, Excerpt | UserError]  # with its recording's number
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
        opened = enumerate(workers.map(self._start, sources, ahead=2 * workers.count))
        cuttings = ((number, excerpt) for number, excerpts in opened for excerpt in excerpts)
        sounds = batches(cuttings, lambda pair: _samples(pair[1]), BATCH_SAMPLES)
        pieces = chain.from_iterable(workers.map(partial(self._transform, sources), sounds, ahead=workers.count))
        width = max(model.row_width for model in self.models)
        rows = batches(pieces, lambda pair: _rows(pair[1]), min(CHUNK_ROWS, BATCH_VALUES // width))
        finished = chain.from_iterable(workers.map(self._finish, rows, ahead=workers.count))
        for _, own in groupby(finished, key=lambda numbered: numbered[0]):
            yield _raising(own)

    def _start(self, source: Source) -> Iterator[Excerpt | UserError]:
        excerpts = self._excerpts(source)
        return chain([next(excerpts)], excerpts)

    def _excerpts(self, source: Source) -> Iterator[Excerpt | UserError]:
        extractor = self.models[0].extractor
        try:
            yield from self.cut(extractor, source.open(extractor))
        except UserError as error:
            yield UserError(str(error))  # a new one, since a traceback holds on to the samples

    def _transform(self, sources: Sequence[Source], batch: list[Cutting]) -> list[Numbered]:
        model = self.models[0]
        windows = iter(model.extractor.transform([each for _, each in batch if isinstance(each, Excerpt)]))

        def piece(source: Source, excerpt: Excerpt) -> Piece | UserError:
            window, found = next(windows), len(excerpt.samples)
            if window.values.shape[2] != model.n_features:
                bands = found * model.n_features // window.values.shape[2]
                return UserError(f"{source.name}: has {found} bands and the model {bands}; save bands x frames")
            return Piece(window, self.measure(excerpt.samples, excerpt.rate) if self.measure else None)

        return [(number, piece(sources[number], each) if isinstance(each, Excerpt) else each) for number, each in batch]

    def _finish(self, batch: list[Numbered]) -> list[Numbered]:
        windows = [piece.window for _, piece in batch if isinstance(piece, Piece)]
        if not windows:
            return batch
        slices = Slices.of([windows], self.models[0].extractor.front_end.slice_seconds)
        sizes = [_rows(piece) for _, piece in batch if isinstance(piece, Piece)]
        outputs = zip(*(self.apply(model, slices).split(sizes) for model in self.models), strict=True)

        def filled(piece: Piece) -> Piece:
            return replace(
                piece, outputs=tuple(rows.unflatten(0, piece.window.values.shape[:2]) for rows in next(outputs))
            )

        return [(number, filled(piece) if isinstance(piece, Piece) else piece) for number, piece in batch]


def _samples(excerpt: Excerpt | UserError) -> int:
    return max(LEAST_SAMPLES, excerpt.samples.size if isinstance(excerpt, Excerpt) else 0)


def _rows(piece: Piece | UserError) -> int:
    return piece.window.values.shape[:2].numel() if isinstance(piece, Piece) else 1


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
