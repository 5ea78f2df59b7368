"""The recipe for the convolutional network."""

from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor

from asc.errors import UserError
from asc.features.patches import Patches
from asc.models.cnn import CNN, SHRINKAGE
from asc.nn.augment import Augmentation
from asc.settings import between, whole
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe
from asc.training.supervised import Optimiser, Supervised


@dataclass(frozen=True)
class CNNRecipe(Recipe):
    context: Annotated[int, whole(1, 100)]
    width: Annotated[int, whole(1, 512)]
    dropout: Annotated[float, between(0, 0.95)]
    level_db: Annotated[float, between(0, 60)]
    equaliser_db: Annotated[float, between(0, 60)]
    shift_bands: Annotated[float, between(0, 60)]
    optimiser: Optimiser

    def fit(self, data: SliceDataModule, job: Job) -> CNN:
        front_end = data.extractor.front_end
        if not isinstance(front_end, Patches):
            raise UserError("model=cnn looks at whole log-mel frames. Use features=patches, its default.")
        # With fewer than three to a batch, one example may be left alone in it.
        if self.optimiser.batch_size < 3 and 2 * self.context * front_end.frames <= SHRINKAGE:
            raise UserError(
                "model=cnn cannot normalise a batch of one example that is pooled to one frame. "
                "Raise optimiser.batch_size to 3 or more, or raise features.frames."
            )
        with job.stage("network"):
            model = CNN(data.n_features // front_end.frames, len(data.classes), self.context, self.width, self.dropout)
            CNNModule(model.to(job.device), self).fit("network", data, job, self.context)
        return model


class CNNModule(Supervised):
    """Each example is a random crop of its context, a slice shorter, with its own level, equaliser and pitch."""

    network: CNN

    def __init__(self, network: CNN, recipe: CNNRecipe) -> None:
        super().__init__(network, recipe.optimiser)
        self.augment = Augmentation(recipe.level_db, recipe.equaliser_db, recipe.shift_bands)

    def inputs(self, batch: Batch) -> list[Tensor]:
        frames = batch.rows.unflatten(1, (-1, self.network.n_bands))
        spare = frames.shape[1] // (2 * self.network.context + 1)
        crops = frames.unfold(1, frames.shape[1] - spare, 1).transpose(2, 3)
        shifts = torch.randint(spare + 1, (len(crops),), device=self.device)
        with torch.autocast(self.device.type, enabled=False):
            return [self.augment(crops[torch.arange(len(crops), device=self.device), shifts])]

    def classify(self, *inputs: Tensor) -> Tensor:
        return self.network.classify(*inputs)
