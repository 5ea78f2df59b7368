"""Serves mixed scenes to the recipes: a stored set of them as slices, or new ones for every batch."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from asc.data.recording import Recording
from asc.features.extractor import Extractor
from asc.features.frames import Frames
from asc.features.mapped import mapped_zeros
from asc.features.slices import Extent, Slices
from asc.files import digest
from asc.iterables import batched
from asc.progress import Progress
from asc.tasks import DETECT
from asc.threads import parallel_map
from asc.training.datamodule import SliceDataModule
from asc.training.detection.batches import OneBatch, SceneBatches, SceneValidation
from asc.training.detection.material import VALIDATION, Material
from asc.training.detection.mixing import SCENE_SLICES, Layer, Mixer
from asc.training.detection.waveforms import waveform_of
from asc.windows import AudioBatch

STORED_FOR_EACH = 3.0, 2.5  # scenes for each scene's length of recordings: for a spectrum, and for a costly front end
PLAIN_SHARES = 0.15, 0.3  # of fresh scenes, and of stored ones
LEAST_STORED, MOST_STORED = 160, 4000
VALIDATION_SCENES, PLANNED_SCENES, RENDERED_SCENES = 64, 32, 4


class Stored(NamedTuple):
    """Scenes as one front end gives them."""

    slices: Slices
    targets: Tensor  # (scenes, slices, classes)
    parts: Tensor  # (scenes, layers) of the recordings that each was mixed from


class SceneDataModule(SliceDataModule):
    """A row is a slice of a scene. After `whole`, a batch holds whole scenes, as a recurrent network takes them."""

    scenes: Stored
    validation_scenes: Stored
    trained_parts: list[int]
    in_whole_scenes = False

    def __init__(self, material: Material, extractor: Extractor, mixes_afresh: bool) -> None:
        super().__init__(material.split, material.classes, extractor, material.cache_dir, material.device, DETECT)
        self.material, self.mixes_afresh = material, mixes_afresh

    def setup(self, stage: str = "fit") -> None:
        if not hasattr(self, "contents"):
            split, contents = self.split, self.material.contents
            self.contents = [contents[each.path] for each in (*split.train, *split.test)]
            self.validation_digest = digest([(each.id, each.truth, contents[each.path]) for each in split.validation])

    def mix(self, held_out: Sequence[int]) -> None:
        """Store the scenes, unless that is done. Each has sounds of one part, so that most serve every round."""
        if hasattr(self, "scenes"):
            return
        bank, parts = self.material.bank, self.material.parts
        count = STORED_FOR_EACH[self.extractor.front_end.cost > 1] * len(bank.owners) / SCENE_SLICES
        count = 1 if self.mixes_afresh else min(max(count, LEAST_STORED), MOST_STORED)
        owners, always = bank.parts[bank.owners], set(parts) - set(held_out)
        shares = {part: float(bank.as_event[owners == part].sum()) for part in parts}
        counts = {part: count * share / sum(shares.values()) for part, share in shares.items() if share}
        self.scenes = self._stored([(Mixer(bank, [part], {part, *always}), 1 + int(n)) for part, n in counts.items()])
        if self.split.validation:
            self.validation_scenes = self._stored([(Mixer(bank, [VALIDATION], [VALIDATION]), VALIDATION_SCENES)])

    def without(self, part: int | None) -> Self:
        """The same, where nothing of this part is trained on."""
        view, scenes = copy(self), self.scenes
        kept = torch.ones_like(scenes.parts[:, 0]).bool() if part is None else (scenes.parts != part).all(1)
        view.train, view.labels = scenes.slices, scenes.targets.flatten(0, 1).abs()
        view.weights = (kept.float() if kept.any() else torch.ones_like(kept).float()).repeat_interleave(
            scenes.targets.shape[1]
        )
        view.weights /= view.weights.mean()
        view.trained = [Recording(str(number), Path(), "", str(number)) for number in range(len(kept))]
        view.trained_on = self.material.trained_on
        view.trained_parts = [each for each in self.material.parts if each != part]
        own = digest(self.fingerprints[0], part, scenes.parts.tolist(), self.material.extractor.describe())
        vars(view)["fingerprints"] = own, self.fingerprints[1]
        return view

    def whole(self) -> Self:
        view = copy(self)
        view.in_whole_scenes = True
        return view

    @property
    def epoch_size(self) -> int:
        """In whole scenes, an epoch is as long as the recordings."""
        return max(2, len(self.material.bank.owners) // SCENE_SLICES) if self.in_whole_scenes else len(self.train)

    @property
    def plain_share(self) -> float:
        """Of the scenes: those that are not mixed. Isolated clips occur only in the others."""
        return PLAIN_SHARES[not self.mixes_afresh] * (not any(each.isolated for each in self.split.train))

    @property
    def has_stereo(self) -> bool:
        return False

    def train_dataloader(self) -> Any:
        return SceneBatches(self) if self.in_whole_scenes else super().train_dataloader()

    def val_dataloader(self) -> Any:
        rank, n_ranks = self.rank_and_size
        return OneBatch([SceneValidation(self, rank, n_ranks)] if self.split.validation else [])

    def _stored(self, orders: Sequence[tuple[Mixer, int]]) -> Stored:
        front_end, bank = self.extractor.front_end, self.material.bank
        total = sum(count for _, count in orders)
        # A front end on the bank's own bands needs no waveforms, which take far longer.
        on_powers = isinstance(front_end, Frames) and front_end.n_bands == bank.front_end.n_bands
        targets, parts, stop = [], [], 0

        def render(work: tuple[list[Layer], list[int]]) -> Tensor:
            waveforms = torch.stack([waveform_of(bank, work[0], scene) for scene in work[1]])
            with torch.no_grad():
                extracted = self.extractor(AudioBatch(waveforms[:, None], bank.extractor.sample_rate), self.device)
            return torch.cat([values for values, _ in extracted])

        with parallel_map() as map_, Progress(f"Scenes ({front_end.kind})", total, "scene") as bar:
            for mixer, count in orders:
                for start in range(0, count, PLANNED_SCENES):
                    powers, own, layers = mixer(min(PLANNED_SCENES, count - start), self.plain_share, on_powers)
                    if isinstance(front_end, Frames) and on_powers:
                        values = front_end.from_powers(powers)
                    else:
                        numbers = batched(range(len(own)), lambda _: 1, RENDERED_SCENES)
                        values = torch.cat(list(map_(render, ((layers, each) for each in numbers))))
                    if not stop:
                        rows = mapped_zeros(total * values.shape[1], values.shape[2], self.cache_dir).to(self.device)
                    first, stop = stop, stop + values.shape[:2].numel()
                    rows[first:stop] = values.flatten(0, 1)
                    targets.append(own.repeat_interleave(values.shape[1] // SCENE_SLICES, dim=1))
                    sources = [torch.where(each.gains.flatten(1).any(1), bank.parts[each.pieces], 0) for each in layers]
                    parts.append(torch.stack(sources, 1))
                    bar.update(len(own))
        layout = [Extent(0.0, SCENE_SLICES * bank.extractor.slice_seconds, 1, values.shape[1])]
        return Stored(Slices(rows, [layout] * total), torch.cat(targets), torch.cat(parts))
