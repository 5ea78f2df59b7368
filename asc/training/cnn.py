"""The recipe for the convolutional network."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Self

import torch
from torch import Tensor

from asc.errors import UserError
from asc.features.patches import Patches
from asc.models.cnn import CNN, SHRINKAGE, CNNEnsemble
from asc.nn.augment import Augmentation, with_masked_bands
from asc.settings import between, whole
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe
from asc.training.supervised import Optimiser, Supervised

SLICES_A_NETWORK = 2500  # less data gets fewer networks, to keep the time in proportion


@dataclass(frozen=True)
class CNNRecipe(Recipe):
    context: Annotated[int, whole(1, 100)]
    width: Annotated[int, whole(1, 512)]
    dropout: Annotated[float, between(0, 0.95)]
    level_db: Annotated[float, between(0, 60)]
    equaliser_db: Annotated[float, between(0, 60)]
    shift_bands: Annotated[float, between(0, 60)]
    optimiser: Optimiser
    blocks: Annotated[int, whole(0, 32)] = 1
    mask_bands: Annotated[float, between(0, 60)] = 0.0
    networks: Annotated[int, whole(1, 32)] = 1

    def brief(self, given: Collection[str]) -> Self:
        return replace(self, optimiser=self.optimiser.brief(given, steps=60, batch_size=16))

    def fit(self, data: SliceDataModule, job: Job) -> CNN | CNNEnsemble:
        front_end = data.extractor.front_end
        if not isinstance(front_end, Patches):
            raise UserError("model=cnn looks at whole log-mel frames. Use features=patches, its default.")
        # With fewer than three to a batch, one example may be left alone in it.
        if self.optimiser.batch_size < 3 and 2 * self.context * front_end.frames <= SHRINKAGE:
            raise UserError(
                "model=cnn cannot normalise a batch of one example that is pooled to one frame. "
                "Raise optimiser.batch_size to 3 or more, or raise features.frames."
            )
        count = (
            self.networks
            if "model.networks" in job.given
            else min(self.networks, -(-data.epoch_size // SLICES_A_NETWORK))
        )
        sizes = data.n_features // front_end.frames, len(data.classes), self.context, self.width
        networks = []
        for name in ["network", *(f"network {number + 1}" for number in range(1, count))]:
            with job.stage(name):
                networks.append(CNN(*sizes, self.dropout, self.blocks, contrasts=True).to(job.device))
                CNNModule(networks[-1], self).fit(name, data, job, self.context)
        if count == 1:
            return networks[0]
        ensemble = CNNEnsemble(count, **networks[0].arguments)
        ensemble.networks = torch.nn.ModuleList(networks)
        return ensemble


class CNNModule(Supervised):
    """Each example is a random crop of its context, a slice shorter, with its own level, equaliser, pitch and mask."""

    network: CNN

    def __init__(self, network: CNN, recipe: CNNRecipe) -> None:
        super().__init__(network, recipe.optimiser)
        self.augment = Augmentation(recipe.level_db, recipe.equaliser_db, recipe.shift_bands)
        self.mask_bands = recipe.mask_bands

    def inputs(self, batch: Batch) -> list[Tensor]:
        frames = batch.rows.unflatten(1, (-1, self.network.n_bands))
        spare = frames.shape[1] // (2 * self.network.context + 1)
        crops = frames.unfold(1, frames.shape[1] - spare, 1).transpose(2, 3)
        shifts = torch.randint(spare + 1, (len(crops),), device=self.device)
        with torch.autocast(self.device.type, enabled=False):
            crops = self.augment(crops[torch.arange(len(crops), device=self.device), shifts])
            return [with_masked_bands(crops, self.mask_bands) if self.mask_bands else crops]

    def classify(self, *inputs: Tensor) -> Tensor:
        return self.network.classify(*inputs)
