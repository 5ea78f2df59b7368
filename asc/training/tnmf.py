"""NMF with logistic regression, and its task-driven forms TNMF and TNMF-AS (Algorithm 1 of Bisot et al.)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import torch
from torch import Tensor

from asc.features.front_end import FrontEnd
from asc.features.mapped import scattered_reads
from asc.features.slices import CHUNK_ROWS
from asc.models.nmf import NMFClassifier
from asc.nn.logistic import fit_logistic
from asc.settings import Count, Flag, between
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.dictionary import DictionaryRecipe, ProjectsAtoms
from asc.training.job import Job
from asc.training.recipe import Unused
from asc.training.supervised import step_scores
from asc.training.trainer.schedules import Scheduler, made, scheduled
from asc.training.trainer.settings import TrainerSettings
from asc.training.trainer.validation import ValidatedModule

PAPERS_LEAST_COMPONENTS = 256


@dataclass(frozen=True, kw_only=True)
class NMFRecipe(DictionaryRecipe):
    """`model=nmf`: an unsupervised dictionary, and logistic regression on its activations."""

    uses_gradient_descent = False

    nu: Annotated[float, between(1e-9, 1e9)]  # scikit-learn's C
    scaling: Flag  # standardise the activations
    iterations: Count  # of L-BFGS, in the classifier's first fit

    def unused_keys(self, front_end: FrontEnd, trainer: TrainerSettings) -> Unused:
        if self.solver == "exact":
            yield "steps", "the exact solver runs until it has converged"

    def fit(self, data: SliceDataModule, job: Job) -> NMFClassifier:
        model = NMFClassifier(data.n_features, len(data.classes), self.coding, self.shrinkage(data) * self.scaling).to(
            job.device
        )
        self.fit_dictionary(model, data, job)
        self.fit_labels(model, data, job)
        return model

    def fit_labels(self, model: NMFClassifier, data: SliceDataModule, job: Job) -> None:
        with job.stage("classifier"):
            job.fit("classifier", LogisticNMFModule(model, self, data), data.batched(CHUNK_ROWS), epochs=1)


@dataclass(frozen=True, kw_only=True)
class TNMFRecipe(NMFRecipe):
    """`model=tnmf` and `tnmf_as`: the dictionary then learns from the labels too."""

    uses_gradient_descent = True

    later_iterations: Count  # of L-BFGS, in each epoch after the first
    rate: Annotated[float, between(0, 10)]  # the paper's rho, for a gradient summed over the batch
    epochs: Count
    batch_size: Count
    scale_rate: Flag = True  # by K / 256, in a dictionary smaller than the paper's
    algorithm: partial[torch.optim.Optimizer] | None = None  # for the dictionary, in place of SGD
    scheduler: Scheduler | None = None

    def unused_keys(self, front_end: FrontEnd, trainer: TrainerSettings) -> Unused:
        yield from super().unused_keys(front_end, trainer)
        if (trainer.max_epochs or self.epochs) == 1 and not trainer.ends_by_steps:
            yield "later_iterations", "there is only one epoch"

    def fit_labels(self, model: NMFClassifier, data: SliceDataModule, job: Job) -> None:
        if self.batch_size > data.epoch_size:
            job.cannot_obey("model.batch_size", f"there are only {data.epoch_size} training slices")
        with job.stage("tnmf"):
            job.fit("tnmf", TNMFModule(model, self, data), data.batched(self.batch_size), self.epochs)


class LogisticNMFModule(ValidatedModule):
    """Fits the classifier on the activations of all slices. The dictionary stays, and batches only measure the fit."""

    network: NMFClassifier

    def __init__(self, model: NMFClassifier, recipe: NMFRecipe, data: SliceDataModule) -> None:
        super().__init__()
        self.network, self.recipe, self.data = model, recipe, data
        model.requires_grad_(False)
        self.automatic_optimization = False
        self.activations = data.new_matrix(recipe.n_components)

    def configure_optimizers(self) -> Any:
        return None

    def on_train_epoch_start(self) -> None:
        if self.current_epoch == 0:
            self.fit_classifier(self.recipe.iterations)

    @torch.no_grad()
    def fit_classifier(self, iterations: int) -> None:
        model, data = self.network, self.data
        for rows, held in zip(data.train.values.split(CHUNK_ROWS), self.activations.split(CHUNK_ROWS), strict=True):
            held.copy_(model.nmf(model.scaler(rows), guess=held))
        if self.recipe.scaling:
            model.normaliser.reset(self.activations, data.weights)
        fit_logistic(
            model.output, model.normaliser, self.activations, data.labels, data.weights, self.recipe.nu, iterations
        )

    def scores(self, batch: Batch, activations: Tensor) -> dict[str, Tensor]:
        return step_scores(self.data.task, self.network.classify(batch.rows, activations), batch.labels)

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        return self.scores(batch, self.activations[batch.positions])


class TNMFModule(LogisticNMFModule, ProjectsAtoms):
    """Each epoch refits the classifier, then takes projected steps on the dictionary. With scaling it is TNMF-AS.

    The step is rate * min(1, t0 / t), with t0 a tenth of all steps. In a dictionary smaller than the paper's each atom
    serves more slices, and its rate would diverge, so there `scale_rate` scales the step by K / 256.
    """

    recipe: TNMFRecipe

    def __init__(self, model: NMFClassifier, recipe: TNMFRecipe, data: SliceDataModule) -> None:
        super().__init__(model, recipe, data)
        model.nmf.requires_grad_(True)
        self.automatic_optimization = True

    def configure_optimizers(self) -> Any:
        scale = min(1, self.recipe.n_components / PAPERS_LEAST_COMPONENTS) if self.recipe.scale_rate else 1
        algorithm = self.recipe.algorithm or partial(torch.optim.SGD)
        optimiser = made(algorithm, [self.network.nmf.dictionary], lr=self.recipe.rate * scale)
        return scheduled(
            optimiser, self.trainer, self.recipe.scheduler, lambda done, total: min(1, total / 10 / (done + 1))
        )

    def on_train_epoch_start(self) -> None:
        if self.global_rank == 0:
            self.fit_classifier(self.recipe.later_iterations if self.current_epoch else self.recipe.iterations)
        if self.trainer.world_size > 1:
            for fitted in (*self.network.output.parameters(), *self.network.normaliser.buffers()):
                torch.distributed.broadcast(fitted.data, 0)
        self.network.normaliser.momentum = 1 / self.trainer.num_training_batches if self.recipe.scaling else 0

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        with scattered_reads():
            guess = self.activations.index_select(0, batch.positions) if self.keeps_guesses else None
        activations = self.network.nmf(self.network.scaler(batch.rows), guess)
        if self.keeps_guesses:
            self.activations.index_copy_(0, batch.positions, activations.detach())
        self.rows_in_batch = len(activations) * self.trainer.world_size  # DDP averages over the ranks
        return self.scores(batch, activations)

    @property
    def keeps_guesses(self) -> bool:
        """The exact solver starts from each slice's last activations, and its rounding depends on them."""
        return self.recipe.solver == "exact" and self.global_rank == 0

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.keeps_guesses:
            checkpoint["activations"] = self.activations

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.keeps_guesses:
            self.activations.copy_(checkpoint["activations"])

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        """The curves show the mean loss, but the paper's rates are for its sum."""
        super().backward(loss * self.rows_in_batch, *args, **kwargs)
