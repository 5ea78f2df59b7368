"""Makes a planned scene as sound, for the front ends that cannot start from mel powers."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from asc.audio import resample
from asc.features.frames import FRAMES
from asc.training.detection.bank import Bank, foreground, read_waveform
from asc.training.detection.mixing import SCENE_SLICES, Layer


def waveform_of(bank: Bank, layers: list[Layer], scene: int) -> Tensor:
    """(samples,) at the rate of the bank's extractor. A change of pace also changes the pitch."""
    mixed = torch.zeros(SCENE_SLICES * FRAMES * bank.front_end.hop)
    for layer in layers:
        if layer.gains[scene].any():
            mixed += _layer(bank, layer, scene, len(mixed))
    return mixed / mixed.abs().max().clamp(min=1e-20)


def _layer(bank: Bank, layer: Layer, scene: int, length: int) -> Tensor:
    number, first, pace = int(layer.pieces[scene]), float(layer.firsts[scene]), float(layer.paces[scene])
    piece, rate, hop = bank.pieces[number], bank.extractor.sample_rate, bank.front_end.hop
    onset = piece.onset + max(0.0, first) * hop / rate
    offset = min(piece.offset, piece.onset + (first * hop + length * pace) / rate)
    if offset <= onset:
        return torch.zeros(length)
    sound = read_waveform(bank.extractor, piece.recording.path, onset, offset)
    floor = None if layer.is_background else bank.floors[number].cpu()
    sound = _filtered(bank, sound, layer.gains[scene].cpu(), floor)
    if layer.is_background:
        period = int(bank.lengths[number]) * hop
        return pad(sound, (0, min(period, length) - len(sound))).repeat(-(-length // period))[:length]
    sound = torch.from_numpy(resample(sound[None].numpy(), rate * pace, rate)[0])
    start = round(max(0.0, -first) * hop / pace)
    return pad(sound, (start, length - start - len(sound)))


def _filtered(bank: Bank, sound: Tensor, gains: Tensor, floor: Tensor | None) -> Tensor:
    """With these gains of each band's power, and without the floor."""
    front_end = bank.front_end
    framing: dict[str, Any] = {
        "n_fft": front_end.size,
        "hop_length": front_end.hop,
        "window": front_end.constants["window"],
    }
    spectra = torch.stft(pad(sound, (0, front_end.size)), pad_mode="constant", return_complex=True, **framing).T
    if floor is not None:
        powers = front_end.band_powers(spectra)
        gains = gains * foreground(powers, floor) / powers.clamp(min=1e-30)
    filters = front_end.constants["filters"]
    mask = gains.sqrt() @ (filters / filters.sum(0).clamp(min=1e-6))
    return torch.istft((spectra * mask).T, length=len(sound), **framing)
