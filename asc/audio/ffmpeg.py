"""Decoding with FFmpeg: containers, and files that do not state their length."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from asc.audio.checks import CUT_OFF, check_limits, check_samples, check_stretch, unreadable
from asc.audio.stream import BLOCK_VALUES, Stream, joined, sample_range
from asc.errors import UserError

# FFmpeg goes by content, and would follow a playlist to other files and addresses.
_FFMPEG_OPTIONS = {"format_whitelist": "mov,matroska,aac,mp3,wav,flac,ogg,wv,asf,ac3", "protocol_whitelist": "file"}


def open_with_ffmpeg(path: Path, onset: float, offset: float | None) -> Stream:
    frames = _decode(path, onset)
    first = next(frames, None)
    if first is None and onset:  # find the length, to name it
        whole = open_with_ffmpeg(path, 0.0, None)
        check_stretch(path, onset, offset, sum(block.shape[1] for block in whole.blocks) / whole.rate)
    if first is None:
        raise UserError(f"{path}: holds no samples; record or export it again")
    rate = first[0]
    start, stop = sample_range(rate, onset, offset)

    def blocks() -> Iterator[np.ndarray]:
        held: list[np.ndarray] = []
        size, end = 0, 0
        for _, position, samples in chain([first], frames):
            end = position + samples.shape[1]
            if end > start:
                if size >= BLOCK_VALUES:
                    yield check_samples(path, joined(held))
                    held, size = [], 0
                held.append(samples[:, max(0, start - position) : max(1, stop - position)])
                size += samples.size
            if end >= stop:
                break
        check_stretch(path, start / rate, offset, end / rate)
        yield check_samples(path, joined(held))

    return Stream(rate, blocks())


def _decode(path: Path, onset: float) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield (rate, position in samples, samples) for each frame of the first audio track, from before `onset` on."""
    import av  # slow to import

    try:
        with av.open(f"file:{path}", container_options=_FFMPEG_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise UserError(f"{path}: has no audio track, or is cut off; export it again with its sound")
            track = container.streams.audio[0]
            tick = float(track.time_base or 0)
            origin = max(0, track.start_time or 0) * tick
            indexed = container.format.name.startswith(("mov", "matroska"))  # the others guess at times
            if seeks := indexed and onset > 1:
                container.seek(round((origin + onset - 1) / tick), stream=track)
            rate, position, reached, layout = 0, 0, 0.0, ""
            converters: dict[tuple[str, str, int], av.AudioResampler] = {}
            for frame in container.decode(track):
                if not rate:
                    rate, layout = frame.sample_rate, frame.layout.name
                    check_limits(path, rate, frame.layout.nb_channels)
                    position = round(((frame.time or 0) - origin) * rate) if seeks else 0
                # A broadcast may change its rate or its channels on the way.
                form = (frame.format.name, frame.layout.name, frame.sample_rate)
                if form not in converters:
                    converters[form] = av.AudioResampler("flt", layout, rate)
                reached = (frame.time or 0) + frame.samples / frame.sample_rate
                for converted in converters[form].resample(frame):
                    yield rate, position, converted.to_ndarray().reshape(converted.samples, -1).T
                    position += converted.samples
            alone = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
            if indexed and rate and reached < (track.duration * tick if track.duration else alone) - 0.25:
                raise UserError(f"{path}: {CUT_OFF}")
    except av.FFmpegError as error:
        raise unreadable(path, error.strerror) from error


def has_audio(path: Path) -> bool:
    import av

    if not path.is_file():
        return False
    try:
        with path.open("rb") as file, av.open(file, container_options=_FFMPEG_OPTIONS) as container:
            return bool(container.streams.audio) and next(container.decode(audio=0), None) is not None
    except (av.FFmpegError, OSError, UnicodeError):
        return False
