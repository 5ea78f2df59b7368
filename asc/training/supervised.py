"""Trains a network by gradient descent."""

from dataclasses import dataclass
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from asc.errors import check_choice, check_range
from asc.training.datamodule import Batch, SliceDataModule
from asc.training.job import Job

HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


@dataclass(frozen=True)
class Optimiser:
    """`adamw` warms up over a tenth of the steps, then decays linearly to zero. `adam` and `sgd` keep their rate."""

    name: str
    rate: float
    epochs: int
    batch_size: int
    momentum: float = 0.9
    weight_decay: float = 0.0
    mixup: float = 0.0  # blend each example and its label with another's, in shares drawn from Beta(mixup, mixup)
    least_steps: int = 0  # small datasets get more epochs, until there are this many steps
    most_steps: int | None = None  # large ones get fewer, down to one, to stay near this many

    def __post_init__(self) -> None:
        check_choice("optimiser.name", self.name, ("adamw", "adam", "sgd"))
        check_range("optimiser.rate", self.rate, 1e-9, 100)
        check_range("optimiser.epochs", self.epochs, 1, 100_000, whole=True)
        check_range("optimiser.batch_size", self.batch_size, 1, 100_000, whole=True)
        check_range("optimiser.momentum", self.momentum, 0, 0.9999)
        check_range("optimiser.weight_decay", self.weight_decay, 0, 100)
        check_range("optimiser.mixup", self.mixup, 0, 100)
        check_range("optimiser.least_steps", self.least_steps, 0, 100_000, whole=True)
        if self.most_steps is not None:
            check_range("optimiser.most_steps", self.most_steps, 1, 10**9, whole=True)

    def epochs_of(self, batches: int) -> int:
        epochs = max(self.epochs, -(-self.least_steps // batches))
        return epochs if self.most_steps is None else min(epochs, max(1, round(self.most_steps / batches)))


def step_scores(log_probabilities: Tensor, labels: Tensor) -> dict[str, Tensor]:
    accuracy = (log_probabilities.argmax(1) == labels).float().mean()
    return {"loss": nn.functional.nll_loss(log_probabilities, labels), "accuracy": accuracy}


class Supervised(LightningModule):
    """Lowers the cross-entropy of `network(rows)`, which are log-probabilities. Override `scores` for another loss."""

    def __init__(self, network: nn.Module, optimiser: Optimiser) -> None:
        super().__init__()
        self.network, self.optimiser = network, optimiser
        self.in_bfloat16 = False

    def fit(self, name: str, data: SliceDataModule, job: Job, context: int = 0) -> None:
        settings = self.optimiser
        self.in_bfloat16 = HAS_BFLOAT16 and settings.name == "adamw" and "precision" not in job.trainer
        batched = data.batched(settings.batch_size, context)
        batches = len(batched.train_dataloader())
        epochs = settings.epochs_of(batches)
        if epochs != settings.epochs:
            job.cannot_obey("optimiser.epochs", f"the bounds on the steps, also given, make it {epochs}")
        if settings.most_steps is not None and epochs * batches > settings.most_steps:
            job.cannot_obey("optimiser.most_steps", "epochs are whole. For an exact number, give trainer.max_steps")
        if settings.batch_size > len(data.train):
            job.cannot_obey("optimiser.batch_size", f"there are only {len(data.train)} training slices")
        job.fit(name, self, batched, epochs)

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [batch.rows]

    def classify(self, *inputs: Tensor) -> Tensor:
        return self.network(*inputs)

    def scores(self, batch: Batch) -> dict[str, Tensor]:
        inputs, labels, mixup = self.inputs(batch), batch.labels, float(self.optimiser.mixup)
        if not mixup:
            return step_scores(self.classify(*inputs), labels)
        share = torch.distributions.Beta(mixup, mixup).sample((len(labels),)).to(inputs[0])
        share = share.minimum(1 - share)
        blends = [each.lerp(each.roll(1, 0), share.view(-1, *[1] * (each.ndim - 1))) for each in inputs]
        scores = self.classify(*blends)
        own, other = (scores.gather(1, each[:, None])[:, 0] for each in (labels, labels.roll(1)))
        return {**step_scores(scores, labels), "loss": -own.lerp(other, share).mean()}

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        asked = torch.is_autocast_enabled("cpu")  # by trainer.precision
        with torch.autocast("cpu", enabled=asked or self.in_bfloat16):
            return self.scores(batch)

    def configure_optimizers(self) -> Any:
        settings = self.optimiser
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        common: dict[str, Any] = {"lr": settings.rate, "weight_decay": settings.weight_decay}
        # In mixed precision Lightning refuses to clip the gradients of a fused optimiser.
        fused = self.trainer.precision == "32-true" or not self.trainer.gradient_clip_val
        if settings.name == "sgd":
            # If float16 overflows in the first step, the fused kernel leaves its momentum uninitialised.
            fused = fused and self.trainer.precision != "16-mixed"
            return torch.optim.SGD(parameters, momentum=settings.momentum, fused=fused, **common)
        if settings.name == "adam":
            return torch.optim.Adam(parameters, betas=(settings.momentum, 0.999), fused=fused, **common)
        adamw = torch.optim.AdamW(parameters, betas=(settings.momentum, 0.99), fused=fused, **common)
        total = self.trainer.estimated_stepping_batches
        ramp = torch.optim.lr_scheduler.LambdaLR(
            adamw, lambda done: min(10 * (done + 1), (total - done) / 0.9, total) / total
        )
        return [adamw], [{"scheduler": ramp, "interval": "step"}]
