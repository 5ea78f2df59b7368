"""The batches of whole scenes for training, and those for validation."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from asc.errors import UserError
from asc.training.batches import Batch
from asc.training.detection.mixing import Mixer

if TYPE_CHECKING:
    from asc.training.detection.scenes import SceneDataModule


class SceneBatches:
    """An epoch of whole scenes. Ranks share each batch."""

    def __init__(self, data: "SceneDataModule") -> None:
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

    def __init__(self, data: "SceneDataModule", rank: int, n_ranks: int) -> None:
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


class OneBatch:
    """Lightning would take a list of batches for a list of loaders."""

    def __init__(self, batches: list[SceneValidation]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[SceneValidation]:
        return iter(self.batches)
