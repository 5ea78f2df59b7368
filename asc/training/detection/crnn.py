"""The recipe for the detection network."""

from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor

from asc.errors import UserError
from asc.features.frames import Frames
from asc.features.front_end import FrontEnd
from asc.models.crnn import CRNN
from asc.nn.augment import with_masked_bands
from asc.settings import between, whole
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.detection.scenes import SceneDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe, Unused
from asc.training.supervised import Optimiser, Supervised
from asc.training.trainer.settings import TrainerSettings


@dataclass(frozen=True)
class CRNNRecipe(Recipe):
    """`model=cnn` and `model=pretrained`, with `task=detect`."""

    networks: Annotated[int, whole(1, 32)]  # they are averaged
    hidden: Annotated[int, whole(1, 2048)]
    dropout: Annotated[float, between(0, 0.95)]
    optimiser: Optimiser
    width: Annotated[int, whole(1, 512)] = 16
    mask_bands: Annotated[float, between(0, 60)] = 0.0

    def unused_keys(self, front_end: FrontEnd, trainer: TrainerSettings) -> Unused:
        if not has_frames(front_end):
            yield "width mask_bands", "only features=frames goes through convolutions"

    def fit(self, data: SliceDataModule, job: Job) -> CRNN:
        if not isinstance(data, SceneDataModule):
            raise UserError("This network is a detector. Add task=detect, or choose another model.")
        n_bands = data.material.bank.front_end.n_bands if has_frames(data.extractor.front_end) else None
        with job.stage("network"):
            network = CRNN(data.n_features, len(data.classes), n_bands, self.width, self.hidden, self.dropout)
            network.to(job.device)
            if not n_bands:
                network.scaler.reset(data.train.values, data.weights)
            CRNNModule(network, self).fit("network", data.whole(), job)
        return network


def has_frames(front_end: FrontEnd) -> bool:
    return front_end.kind == Frames.kind


class CRNNModule(Supervised):
    network: CRNN

    def __init__(self, network: CRNN, recipe: CRNNRecipe) -> None:
        super().__init__(network, recipe.optimiser)
        self.mask_bands = recipe.mask_bands

    def inputs(self, batch: Batch) -> list[Tensor]:
        if not (self.network.n_bands and self.mask_bands):
            return [batch.rows]
        frames = batch.rows.view(len(batch.rows), -1, self.network.n_bands)
        with torch.autocast(self.device.type, enabled=False):
            return [with_masked_bands(frames, self.mask_bands, keeps_levels=True).view_as(batch.rows)]
