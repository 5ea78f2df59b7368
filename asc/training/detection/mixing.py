"""Mixes new scenes from a bank: a background, and over it sounds at a random time, level, pace and colour.

A sound is a stretch of a recording less its background, with whatever labels it has. Some are stretches without a
label, so that being added is no sign of a class. Each scene is planned once, and then made as mel powers or as sound.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from asc.features.frames import FRAMES, band_floors
from asc.features.mapped import scattered_reads
from asc.nn.augment import LOG_POWER_PER_DB, equalisers, shifted
from asc.tasks.detection import SOMEWHERE
from asc.training.detection.bank import FLOOR_SHARE, Bank, foreground

SCENE_SLICES = 32
SOUNDS, SOUND_CHANCE = 2, 0.7  # the most in a scene, and the chance of each
OTHER_SHARE = 0.35  # of the sounds: those of no class
SECOND_BACKGROUND_CHANCE = 0.5
LEVEL_DB = (-6.0, 20.0)  # of a sound, against the background in the sound's own bands
TEMPO = 0.25  # the logarithm of the greatest change of pace
SHIFT_SHARE = 3 / 64  # of the bands
BACKGROUND_EQUALISER_DB, SOUND_EQUALISER_DB = 6.0, 4.0


class Layer(NamedTuple):
    """One background or sound of each scene."""

    pieces: Tensor  # (scenes,)
    firsts: Tensor  # the frame of its piece at which the scene starts
    paces: Tensor
    gains: Tensor  # (scenes, 1, bands) of power. Zeros where the scene lacks this layer
    is_background: bool  # one is repeated to fill the scene, and a sound has its own background taken out


class Scenes(NamedTuple):
    powers: Tensor  # (scenes, frames, bands)
    targets: Tensor  # (scenes, slices, classes)
    layers: list[Layer]


@dataclass
class Mixer:
    """Draws its sounds from some parts of the bank, and its backgrounds from the same or from others."""

    bank: Bank
    sound_parts: Collection[int]
    background_parts: Collection[int]

    def __post_init__(self) -> None:
        bank = self.bank

        def within(parts: Collection[int], chances: Tensor) -> Tensor:
            kept = chances * torch.isin(bank.parts, bank.parts.new_tensor(list(parts)))[bank.owners]
            return kept / kept.sum().clamp(min=1e-30)

        backgrounds = within(self.background_parts, bank.as_background)
        events, others = (within(self.sound_parts, each) for each in (bank.as_event, bank.as_other))
        # Cumulative, so that a draw takes no longer in a large bank.
        self.backgrounds = (backgrounds if backgrounds.any() else bank.as_background).double().cumsum(0)
        self.sounds = events.lerp(others, OTHER_SHARE).double().cumsum(0)
        self.frames = torch.arange(SCENE_SLICES * FRAMES, device=bank.powers.device)

    def __call__(self, count: int, plain_share: float = 0.0, shifts: bool = True) -> Scenes:
        """Some scenes may be `plain` stretches of the recordings. A waveform cannot follow `shifts` along the bands."""
        mixed = self._uniform(count) >= plain_share
        shift = SHIFT_SHARE * self.bank.powers.shape[1] * shifts
        has_two = mixed & (self._uniform(count) < SECOND_BACKGROUND_CHANCE)
        shares = torch.where(has_two, self._uniform(count, 0.3, 0.7), 1)
        parts = [self._background(share, mixed, shift) for share in (shares, 1 - shares)]
        floors = band_floors(powers := parts[0][0] + parts[1][0], FLOOR_SHARE)
        floors = floors.maximum(powers.mean((1, 2), keepdim=True) / 1000) + 1e-9  # a background may be silent
        parts += [self._sound(floors, mixed, shift) for _ in range(SOUNDS)]
        spectra, targets, layers = zip(*parts, strict=True)
        stacked = torch.stack(targets)
        known = stacked.amax(0)
        merged = torch.where((stacked.amin(0) == SOMEWHERE) & (known < 0.5), SOMEWHERE, known.clamp(min=0))
        return Scenes(sum(spectra[2:], powers), merged, list(layers))

    def _background(self, shares: Tensor, mixed: Tensor, shift: float) -> tuple[Tensor, Tensor, Layer]:
        pieces, _ = self._draw(self.backgrounds, len(shares))
        lengths = self.bank.lengths[pieces]
        firsts = (self._uniform(len(shares)) * (lengths - len(self.frames)).clamp(min=0)).long()
        frames = (firsts[:, None] + self.frames) % lengths[:, None]
        curves = self._curves(BACKGROUND_EQUALISER_DB * mixed)
        powers = self._shifted(self._read(pieces, frames), shift * mixed).mul_(curves)
        totals = powers.sum(2, keepdim=True)
        levels = band_floors(totals, 0.3).maximum(totals.mean(1, keepdim=True) / 1000).clamp(min=1e-20)
        gains = shares[:, None, None] / levels
        targets = self._targets(pieces, frames) * (shares > 0)[:, None, None]
        return powers.mul_(gains), targets, Layer(pieces, firsts, torch.ones_like(shares), curves * gains, True)

    def _sound(self, floors: Tensor, mixed: Tensor, shift: float) -> tuple[Tensor, Tensor, Layer]:
        count, bank = len(floors), self.bank
        pieces, slices = self._draw(self.sounds, count)
        paces = self._uniform(count, -TEMPO, TEMPO).exp()
        firsts = (slices + 0.5) * FRAMES - bank.starts[pieces] - self._uniform(count, 0, len(self.frames)) * paces
        frames = (firsts[:, None] + self.frames * paces[:, None]).round().long()
        is_there = mixed & (self._uniform(count) < SOUND_CHANCE) & (bank.levels[slices] > 0) & (self.sounds[-1] > 0)
        inside = (frames >= 0) & (frames < bank.lengths[pieces, None]) & is_there[:, None]
        sound = foreground(self._read(pieces, frames * inside), bank.floors[pieces, None]).mul_(inside[..., None])
        curves = self._curves(SOUND_EQUALISER_DB * mixed)
        powers = self._shifted(sound, shift * mixed).mul_(curves)
        spectrum = powers.sum(1, keepdim=True)
        masking = (spectrum / spectrum.sum(2, keepdim=True).clamp(min=1e-30) * floors).sum(2, keepdim=True)
        wanted = (self._uniform(count, *LEVEL_DB) * LOG_POWER_PER_DB).exp() * floors.shape[2] * is_there
        gains = masking * (wanted / bank.levels[slices].clamp(min=1e-20))[:, None, None]
        targets = self._targets(pieces, torch.where(inside, frames, -1))
        return powers.mul_(gains), targets, Layer(pieces, firsts, paces, curves * gains, False)

    def _draw(self, cumulative: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Slices of the bank: their pieces, and their numbers."""
        points = torch.rand(count, dtype=torch.float64, device=cumulative.device) * cumulative[-1]
        slices = torch.searchsorted(cumulative, points, right=True).clamp(max=len(cumulative) - 1)
        return self.bank.owners[slices], slices

    def _read(self, pieces: Tensor, frames: Tensor) -> Tensor:
        with scattered_reads():
            rows = self.bank.powers.index_select(0, (self.bank.starts[pieces, None] + frames).flatten())
        return rows.unflatten(0, frames.shape)

    def _targets(self, pieces: Tensor, frames: Tensor) -> Tensor:
        """(scenes, slices, classes), for (scenes, frames) of the pieces."""
        starts, stops, labels, values = self.bank.events[pieces, None].unbind(3)
        covered = ((frames[..., None] >= starts) & (frames[..., None] < stops)).unflatten(1, (-1, FRAMES))
        shares = covered.sum(2) / FRAMES
        shares = torch.where(values == SOMEWHERE, SOMEWHERE * shares.ceil(), shares)
        targets = shares.new_zeros(*shares.shape[:2], self.bank.n_classes)
        return targets.scatter_add_(2, labels.long().expand_as(shares), shares).clamp_(SOMEWHERE, 1)

    def _curves(self, decibels: Tensor) -> Tensor:
        return (equalisers(self.bank.floors, len(decibels)) * decibels[:, None, None] * LOG_POWER_PER_DB).exp()

    def _shifted(self, powers: Tensor, most: Tensor) -> Tensor:
        return shifted(powers, (self._uniform(len(powers), -1, 1) * most)[:, None, None])

    def _uniform(self, count: int, low: float = 0.0, high: float = 1.0) -> Tensor:
        return self.bank.floors.new_empty(count).uniform_(low, high)
