"""NMF with logistic regression, and its task-driven forms TNMF and TNMF-AS (Algorithm 1 of Bisot et al.)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from asc.errors import check_choice, check_range
from asc.models.classifier import CHUNK_ROWS
from asc.models.nmf import NMFClassifier
from asc.nn.logistic import fit_logistic
from asc.nn.nmf_layer import project_atoms
from asc.training.datamodule import Batch, SliceDataModule
from asc.training.dictionary import DictionaryRecipe
from asc.training.job import Job
from asc.training.supervised import step_scores

PAPERS_LEAST_COMPONENTS = 256


@dataclass(frozen=True, kw_only=True)
class NMFRecipe(DictionaryRecipe):
    nu: float  # scikit-learn's C
    scaling: bool  # standardise the activations
    iterations: int  # of L-BFGS, in the classifier's first fit

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("model.nu", self.nu, 1e-9, 1e9)
        check_choice("model.scaling", self.scaling, (True, False))
        check_range("model.iterations", self.iterations, 1, 100_000, whole=True)

    def fit(self, data: SliceDataModule, job: Job) -> NMFClassifier:
        model = NMFClassifier(data.n_features, len(data.classes), self.coding).to(job.device)
        self.fit_dictionary(model, data, job)
        self.fit_labels(model, data, job)
        return model

    def fit_labels(self, model: NMFClassifier, data: SliceDataModule, job: Job) -> None:
        with job.stage("classifier"):
            job.fit("classifier", LogisticNMF(model, self, data), data.batched(CHUNK_ROWS), epochs=1)


@dataclass(frozen=True, kw_only=True)
class TNMFRecipe(NMFRecipe):
    later_iterations: int  # of L-BFGS, in each epoch after the first
    rate: float  # the paper's rho, for a gradient summed over the batch
    epochs: int
    batch_size: int
    scale_rate: bool = True  # by K / 256, in a dictionary smaller than the paper's

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("model.rate", self.rate, 0, 10)
        check_choice("model.scale_rate", self.scale_rate, (True, False))
        for key in ("later_iterations", "epochs", "batch_size"):
            check_range(f"model.{key}", getattr(self, key), 1, 100_000, whole=True)

    def fit_labels(self, model: NMFClassifier, data: SliceDataModule, job: Job) -> None:
        if self.batch_size > len(data.train):
            job.cannot_obey("model.batch_size", f"there are only {len(data.train)} training slices")
        with job.stage("tnmf"):
            job.fit("tnmf", TaskDrivenNMF(model, self, data), data.batched(self.batch_size), self.epochs)


class LogisticNMF(LightningModule):
    """Fits the classifier on the activations of all slices. The dictionary stays, and batches only measure the fit."""

    def __init__(self, model: NMFClassifier, recipe: NMFRecipe, data: SliceDataModule) -> None:
        super().__init__()
        self.model, self.recipe, self.data = model, recipe, data
        model.output.requires_grad_(False)
        self.automatic_optimization = False
        self.activations = data.train.values.new_zeros(len(data.train), recipe.n_components)

    def configure_optimizers(self) -> Any:
        return None

    def on_train_epoch_start(self) -> None:
        if self.current_epoch == 0:
            self.fit_classifier(self.recipe.iterations)

    @torch.no_grad()
    def fit_classifier(self, iterations: int) -> None:
        model, data = self.model, self.data
        for rows, held in zip(data.train.values.split(CHUNK_ROWS), self.activations.split(CHUNK_ROWS), strict=True):
            held.copy_(model.nmf(model.scaler(rows), guess=held))
        if self.recipe.scaling:
            model.normaliser.reset(self.activations, data.weights)
        fit_logistic(
            model.output, model.normaliser, self.activations, data.labels, data.weights, self.recipe.nu, iterations
        )

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        return step_scores(self.model.classify(self.activations[batch.positions]), batch.labels)


class TaskDrivenNMF(LogisticNMF):
    """Each epoch refits the classifier, then takes projected steps on the dictionary. With scaling it is TNMF-AS.

    The step is rate * min(1, t0 / t), with t0 a tenth of all steps. In a dictionary smaller than the paper's each atom
    serves more slices, and its rate would diverge, so there `scale_rate` scales the step by K / 256.
    """

    recipe: TNMFRecipe

    def __init__(self, model: NMFClassifier, recipe: TNMFRecipe, data: SliceDataModule) -> None:
        super().__init__(model, recipe, data)
        self.automatic_optimization = True

    def configure_optimizers(self) -> Any:
        scale = min(1, self.recipe.n_components / PAPERS_LEAST_COMPONENTS) if self.recipe.scale_rate else 1
        optimiser = ProjectedSGD(self.model.nmf.dictionary, self.recipe.rate * scale)
        tenth = self.trainer.estimated_stepping_batches / 10
        decay = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda done: min(1, tenth / (done + 1)))
        return [optimiser], [{"scheduler": decay, "interval": "step"}]

    def on_train_epoch_start(self) -> None:
        self.fit_classifier(self.recipe.later_iterations if self.current_epoch else self.recipe.iterations)
        self.model.normaliser.momentum = 1 / self.trainer.num_training_batches if self.recipe.scaling else 0

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        guess = self.activations.index_select(0, batch.positions)
        activations = self.model.nmf(self.model.scaler(batch.rows), guess)
        self.activations.index_copy_(0, batch.positions, activations.detach())
        self.rows_in_batch = len(guess)
        return step_scores(self.model.classify(activations), batch.labels)

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        """The curves show the mean loss, but the paper's rates are for its sum."""
        super().backward(loss * self.rows_in_batch, *args, **kwargs)


class ProjectedSGD(torch.optim.Optimizer):
    """A gradient step, then back onto the nonnegative unit atoms."""

    def __init__(self, dictionary: nn.Parameter, rate: float) -> None:
        super().__init__([dictionary], {"lr": rate})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        (group,) = self.param_groups
        (dictionary,) = group["params"]
        with torch.no_grad():
            dictionary.copy_(project_atoms(dictionary.add(dictionary.grad, alpha=-group["lr"]), dictionary))
        return loss
