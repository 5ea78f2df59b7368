"""Recipes for the fully connected classifiers."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Annotated, Self

import torch
from torch import Tensor

from asc.errors import UserError
from asc.features.mapped import scattered_reads
from asc.features.slices import CHUNK_ROWS
from asc.models.networks import MergedNetwork, Network, VotingNetwork
from asc.settings import Flag, LayerSizes, between, whole
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.dictionary import DictionaryRecipe, ProjectsAtoms
from asc.training.job import Job
from asc.training.recipe import Recipe
from asc.training.supervised import Optimiser, Supervised

JOINT_MOMENTUM = 0.05


@dataclass(frozen=True)
class NetworkRecipe(Recipe):
    """`model=dnn_cqt` and `baseline`: a network on the slices."""

    hidden: LayerSizes
    dropout: Annotated[float, between(0, 0.95)]
    context: Annotated[int, whole(0, 100)]
    optimiser: Optimiser
    vote: Flag = False  # a clip goes to the class that most of its slices choose

    def fit(self, data: SliceDataModule, job: Job) -> Network:
        if self.vote and not data.task.is_exclusive:
            raise UserError("model.vote=true picks one class, so it is for task=classify. Leave it out.")
        kind = VotingNetwork if self.vote else Network
        with job.stage("network"):
            model = kind(data.n_features, len(data.classes), self.hidden, self.dropout, self.context).to(job.device)
            data.fit_scaler(model.scaler)
            Supervised(model, self.optimiser).fit("network", data, job, self.context)
        return model


@dataclass(frozen=True, kw_only=True)
class MergedRecipe(DictionaryRecipe):
    """`model=dnn_nmf` and `dnn_m`: a network on NMF activations, and on the slices if it has a `slice_branch`."""

    activation_branch: LayerSizes
    slice_branch: LayerSizes
    hidden: LayerSizes
    dropout: Annotated[float, between(0, 0.95)]
    joint: Flag  # learn the dictionary with the network, through the unrolled layer
    optimiser: Optimiser
    solver: str = field(default="unrolled", init=False)  # the only one for the paper's KL divergence

    def brief(self, given: Collection[str]) -> Self:
        return replace(super().brief(given), optimiser=self.optimiser.brief(given, steps=30, batch_size=128))

    def fit(self, data: SliceDataModule, job: Job) -> MergedNetwork:
        sizes = self.activation_branch, self.slice_branch, self.hidden
        model = MergedNetwork(
            data.n_features, len(data.classes), self.coding, *sizes, self.dropout, self.shrinkage(data)
        )
        model.to(job.device)
        self.fit_dictionary(model, data, job)
        with job.stage("coding"), torch.no_grad():
            activations = data.new_matrix(self.n_components)
            for rows, own in zip(data.train.values.split(CHUNK_ROWS), activations.split(CHUNK_ROWS), strict=True):
                own.copy_(model.embed(rows))
            model.normaliser.reset(activations, data.weights)
            data.fit_scaler(model.slice_normaliser)
        with job.stage("network"):
            if self.joint:
                JointNMFModule(model, self.optimiser).fit("network", data, job)
            else:
                FrozenNMFModule(model, self.optimiser, activations).fit("network", data, job)
        return model


class FrozenNMFModule(Supervised):
    """DNN-NMF and DNN-M. The dictionary is fixed, so each slice is encoded once."""

    def __init__(self, network: MergedNetwork, optimiser: Optimiser, activations: Tensor) -> None:
        super().__init__(network, optimiser)
        self.activations = activations

    def inputs(self, batch: Batch) -> list[Tensor]:
        with scattered_reads():
            return [batch.rows, self.activations.index_select(0, batch.positions)]


class JointNMFModule(Supervised, ProjectsAtoms):
    """The dictionary takes the network's steps."""

    network: MergedNetwork

    def __init__(self, network: MergedNetwork, optimiser: Optimiser) -> None:
        super().__init__(network, optimiser)
        network.nmf.requires_grad_(True)
        network.normaliser.momentum = JOINT_MOMENTUM

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [batch.rows, self.network.embed(batch.rows)]
