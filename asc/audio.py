"""The one door for audio: decoding in blocks, cutting into windows, resampling."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asc.errors import UserError

CONTAINER_SUFFIXES = frozenset({".m4a", ".m4b", ".mp4", ".aac", ".mov", ".3gp", ".webm", ".mka", ".mkv"})
AUDIO_SUFFIXES = CONTAINER_SUFFIXES | {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"),
    *(".aif", ".aiff", ".aifc", ".au", ".snd", ".caf"),
}
SPECTROGRAM_SUFFIX = ".npy"
BLOCK_VALUES = 1 << 20  # over all channels: a 10 s stereo clip is one block, and is never copied
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 128
LARGEST_SAMPLE = 2.0**32  # some programs store integer levels as floats
ROUNDING_SECONDS = 0.1  # how far past the end a stretch may reach: labels are rounded, and codecs pad
CUT_OFF = "cut off before its end; copy or export it again"

# FFmpeg goes by content, and would follow a playlist to other files and addresses.
_FFMPEG_OPTIONS = {"format_whitelist": "mov,matroska,aac,mp3,wav,flac,ogg", "protocol_whitelist": "file"}
_SIZE_IN_LOG = r"^ *(?:{}) *: (\d+) \(should be (\d+)\)"


@dataclass(frozen=True)
class Stream:
    """Consecutive float32 blocks, (channels, samples) each, to be read once."""

    rate: float
    blocks: Iterator[np.ndarray]

    def whole(self) -> np.ndarray:
        return _joined(list(self.blocks))

    def windows(self, seconds: float, whole_up_to: float) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (onset in seconds, samples). A remainder of up to half a window joins the window before it."""
        held: list[np.ndarray] = []
        start, stop = 0, 0
        number = count(1)
        enough = round(max(whole_up_to, 1.5 * seconds) * self.rate)
        for block in self.blocks:
            held.append(block)
            stop += block.shape[1]
            while stop > enough:
                # Every boundary is rounded from the stream's start, so times do not drift.
                end = max(start + 1, round(next(number) * seconds * self.rate))
                window, rest = np.split(_joined(held), [end - start], axis=1)
                yield start / self.rate, window
                held, start, enough = [rest], end, end + round(1.5 * seconds * self.rate)
        yield start / self.rate, _joined(held)

    def overlapping(self, seconds: float, hop_seconds: float) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (onset in seconds, samples) every hop of a sample or more. The last window takes what is left."""
        held: list[np.ndarray] = []
        start, stop = 0, 0
        number = count(1)
        size, enough = round(seconds * self.rate), round((seconds + hop_seconds / 2) * self.rate)
        for block in self.blocks:
            held.append(block)
            stop += block.shape[1]
            while stop - start > enough:
                samples = _joined(held)
                yield start / self.rate, samples[:, :size]
                following = round(next(number) * hop_seconds * self.rate)
                held, start = [samples[:, following - start :]], following
        yield start / self.rate, _joined(held)


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)


def is_recording(path: Path) -> bool:
    """Whether a file found in a folder is meant as a recording, by its name alone."""
    suffix = path.suffix.lower()
    return not path.name.startswith(".") and (suffix in AUDIO_SUFFIXES or suffix == SPECTROGRAM_SUFFIX)


def resample(waveform: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """Resample (channels, samples)."""
    return waveform if rate == new_rate else soxr.resample(waveform.T, rate, new_rate).T


def check_limits(name: object, rate: float, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise UserError(f"{name}: its rate is {rate} Hz; resample it to between {LOWEST_RATE} and {HIGHEST_RATE} Hz")
    if channels > MOST_CHANNELS:
        raise UserError(f"{name}: has {channels} channels; mix it down to {MOST_CHANNELS} or fewer")


def check_samples(name: object, samples: np.ndarray) -> np.ndarray:
    # In float16 the limit itself would be infinite.
    if samples.size and not (float(samples.min()) >= -LARGEST_SAMPLE and float(samples.max()) <= LARGEST_SAMPLE):
        raise UserError(f"{name}: holds NaN, infinite or enormous samples; repair it or export it again")
    return samples


def check_stretch(name: object, onset: float, offset: float | None, seconds: float) -> None:
    """Refuse a stretch that does not lie in a recording of this length."""
    if seconds == 0:
        raise UserError(f"{name}: holds no samples; record or export it again")
    if onset >= seconds or (offset or 0) > seconds + ROUNDING_SECONDS:
        stretch = f"{onset:g} s" + ("" if offset is None else f" to {offset:g} s")
        raise UserError(f"{name}: is {seconds:g} s long, but is labelled from {stretch}; give its times in seconds")


def open_audio(path: Path, onset: float = 0.0, offset: float | None = None) -> Stream:
    """Stream a file from `onset` to `offset` seconds, at least one sample of it.

    A fault raises a UserError that starts with the path, here or when the blocks reach it.
    """
    if not path.is_file():
        raise UserError(f"{path}: {'not a file' if path.exists() else 'no such file'}; check the path")
    if not os.access(path, os.R_OK):
        raise UserError(f"{path}: may not be read; check its permissions")
    if path.stat().st_size == 0:
        raise UserError(f"{path}: an empty file; copy or export it again")
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        return _open_with_ffmpeg(path, onset, offset)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_ForwardFile(os.fsencode(path) if os.name == "posix" else path))
        except soundfile.LibsndfileError as error:
            raise _unreadable(path, error.error_string) from error
        if _lacks_length(file, path):
            return _open_with_ffmpeg(path, onset, offset)
        check_limits(path, file.samplerate, file.channels)
        if _ends_within_a_page(path) if file.format == "OGG" else _promises_more(file.extra_info):
            raise UserError(f"{path}: {CUT_OFF}")
        check_stretch(path, onset, offset, file.frames / file.samplerate)
        stack.pop_all()
    return Stream(file.samplerate, _read_blocks(file, path, onset, offset))


def _unreadable(path: Path, cause: object) -> UserError:
    return UserError(
        f"{path}: damaged, cut off or not audio ({str(cause).rstrip('.')}); export it again as WAV or FLAC"
    )


def _sample_range(rate: int, onset: float, offset: float | None) -> tuple[int, int]:
    start = round(onset * rate)
    return start, 1 << 62 if offset is None else max(start + 1, round(offset * rate))


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which drops an MP3's bit reservoir and damages the next block."""
        return False


def _lacks_length(file: soundfile.SoundFile, path: Path) -> bool:
    """Whether the file was streamed without its length, so that libsndfile would stop at zero or at a guess."""
    if file.format != "MP3":
        return file.format in ("WAV", "WAVEX", "FLAC") and not 0 < file.frames < 1 << 62
    with path.open("rb") as stream:
        tag = stream.read(10)
        # The length follows any ID3 tag, whose size has seven bits a byte.
        stream.seek(10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag[:3] == b"ID3" else 0)
        return not re.search(b"Xing|Info", stream.read(64))


def _ends_within_a_page(path: Path) -> bool:
    """An Ogg file states no length, and whole voice messages often lack its end-of-stream mark."""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - (1 << 16)))
        _, mark, rest = stream.read().rpartition(b"OggS\0")
    page = mark + rest  # 26 bytes, the number of segments, their sizes, the segments
    return bool(mark) and (len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]))


def _promises_more(log: str) -> bool:
    """libsndfile reads what is there, and tells only its log that the header promised more."""
    # Where metadata has filled the log, or the format logs no more, the size of the whole file must do.
    whole = "RIFF|RIFX|FORM|riff|Riff size" if len(log) > 2000 else "riff|Riff size"
    for promised, found in re.findall(_SIZE_IN_LOG.format(f"data|SSND|Data Size|{whole}"), log, re.MULTILINE):
        # Programs that write to a pipe promise about 2 or 4 GB, and careless ones count a header twice.
        unknown = any(-(1 << 24) <= int(promised) - limit <= 1 << 12 for limit in (1 << 31, 1 << 32))
        if int(promised) > int(found) + 44 and not unknown:
            return True
    return False


def _read_blocks(file: soundfile.SoundFile, path: Path, onset: float, offset: float | None) -> Iterator[np.ndarray]:
    start, stop = _sample_range(file.samplerate, onset, offset)
    start, stop = min(start, file.frames - 1), min(stop, file.frames)
    step = BLOCK_VALUES // file.channels
    with file:
        try:
            if start:
                # An MP3 frame borrows bits from those before it.
                lead = min(start, file.samplerate // 2) if file.format == "MP3" else 0
                file.seek(start - lead)
                file.read(lead, dtype="float32")
            for position in range(start, stop, step):
                wanted = min(step, stop - position)
                block = _read_floats(file, wanted)
                if len(block) < wanted:
                    raise UserError(f"{path}: {CUT_OFF}")
                yield (block if file.subtype.startswith("PCM") else check_samples(path, block)).T
        except soundfile.LibsndfileError as error:
            raise _unreadable(path, error.error_string) from error


def _read_floats(file: soundfile.SoundFile, count: int) -> np.ndarray:
    if file.subtype == "PCM_16":  # the usual kind, which libsndfile converts five times more slowly than NumPy
        return file.read(count, dtype="int16", always_2d=True) * np.float32(2**-15)
    return file.read(count, dtype="float32", always_2d=True)


def _open_with_ffmpeg(path: Path, onset: float, offset: float | None) -> Stream:
    frames = _decode(path, onset)
    first = next(frames, None)
    if first is None and onset:  # find the length, to name it
        whole = _open_with_ffmpeg(path, 0.0, None)
        check_stretch(path, onset, offset, sum(block.shape[1] for block in whole.blocks) / whole.rate)
    if first is None:
        raise UserError(f"{path}: holds no samples; record or export it again")
    rate = first[0]
    start, stop = _sample_range(rate, onset, offset)

    def blocks() -> Iterator[np.ndarray]:
        held: list[np.ndarray] = []
        size, end = 0, 0
        for _, position, samples in chain([first], frames):
            end = position + samples.shape[1]
            if end > start:
                if size >= BLOCK_VALUES:
                    yield check_samples(path, _joined(held))
                    held, size = [], 0
                held.append(samples[:, max(0, start - position) : max(1, stop - position)])
                size += samples.size
            if end >= stop:
                break
        check_stretch(path, start / rate, offset, end / rate)
        yield check_samples(path, _joined(held))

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
        raise _unreadable(path, error.strerror) from error
