"""Mixing clips of the five classes from speech, music and background sources.

A stem is one clip's worth of one source. Every kind of source is cut, joined and scaled by the same rules, so that
only the sound itself tells the classes apart.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asc.audio import open_audio, resample
from asc.data.generated import in_threads, write_wav
from asc.data.recording import Recording
from asc.data.synthetic.synthesis import gain, rms, unit
from asc.errors import UserError, listing
from asc.progress import Progress

KINDS = ("speech", "music", "background")
CLASSES = (*KINDS, "speech+music", "speech+background")

RATE = 16000
FRAME = 512
BLOCK_FRAMES = 30
PIECES = 5  # a stem's pieces are two blocks long, which even a source of a few seconds can fill
PIECE_FRAMES = 2 * BLOCK_FRAMES + 1  # neighbours overlap by a frame
CLIP_SAMPLES = PIECES * (PIECE_FRAMES - 1) * FRAME
CLIP_SECONDS = CLIP_SAMPLES / RATE

LEVEL_DB = (-40, -20)  # a clip's RMS, against full scale
SPEECH_ABOVE_DB = (0, 15)
HISS_DB = (-60, -40)  # against the clip's level: it hides digital silence and the bands that a codec emptied
QUIET_DB = -30  # against a source's loud frames
SILENT_DB = -70  # against full scale
CEILING = 0.98
MOST_FILES_COUNTED = 9


def write_clips(folder: Path, sources: Sequence[Recording], per_class: int, seed: int) -> list[list[str]]:
    """Write clips into `folder`, and return each one's file name, class and group. A source's label is its kind."""
    random = np.random.default_rng(seed)
    labels = [label for label in CLASSES for _ in range(per_class)]
    steps = len(labels) + sum(label.count("+") + 1 for label in labels)  # each clip, and each of its stems
    progress = Progress("Mixtures", steps, "step")
    # Stems wait on disk, so memory holds one window of a source a thread, whatever the size of the corpus.
    with progress, TemporaryDirectory(dir=folder) as scratch:
        groups: dict[Path, str] = {}
        for kind in KINDS:
            numbers = [
                random.permutation(per_class) + index * per_class
                for index, label in enumerate(CLASSES)
                if kind in label.split("+")
            ]
            # The classes take turns, so each gets the same share of every source.
            stems = [Path(scratch, f"{kind}{number}") for number in np.stack(numbers, axis=1).flat]
            groups |= _cut_stems([item for item in sources if item.label == kind], stems, random, progress)

        def write(number: int) -> list[str]:
            stems = [Path(scratch, f"{kind}{number}") for kind in labels[number].split("+")]
            sounds = [np.fromfile(stem, np.float32) for stem in stems]
            file_name = f"{labels[number]}_{number % per_class:05}.wav"
            write_wav(folder / file_name, mix(sounds, np.random.default_rng([seed, number])), RATE)
            for stem in stems:
                stem.unlink()
            progress.update()
            return [file_name, labels[number], groups[stems[-1]]]

        return in_threads(write, range(len(labels)))


def _cut_stems(
    sources: list[Recording], stems: list[Path], random: np.random.Generator, progress: Progress
) -> dict[Path, str]:
    """Write every stem, and return its group. A source without enough sound hands its stems to the others."""

    def cut(job: tuple[int, list[Path], np.random.Generator]) -> bool:
        index, its_stems, its_random = job
        found = _cut_source(sources[index], its_stems, its_random)
        progress.update(found * len(its_stems))
        return found

    groups: dict[Path, str] = {}
    usable = list(range(len(sources)))
    while pending := [stem for stem in stems if stem not in groups]:
        if not usable:
            raise UserError(
                f"None of these {sources[0].label} sources holds 2 s of sound in a row. Add longer or louder ones, or "
                f"remove these:{listing(item.path for item in sources)}"
            )
        shares = defaultdict(list)
        positions = draw([sources[index] for index in usable], len(pending), random)
        for stem, position in zip(pending, positions, strict=True):
            shares[usable[position]].append(stem)
        outcomes = in_threads(cut, zip(shares, shares.values(), random.spawn(len(shares)), strict=True))
        silent = {index for index, found in zip(shares, outcomes, strict=True) if not found}
        groups |= {stem: sources[index].group for index in shares.keys() - silent for stem in shares[index]}
        usable = [index for index in usable if index not in silent]
    return groups


def draw(sources: Sequence[Recording], count: int, random: np.random.Generator) -> np.ndarray:
    """`count` indices, evenly spaced through sources sorted by group, so each group gets its share to within one.

    A group weighs the square root of its number of files, up to three times as much as a single file.
    """
    files = Counter(item.group for item in sources)
    ends = np.cumsum([min(files[item.group], MOST_FILES_COUNTED) ** 0.5 / files[item.group] for item in sources])
    return np.searchsorted(ends[:-1], (np.arange(count) + random.random()) * ends[-1] / count)


def _cut_source(source: Recording, paths: list[Path], random: np.random.Generator) -> bool:
    """Write a stem to each path, in one pass over the source. False if it holds no piece."""
    stream = open_audio(source.path, source.onset, source.offset)
    seen = 0
    for _, channels in stream.windows(30, 60):
        samples = resample((sum(channels[1:], channels[0]) / len(channels))[None], stream.rate, RATE)[0]
        if len(starts := piece_starts(samples)):
            # Reservoir sampling: a stem ends up in each window as often as that window's share of the sound.
            seen += len(starts)
            for index in np.flatnonzero(random.random(len(paths)) < len(starts) / seen):
                # One piece from each fifth of the window, so that pieces seldom repeat each other.
                chosen = ((np.arange(PIECES) + random.random(PIECES)) * len(starts) / PIECES).astype(int)
                paths[index].write_bytes(join(samples, starts[chosen]).data)
    return seen > 0


def piece_starts(samples: np.ndarray) -> np.ndarray:
    """Where a piece may start: between the first sound and the last, with sound in most frames of its every block."""
    count = len(samples) // FRAME
    if count < PIECE_FRAMES:
        return np.empty(0, int)
    levels = samples[: count * FRAME].reshape(count, FRAME).std(axis=1)
    sounding = levels > max(np.quantile(levels, 0.98) * gain(QUIET_DB), gain(SILENT_DB))
    full_blocks = np.convolve(sounding, np.ones(BLOCK_FRAMES), "valid") > BLOCK_FRAMES / 2
    starts = np.flatnonzero(np.lib.stride_tricks.sliding_window_view(full_blocks, BLOCK_FRAMES + 2).all(axis=1))
    first, end = sounding.argmax(), count - sounding[::-1].argmax()
    return FRAME * starts[(starts >= first) & (starts + PIECE_FRAMES <= end)]


def join(samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Pieces at an RMS of 1 each, cross-faded at constant power over the frame around each boundary between them."""
    fade = np.sin((np.arange(FRAME) + 0.5) * (np.pi / 2 / FRAME))
    length, hop = PIECE_FRAMES * FRAME, (PIECE_FRAMES - 1) * FRAME
    stem = np.zeros(CLIP_SAMPLES + FRAME, np.float32)
    for index, start in enumerate(starts):
        piece = samples[start : start + length]
        piece = unit(piece - piece.mean())
        if index > 0:
            piece[:FRAME] *= fade
        if index < PIECES - 1:
            piece[-FRAME:] *= fade[::-1]
        stem[index * hop : index * hop + length] += piece
    return stem[FRAME // 2 : -FRAME // 2]


def mix(stems: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """A stem alone, or speech and what lies beneath it, at a level that does not depend on the class."""
    level, hiss = gain(random.uniform(*LEVEL_DB)), gain(random.uniform(*HISS_DB))
    clip = stems[0] + sum(stem * gain(-random.uniform(*SPEECH_ABOVE_DB)) for stem in stems[1:])
    clip += (random.random(len(clip), np.float32) - 0.5) * (12**0.5 * hiss * rms(clip))
    return limit(clip * (level / rms(clip)))


def limit(clip: np.ndarray) -> np.ndarray:
    """Lower the gain smoothly around peaks that would clip. Lowering the whole clip would reveal the class."""
    peaks = np.abs(clip).reshape(-1, FRAME).max(axis=1)
    if peaks.max() <= CEILING:
        return clip
    allowed = np.pad(CEILING / peaks.clip(CEILING), 1, mode="edge")
    at_boundaries = np.minimum(allowed[:-1], allowed[1:])
    return clip * np.interp(np.arange(len(clip)), FRAME * np.arange(len(at_boundaries)), at_boundaries)
