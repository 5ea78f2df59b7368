"""The training recordings as mel powers, with all that the mixer needs to know of each moment."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, avg_pool2d, max_pool1d
from torch.nn.utils.rnn import pad_sequence

from asc.audio import open_audio
from asc.data.recording import Recording
from asc.data.sounds import Survey
from asc.errors import UserError, listing
from asc.features.extractor import Extractor
from asc.features.frames import FRAMES, Frames, band_floors
from asc.features.mapped import mapped_zeros
from asc.files import Identity, derived_seed, identity
from asc.progress import Progress
from asc.tasks.detection import SOMEWHERE
from asc.threads import parallel_map
from asc.windows import AudioBatch

PIECE_SLICES = 384  # a piece has one background
MOST_SLICES = 500_000  # 1 GB; at the usual resolution, 22 hours
FLOOR_SHARE, OVERSUBTRACTION = 0.4, 3
LEVEL_SLICES = 13  # a moment's level is the highest among this many slices around it


class Piece(NamedTuple):
    """Up to a minute of a recording, at the usual resolution."""

    recording: Recording
    part: int  # of the training data, as `in_parts` deals them
    onset: float  # in the file's time
    offset: float
    events: Sequence[tuple[float, float, str]]

    def as_recording(self) -> Recording:
        events = [(on, off if off == math.inf else min(off, self.offset), label) for on, off, label in self.events]
        return replace(self.recording, onset=self.onset, offset=self.offset, events=tuple(events))


class Measured(NamedTuple):
    """Of one piece."""

    piece: Piece  # with the end that reading it has shown
    powers: Tensor  # (frames, bands)
    floor: Tensor  # (bands,) the power of its background. Zeros if it has none that can be told from its events
    events: Tensor  # (events, 4) the first frame, the frame after the last, the class and the target
    levels: Tensor  # (slices,) the power of what stands out from the floor
    salience: Tensor  # (slices,) from 0 to 4: how clearly something does


@dataclass(frozen=True)
class Bank:
    """The pieces' frames lie end to end. Its tensors are those of `Measured`, for all the pieces."""

    extractor: Extractor
    n_classes: int
    pieces: Sequence[Piece]
    powers: Tensor
    parts: Tensor  # (pieces,)
    starts: Tensor  # (pieces,) their first frames
    lengths: Tensor
    floors: Tensor
    events: Tensor  # (pieces, the most in any, 4), filled up with empty ones
    levels: Tensor
    owners: Tensor  # (slices,) their pieces
    # (slices,) how likely each is to be drawn: as a background, as a sound of a class, and as another sound
    as_background: Tensor
    as_event: Tensor
    as_other: Tensor

    @property
    def front_end(self) -> Frames:
        assert isinstance(self.extractor.front_end, Frames)
        return self.extractor.front_end

    @classmethod
    def of(
        cls,
        recordings: Sequence[tuple[Recording, int]],
        classes: list[str],
        extractor: Extractor,
        cache_dir: Path,
        device: torch.device,
    ) -> "Bank":
        step = extractor.slice_seconds
        sounds = Survey((each.path for each, _ in recordings), cache_dir).sounds
        pieces = [one for each, part in recordings for one in _pieces(each, part, sounds[each.path].seconds, step)]
        pieces = _at_most(pieces, MOST_SLICES // PIECE_SLICES, step)
        room = sum(math.ceil((each.offset - each.onset) / step) + 1 for each in pieces)
        powers = mapped_zeros(room * FRAMES, extractor.front_end.n_bands, cache_dir)  # type: ignore[attr-defined]
        number, measured, faults, stop = {name: index for index, name in enumerate(classes)}, [], set(), 0
        with parallel_map() as map_, Progress("Reading", len(pieces), "piece") as bar:
            for own in map_(lambda piece: _measure(piece, extractor, number), pieces):
                if not isinstance(own, Measured):
                    faults.update([str(own)] * bool(own))
                    continue
                start, stop = stop, stop + len(own.powers)
                powers[start:stop] = own.powers
                measured.append(own._replace(powers=powers[start:stop]))
                bar.update()
        if faults:
            raise UserError(f"These recordings cannot be used. Repair or remove them:{listing(sorted(faults))}")
        pieces, lengths = [each.piece for each in measured], torch.tensor([len(each.powers) for each in measured])
        tensors = [
            powers[:stop],
            torch.tensor([each.part for each in pieces]),
            lengths.cumsum(0) - lengths,
            lengths,
            torch.stack([each.floor for each in measured]),
            pad_sequence([each.events for each in measured], batch_first=True),
            torch.cat([each.levels for each in measured]),
            torch.repeat_interleave(lengths // FRAMES),
            *_chances(pieces, measured, len(classes)),
        ]
        return cls(extractor, len(classes), pieces, *(each.to(device) for each in tensors))


def read_waveform(extractor: Extractor, path: Path, onset: float, offset: float) -> Tensor:
    """(samples,) as the extractor's front end takes them."""
    stream = extractor.mixed(open_audio(path, onset, offset))
    return extractor.prepare(AudioBatch(stream.whole()[None], stream.rate)).stacks[0][1][0, 0]


def _pieces(recording: Recording, part: int, stated: float | None, step: float) -> Iterator[Piece]:
    end = recording.offset or stated or _decoded_seconds(identity(recording.path))
    count = max(1, round((end - recording.onset) / step / PIECE_SLICES))
    edges = np.linspace(recording.onset, end, count + 1).tolist()
    events: dict[int, list[tuple[float, float, str]]] = {}
    for event in recording.stretches:
        for number in range(max(0, bisect_right(edges, event[0]) - 1), min(count, bisect_left(edges, event[1]))):
            events.setdefault(number, []).append(event)
    return (Piece(recording, part, edges[n], edges[n + 1], events.get(n, ())) for n in range(count))


@lru_cache(maxsize=64)
def _decoded_seconds(file: Identity) -> float:
    """For a file that states no length, or a wrong one."""
    try:
        stream = open_audio(Path(file[0]))
        return sum(block.shape[1] for block in stream.blocks) / stream.rate
    except UserError:  # named when its piece is read
        return 1.0


def _at_most(pieces: list[Piece], most: int, step: float) -> list[Piece]:
    """Of too much sound, each class and the background get an equal share, or all that they have."""
    sizes = np.array([(each.offset - each.onset) / step / PIECE_SLICES for each in pieces])
    if sizes.sum() <= most:
        return pieces
    seen: dict[str, int] = {}
    ranks = np.empty(len(pieces))
    for number in sorted(range(len(pieces)), key=lambda each: derived_seed(pieces[each].recording.id, each)):
        labels = {label for *_, label in pieces[number].events} or {""}
        seen |= {label: seen.get(label, 0) + 1 for label in labels}
        ranks[number] = min(seen[label] for label in labels)
    order = ranks.argsort(kind="stable")
    return [pieces[number] for number in np.sort(order[sizes[order].cumsum() <= most])]


def _measure(piece: Piece, extractor: Extractor, number: dict[str, int]) -> Measured | UserError | None:
    """A file that was cut off ends before it says. A piece without events after that end is None."""
    try:
        waveform = read_waveform(extractor, piece.recording.path, piece.onset, piece.offset)
    except UserError:
        end = _decoded_seconds(identity(piece.recording.path))
        if end <= piece.onset and not piece.events:
            return None
        try:
            piece = piece._replace(offset=min(piece.offset, end) if end > piece.onset else piece.offset)
            waveform = read_waveform(extractor, piece.recording.path, piece.onset, piece.offset)
        except UserError as error:
            return UserError(str(error))
    powers = extractor.front_end.powers(waveform)  # type: ignore[attr-defined]
    events = torch.tensor([_in_frames(each, piece, len(powers), extractor, number) for each in piece.events]).view(
        -1, 4
    )
    free = _coverage(events[events[:, 3] != SOMEWHERE], torch.ones(len(events)), len(powers)) == 0
    has_floor = not piece.recording.isolated and free.sum() >= len(powers) / 10
    floor = band_floors(powers[free], FLOOR_SHARE)[0] if has_floor else torch.zeros(powers.shape[1])
    standing_out = foreground(powers, floor).sum(1).view(1, -1, FRAMES).mean(2)
    smooth = avg_pool1d(standing_out, 3, 1, 1)
    levels = max_pool1d(smooth, LEVEL_SLICES, 1, LEVEL_SLICES // 2)[0]
    return Measured(
        piece, powers, floor, events, levels, (smooth[0] / (powers.sum(1).median() + 1e-20)).clamp(max=2) ** 2
    )


def foreground(powers: Tensor, floor: Tensor) -> Tensor:
    """(..., frames, bands) less the floor. A value is judged among its neighbours, so no specks of noise are left."""
    around = avg_pool2d(powers.unsqueeze(-3), 3, 1, 1, count_include_pad=False).squeeze(-3).clamp_(min=1e-30)
    return powers * (1 - OVERSUBTRACTION * floor / around).clamp_(min=0)


def _in_frames(
    event: tuple[float, float, str], piece: Piece, n_frames: int, extractor: Extractor, number: dict[str, int]
) -> list[float]:
    """An event shorter than a slice is made as long as one, so that its target can be reached."""
    onset, offset, label = event
    if offset == math.inf:
        return [0.0, n_frames, number[label], SOMEWHERE]
    start, stop = ((each - piece.onset) * FRAMES / extractor.slice_seconds for each in (onset, offset))
    spare = max(0.0, FRAMES - (stop - start)) / 2
    return [max(0, round(start - spare)), min(n_frames, round(stop + spare)), number[label], 1.0]


def _coverage(events: Tensor, values: Tensor, n_frames: int) -> Tensor:
    """(frames,) the sum of the values of the events that cover each."""
    changes, values = torch.zeros(n_frames + 1, dtype=torch.float64), values[: len(events)].double()
    edges = events[:, :2].long().clamp(0, n_frames)
    return changes.index_add_(0, edges[:, 0], values).index_add_(0, edges[:, 1], -values).cumsum(0)[:-1].clamp(min=0)


def _chances(pieces: Sequence[Piece], measured: Sequence[Measured], n_classes: int) -> Iterator[Tensor]:
    """Classes weigh the same, and within one an event counts by the root of its length."""
    roots = [(each.events[:, 1] - each.events[:, 0]).clamp(min=1).sqrt() for each in measured]
    labels = [each.events[:, 2].long() for each in measured]
    totals = torch.zeros(n_classes).index_add_(0, torch.cat(labels), torch.cat(roots))
    rows = []
    for piece, own, root, label in zip(pieces, measured, roots, labels, strict=True):
        as_event = _coverage(own.events, 1 / root / totals[label], len(own.powers)).view(-1, FRAMES).mean(1).float()
        as_event *= as_event > 1e-12
        if not piece.recording.is_timed:  # its label is likeliest where something stands out
            as_event *= (own.salience + 0.01) / (own.salience + 0.01).mean()
        is_free = max_pool1d(as_event[None], 3, 1, 1)[0] == 0
        is_background = not piece.recording.isolated
        as_background = torch.full_like(as_event, is_background / max(len(as_event), PIECE_SLICES / 6))
        rows.append((as_background, as_event, own.salience * is_free * is_background))
    return map(torch.cat, zip(*rows, strict=True))
