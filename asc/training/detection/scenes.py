"""Serves mixed scenes to the recipes: a stored set of them as slices, or new ones for every batch."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from asc.contents import Contents
from asc.data.parts import in_parts
from asc.data.recording import Recording, Split
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.features.frames import Frames
from asc.features.mapped import mapped_zeros
from asc.features.slices import Extent, Slices
from asc.files import digest, identity
from asc.iterables import batched
from asc.progress import Progress
from asc.store.sound_digests import sound_digests
from asc.tasks import DETECT
from asc.threads import parallel_map
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.detection.activity import with_activity
from asc.training.detection.bank import Bank
from asc.training.detection.mixing import SCENE_SLICES, Layer, Mixer
from asc.training.detection.waveforms import waveform_of
from asc.windows import AudioBatch

VALIDATION = -1  # the part of the recordings that callbacks watch
STORED_FOR_EACH = 3.0, 2.5  # scenes for each scene's length of recordings: for a spectrum, and for a costly front end
PLAIN_SHARES = 0.15, 0.3  # of fresh scenes, and of stored ones
LEAST_STORED, MOST_STORED = 160, 4000
VALIDATION_SCENES, PLANNED_SCENES, RENDERED_SCENES = 64, 32, 4


@dataclass
class Material:
    """What the members and the rounds of one detector share."""

    split: Split
    timed: Sequence[Recording]  # the training side, where isolated clips have been given times
    classes: list[str]
    extractor: Extractor  # of the bank
    cache_dir: Path
    device: torch.device

    @cached_property
    def recordings(self) -> list[tuple[Recording, int]]:
        return [*in_parts(self.timed), *((each, VALIDATION) for each in with_activity(self.split.validation))]

    @cached_property
    def parts(self) -> list[int]:
        """Those that can be held out come first, and of those the ones with events."""
        counts: dict[int, int] = {}
        for recording, part in self.recordings:
            counts[part] = counts.get(part, 0) + len(recording.stretches)
        return sorted(counts.keys() - {VALIDATION}, key=lambda part: (not part, not counts[part], part))

    @cached_property
    def bank(self) -> Bank:
        return Bank.of(self.recordings, self.classes, self.extractor, self.cache_dir, self.device)

    @cached_property
    def contents(self) -> dict[Path, str]:
        known, sides = Contents(self.cache_dir), (self.split.train, self.split.test, self.split.validation)
        contents = {each.path: known.of(identity(each.path)) for side in sides for each in side}
        known.save()
        return contents

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """The digests of the training files' bytes and of their samples."""
        paths = {each.path for each in (*self.split.train, *self.split.held_out)}
        return frozenset(chain(map(self.contents.__getitem__, paths), *sound_digests(paths, self.extractor)))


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
        return _Once([SceneValidation(self, rank, n_ranks)] if self.split.validation else [])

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


class SceneBatches:
    """An epoch of whole scenes. Ranks share each batch."""

    def __init__(self, data: SceneDataModule) -> None:
        self.data = data

    def __len__(self) -> int:
        return -(-self.data.epoch_size // self.data.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        data, scenes = self.data, self.data.scenes
        if (count := data.batch_size // data.rank_and_size[1]) < 1:
            raise UserError("A batch has fewer scenes than the ranks that share it. Use fewer devices.")
        mixer = Mixer(data.material.bank, data.trained_parts, data.trained_parts) if data.mixes_afresh else None
        for _ in range(len(self)):
            positions = data.weights[:: scenes.targets.shape[1]].multinomial(count, replacement=True)
            if mixer:
                powers, targets, _ = mixer(count, data.plain_share)
                yield Batch(mixer.bank.front_end.from_powers(powers), targets, positions)
            else:
                rows = data.train.values.unflatten(0, scenes.targets.shape[:2])
                yield Batch(rows.index_select(0, positions), scenes.targets[positions], positions)


class SceneValidation:
    """A rank's share of the scenes from the validation recordings. Each slice is scored alone."""

    def __init__(self, data: SceneDataModule, rank: int, n_ranks: int) -> None:
        scenes = data.validation_scenes
        first, stop = (len(scenes.targets) * edge // n_ranks for edge in (rank, rank + 1))
        self.data, self.slices = data, scenes.slices.between(first, stop)
        self.targets = scenes.targets[first:stop].flatten(0, 1).abs()

    def judged(self, network: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        slices, data = self.slices, self.data
        scores = (
            (slices.map_whole(network) if data.in_whole_scenes else slices.map(network, data.context)).float().cpu()
        )
        return scores, scores.argmax(1), self.targets.cpu()

    def chunks(self) -> Iterator[Batch]:
        positions = torch.arange(len(self.slices), device=self.targets.device)
        yield Batch(self.slices.rows(positions, self.data.context), self.targets, positions)


class _Once:
    """Lightning would take a list of batches for a list of loaders."""

    def __init__(self, batches: list[SceneValidation]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[SceneValidation]:
        return iter(self.batches)
