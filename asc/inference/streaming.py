"""Sends users' recordings through the window loop, as a model needs them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import torch

from asc.audio import Stream
from asc.errors import UserError
from asc.inference.sources import Source
from asc.models.model import Model
from asc.threads import parallel_map
from asc.windows import Audio, AudioBatch, BatchFunction, Window, map_windows


def stream_windows(
    model: Model,
    function: BatchFunction,
    sources: Sequence[Source],
    cut: Callable[[Stream], Iterator[Audio]] | None = None,
) -> Iterator[Iterator[Window]]:
    """Each recording's windows with the function's results. By default they are cut as in training."""
    extractor = max(model.members, key=lambda member: member.slice_seconds).extractor
    mixes_early = all(member.extractor.channels == extractor.channels for member in model.members)

    @cache
    def expected_bands(found: int) -> int:
        for member in model.members:
            if (width := member.extractor(AudioBatch(torch.ones(1, found, 1), 1)).shape[3]) != member.n_features:
                return found * member.n_features // width
        return found

    def read(source: Source) -> Iterator[Audio]:
        stream = source.open(extractor)
        for audio in (cut or extractor.cut)(extractor.mixed(stream) if mixes_early else stream):
            if extractor.frame_seconds and (bands := expected_bands(found := len(audio.samples))) != found:
                raise UserError(f"{source.name}: has {found} bands and the model {bands}; save bands x frames")
            yield audio

    with parallel_map() as map_:
        yield from map_windows(torch.no_grad()(function), map(read, sources), map_)
