"""Trains a network by gradient descent."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Self

import torch
from torch import Tensor, nn

from asc.data.recording import FEW_A_CLASS
from asc.nn.muon import Muon
from asc.settings import Count, Settings, between, one_of, optional, whole
from asc.tasks import CLASSIFY, Task
from asc.training.batches import Batch, ValidationBatch
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.trainer.schedules import Scheduler, made, scheduled
from asc.training.trainer.validation import ValidatedModule

HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


@dataclass(frozen=True)
class Optimiser(Settings):
    """How a network is trained: the `optimiser` keys.

    Args:
        name: `adamw` and `muon` warm up over a tenth of the steps, then decay linearly. `adam` and `sgd` do not.
        mixup: Blend each example and its label with another's, in shares drawn from Beta(mixup, mixup).
        least_steps: Small datasets get more epochs, until there are this many steps.
        most_steps: Large ones get fewer, down to one, to stay near this many.
        algorithm: Makes a torch optimiser from the parameters, in place of the named one.
        scheduler: Replaces the named one's schedule.

    Example:
        Optimiser("adamw", rate=0.001, epochs=10, batch_size=256)
    """

    key_prefix = "optimiser."

    name: Annotated[str, one_of("adamw", "muon", "adam", "sgd")]
    rate: Annotated[float, between(1e-9, 100)]
    epochs: Count
    batch_size: Count
    momentum: Annotated[float, between(0, 0.9999)] = 0.9
    weight_decay: Annotated[float, between(0, 100)] = 0.0
    mixup: Annotated[float, between(0, 100)] = 0.0
    least_steps: Annotated[int, whole(0, 100_000)] = 0
    most_steps: Annotated[int | None, optional(whole(1, 10**9))] = None
    algorithm: partial[torch.optim.Optimizer] | None = None
    scheduler: Scheduler | None = None

    @property
    def follows_a_paper(self) -> bool:
        """With a constant rate, in float32."""
        return self.name in ("adam", "sgd")

    def brief(self, given: Collection[str], steps: int, batch_size: int) -> Self:
        """With about this many steps, unless the user has set anything of the optimiser."""
        if any(key.startswith("optimiser") for key in given):
            return self
        return replace(self, least_steps=steps, most_steps=steps, batch_size=batch_size)

    def epochs_of(self, batches: int) -> int:
        epochs = max(self.epochs, -(-self.least_steps // batches))
        return epochs if self.most_steps is None else min(epochs, max(1, round(self.most_steps / batches)))


def step_scores(task: Task, scores: Tensor, labels: Tensor, smoothing: float = 0.0) -> dict[str, Tensor]:
    """What a `training_step` returns for a classifier's scores."""
    log_probabilities = task.activation(scores)
    loss = task.losses(log_probabilities, labels, smoothing).mean()
    return {"loss": loss, "accuracy": task.accuracy(log_probabilities, labels)}


class Supervised(ValidatedModule):
    """Lowers the task's loss of a network. Override `inputs` to augment, or `scores` for another loss.

    Args:
        network: Maps (batch, (2 * context + 1) * features) to (batch, classes) logits or log-probabilities.
        optimiser: A recipe that has a field of this name is given one.

    Example:
        with job.stage("network"):
            Supervised(network.to(job.device), optimiser).fit("network", data, job, context=2)
    """

    task: Task = CLASSIFY
    smoothing = 0.0  # of the labels

    def __init__(self, network: nn.Module, optimiser: Optimiser) -> None:
        super().__init__()
        self.network, self.optimiser = network, optimiser
        self.in_bfloat16 = False

    def fit(self, name: str, data: SliceDataModule, job: Job, context: int = 0) -> None:
        settings, self.task = self.optimiser, data.task
        # Laplace's rule: a few recordings, however well they are fitted, do not justify certainty.
        is_scarce = data.extractor.cleaning and data.split.per_class < FEW_A_CLASS
        self.smoothing = 1 / (data.split.per_class + 2) if is_scarce else 0.0
        self.in_bfloat16 = HAS_BFLOAT16 and not settings.follows_a_paper and job.trainer.precision is None
        batched = data.batched(settings.batch_size, context)
        batches = len(batched.train_dataloader())
        epochs = settings.epochs_of(batches)
        if epochs != settings.epochs:
            job.cannot_obey("optimiser.epochs", f"the bounds on the steps, also given, make it {epochs}")
        if settings.most_steps is not None and epochs * batches > settings.most_steps:
            job.cannot_obey("optimiser.most_steps", "epochs are whole. For an exact number, give trainer.max_steps")
        if settings.batch_size > data.epoch_size:
            job.cannot_obey("optimiser.batch_size", f"there are only {data.epoch_size} training slices")
        job.fit(name, self, batched, epochs)

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [batch.rows]

    def classify(self, *inputs: Tensor) -> Tensor:
        return self.network(*inputs)

    def scores(self, batch: Batch) -> dict[str, Tensor]:
        inputs, labels, mixup = self.inputs(batch), batch.labels, float(self.optimiser.mixup)
        if not mixup:
            return step_scores(self.task, self.classify(*inputs), labels, self.smoothing)
        share = torch.distributions.Beta(mixup, mixup).sample((len(labels),)).to(inputs[0])
        share = share.minimum(1 - share)
        blends = [each.lerp(each.roll(1, 0), share.view(-1, *[1] * (each.ndim - 1))) for each in inputs]
        scores = self.task.activation(self.classify(*blends))
        own, other = (self.task.losses(scores, each, self.smoothing) for each in (labels, labels.roll(1, 0)))
        return {"loss": own.lerp(other, share).mean(), "accuracy": self.task.accuracy(scores, labels)}

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        asked = torch.is_autocast_enabled("cpu")  # by trainer.precision
        with torch.autocast("cpu", enabled=asked or self.in_bfloat16):
            return self.scores(batch)

    @property
    def has_own_loss(self) -> bool:
        """The network's outputs need not be class scores then, so that loss is all that validation shows."""
        return type(self).scores is not Supervised.scores

    def validation_metrics(self, **options: Any) -> dict[str, Any]:
        return {} if self.has_own_loss else super().validation_metrics(**options)

    def validation_step(self, batch: ValidationBatch) -> None:
        if not self.has_own_loss:
            return super().validation_step(batch)
        with torch.random.fork_rng(devices=[]):
            for chunk in batch.chunks():
                self.metrics["loss"].update(self.scores(chunk)["loss"].cpu(), len(chunk.rows))

    def configure_optimizers(self) -> Any:
        default = None if self.optimiser.follows_a_paper else _warm_up_and_decay
        return scheduled(self._algorithm(), self.trainer, self.optimiser.scheduler, default)

    def _algorithm(self) -> torch.optim.Optimizer:
        settings = self.optimiser
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        if settings.algorithm:
            return made(settings.algorithm, parameters, lr=settings.rate)
        common: dict[str, Any] = {"lr": settings.rate, "weight_decay": settings.weight_decay}
        if settings.name == "muon":
            return Muon(parameters, self.in_bfloat16, betas=(settings.momentum, 0.99), foreach=True, **common)
        # In mixed precision Lightning refuses to clip the gradients of a fused optimiser.
        fused = self.trainer.precision == "32-true" or not self.trainer.gradient_clip_val
        if settings.name == "sgd":
            # If float16 overflows in the first step, the fused kernel leaves its momentum uninitialised.
            fused = fused and self.trainer.precision != "16-mixed"
            return torch.optim.SGD(parameters, momentum=settings.momentum, fused=fused, **common)
        if settings.name == "adam":
            return torch.optim.Adam(parameters, betas=(settings.momentum, 0.999), fused=fused, **common)
        return torch.optim.AdamW(parameters, betas=(settings.momentum, 0.99), fused=fused, **common)


def _warm_up_and_decay(done: int, total: float) -> float:
    return min(10 * (done + 1), (total - done) / 0.9, total) / total
