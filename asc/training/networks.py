"""Recipes for the fully connected classifiers."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from asc.errors import UserError, check_choice, check_range
from asc.models.classifier import map_slices
from asc.models.networks import MergedNetwork, Network, VotingNetwork
from asc.nn.nmf_layer import project_atoms
from asc.training.datamodule import Batch, SliceDataModule
from asc.training.dictionary import DictionaryRecipe
from asc.training.job import Job
from asc.training.supervised import Optimiser, Supervised

JOINT_MOMENTUM = 0.05


def check_layers(name: str, sizes: object) -> None:
    if not isinstance(sizes, list):
        raise UserError(f"{name}={sizes} is not valid. Give a list of layer sizes, such as {name}=[512,512].")
    for size in sizes:
        check_range(name, size, 1, 16_384, whole=True)


@dataclass(frozen=True)
class NetworkRecipe:
    hidden: list[int]
    dropout: float
    context: int
    optimiser: Optimiser
    vote: bool = False  # a clip goes to the class that most of its slices choose

    def __post_init__(self) -> None:
        check_layers("model.hidden", self.hidden)
        check_range("model.dropout", self.dropout, 0, 0.95)
        check_range("model.context", self.context, 0, 100, whole=True)
        check_choice("model.vote", self.vote, (True, False))

    def fit(self, data: SliceDataModule, job: Job) -> Network:
        kind = VotingNetwork if self.vote else Network
        with job.stage("network"):
            model = kind(data.n_features, len(data.classes), self.hidden, self.dropout, self.context).to(job.device)
            model.scaler.reset(data.train.values, data.weights)
            Supervised(model, self.optimiser).fit("network", data, job, self.context)
        return model


@dataclass(frozen=True, kw_only=True)
class MergedRecipe(DictionaryRecipe):
    activation_branch: list[int]
    slice_branch: list[int]
    hidden: list[int]
    dropout: float
    joint: bool  # learn the dictionary with the network, through the unrolled layer
    optimiser: Optimiser
    solver: str = field(default="unrolled", init=False)  # the only one for the paper's KL divergence

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("activation_branch", "slice_branch", "hidden"):
            check_layers(f"model.{key}", getattr(self, key))
        check_range("model.dropout", self.dropout, 0, 0.95)
        check_choice("model.joint", self.joint, (True, False))

    def fit(self, data: SliceDataModule, job: Job) -> MergedNetwork:
        sizes = self.activation_branch, self.slice_branch, self.hidden
        model = MergedNetwork(data.n_features, len(data.classes), self.coding, *sizes, self.dropout).to(job.device)
        self.fit_dictionary(model, data, job)
        with job.stage("coding"):
            activations = map_slices(model.embed, data.train)
            model.normaliser.reset(activations, data.weights)
            model.slice_normaliser.reset(data.train.values, data.weights)
        with job.stage("network"):
            module = Joint(model, self.optimiser) if self.joint else OnActivations(model, self.optimiser, activations)
            module.fit("network", data, job)
        return model


class Merged(Supervised):
    network: MergedNetwork

    def classify(self, *inputs: Tensor) -> Tensor:
        return self.network.classify(*inputs)


class OnActivations(Merged):
    """DNN-NMF and DNN-M. The dictionary is fixed, so each slice is coded once."""

    def __init__(self, network: MergedNetwork, optimiser: Optimiser, activations: Tensor) -> None:
        super().__init__(network, optimiser)
        self.activations = activations

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [batch.rows, self.activations.index_select(0, batch.positions)]


class Joint(Merged):
    """The dictionary takes the network's steps, each followed by the projection onto nonnegative unit atoms."""

    def __init__(self, network: MergedNetwork, optimiser: Optimiser) -> None:
        super().__init__(network, optimiser)
        network.nmf.requires_grad_(True)
        network.normaliser.momentum = JOINT_MOMENTUM

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [batch.rows, self.network.embed(batch.rows)]

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        dictionary = self.network.nmf.dictionary.data
        before = dictionary.clone()
        super().optimizer_step(*args, **kwargs)
        dictionary.copy_(project_atoms(dictionary, before))
