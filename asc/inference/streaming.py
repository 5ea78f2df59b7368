"""Sends users' recordings through the window loop, as a model needs them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import torch

from asc.audio import Stream
from asc.errors import UserError
from asc.features.bandwidth import MUCH_LESS, bandwidth, spectra
from asc.inference.sources import Source
from asc.models.model import Model
from asc.text import printable
from asc.threads import parallel_map
from asc.windows import Audio, AudioBatch, BatchFunction, Window, map_windows

SAMPLED_FRAMES = 16

log = logging.getLogger(__name__)


def stream_windows(
    model: Model,
    function: BatchFunction,
    sources: Sequence[Source],
    cut: Callable[[Stream], Iterator[Audio]] | None = None,
) -> Iterator[Iterator[Window]]:
    """Each recording's windows with the function's results. By default they are cut as in training."""
    extractor = max(model.members, key=lambda member: member.slice_seconds).extractor
    mixes_early = len({(member.extractor.channels, not member.extractor.cleaning) for member in model.members}) == 1

    @cache
    def expected_bands(found: int) -> int:
        for member in model.members:
            if (width := member.extractor(AudioBatch(torch.ones(1, found, 1), 1))[0][0].shape[2]) != member.n_features:
                return found * member.n_features // width
        return found

    top, said = max(member.extractor.top * member.extractor.follows_band for member in model.members), set()

    def check_bandwidth(source: Source, audio: Audio) -> None:
        width = bandwidth(spectra(audio.samples, SAMPLED_FRAMES), audio.rate, MUCH_LESS * top)
        if width < MUCH_LESS * top and width not in said:
            said.add(width)
            line = f"has no sound above {width / 1000:.3g} kHz, and the model listens up to {top / 1000:.3g} kHz"
            log.warning("%s: %s. Expect more mistakes on all such audio.", printable(source.name), line)

    def read(source: Source) -> Iterator[Audio]:
        stream = source.open(extractor)
        for audio in (cut or extractor.cut)(extractor.mixed(stream) if mixes_early else stream):
            if extractor.frame_seconds and (bands := expected_bands(found := len(audio.samples))) != found:
                raise UserError(f"{source.name}: has {found} bands and the model {bands}; save bands x frames")
            if top and not audio.onset:
                check_bandwidth(source, audio)
            yield audio

    with parallel_map() as map_:
        yield from map_windows(torch.no_grad()(function), map(read, sources), map_)
