"""The part of a recording that an atom accounts for, as sound."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from asc.audio import resample
from asc.features.extractor import Extractor
from asc.inference.sources import Source
from asc.models.member import Member, map_members
from asc.windows import Audio, AudioBatch

RATE = 44100
FRAME, HOP = 4096, 1024


def excerpt(source: Source, extractor: Extractor, onset: float, offset: float) -> Tensor:
    """(samples,) in mono at RATE, scaled to a peak of 0.9. Ultrasound is slowed down, as the model hears it."""
    mono = replace(extractor, channels="mono", overlap=None)
    parts = []
    for start, samples, rate in _windows_between(source, mono, onset, offset):
        parts.append(samples[:, max(0, round((onset - start) * rate)) : max(1, round((offset - start) * rate))])
    waveform = resample(np.concatenate(parts, axis=1), rate, RATE * extractor.slowdown)[0]
    waveform = np.pad(waveform, (0, max(0, FRAME - len(waveform))))
    return torch.from_numpy(waveform / (np.abs(waveform).max() or 1) * 0.9)


def _windows_between(source: Source, extractor: Extractor, onset: float, offset: float) -> Iterator[Audio]:
    for each in extractor.cut(extractor.mixed(source.open(extractor))):
        if each.onset >= offset:
            return
        if each.onset + each.samples.shape[1] / each.rate > onset:
            yield each


def by_frequency(member: Member) -> tuple[Tensor | None, Tensor]:
    """The front end's rising frequencies, if it has them, and the (atoms, bands) dictionary on them.

    Features of one frequency, such as a band's mean and its modulations, are added up.
    """
    dictionary = member.classifier.dictionary_atoms()
    assert dictionary is not None
    if member.extractor.frame_seconds or (frequencies := member.extractor.front_end.frequencies()) is None:
        return None, dictionary
    distinct, band = frequencies.unique(return_inverse=True)
    return distinct * member.extractor.slowdown, dictionary.new_zeros(len(dictionary), len(distinct)).index_add_(
        1, band, dictionary
    )


@torch.no_grad()
def separated(
    source: Source, member: Member, atoms: Sequence[int], waveform: Tensor, onset: float, offset: float
) -> Iterator[Tensor]:
    """Each atom's part of the `excerpt`: its STFT times the atom's share of the model's reconstruction.

    The shares of all atoms add up to 1 wherever any is active, so their parts add up to the excerpt.
    """
    frequencies, dictionary = by_frequency(member)
    assert frequencies is not None
    windows = list(_windows_between(source, member.extractor, onset, offset))
    batches = [AudioBatch(each.samples[None], each.rate) for each in windows]
    embedded = map_members(lambda _, rows: member.classifier.embed(rows), [member], batches)
    activations = torch.cat([own.means[0].mean(0) for (own,) in embedded])
    onsets = (
        each.onset / member.slice_seconds + np.arange(own.sums.shape[2])
        for each, (own,) in zip(windows, embedded, strict=True)
    )
    numbers, firsts = np.unique(np.concatenate(list(onsets)).round(), return_index=True)  # a detector's windows overlap
    activations, centres = activations[firsts], (numbers + 0.5) * member.slice_seconds
    total = (activations @ dictionary).clamp(min=1e-30)

    window = torch.hann_window(FRAME)
    spectrum = torch.stft(waveform, FRAME, HOP, window=window, return_complex=True)
    rate = RATE * member.extractor.slowdown
    to_bins = _interpolation(frequencies.numpy(), np.fft.rfftfreq(FRAME, 1 / rate))
    to_frames = _interpolation(centres, onset + np.arange(spectrum.shape[1]) * HOP / rate)
    for atom in atoms:
        share = activations[:, atom, None] * dictionary[atom] / total
        mask = to_bins.T @ (share.T @ to_frames)
        yield torch.istft(spectrum * mask, FRAME, HOP, window=window, length=len(waveform))


def _interpolation(known: np.ndarray, wanted: np.ndarray) -> Tensor:
    """(known, wanted) weights of linear interpolation, which holds the ends."""
    places = np.interp(wanted, known, np.arange(len(known)))
    return torch.from_numpy((1 - np.abs(places - np.arange(len(known))[:, None])).clip(min=0)).float()
