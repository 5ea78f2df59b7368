"""The recipe for an SVM on slices, which the bottleneck recipes end with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor

from asc.errors import UserError, check_range
from asc.features.front_end import FrontEnd
from asc.features.slices import CHUNK_ROWS
from asc.models.bottleneck import SVMClassifier
from asc.nn.normaliser import RunningNormaliser
from asc.nn.svm_solvers import fit_exact, fit_nystroem, fit_sharpness
from asc.settings import between, one_of, whole
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe, Unused
from asc.training.trainer.settings import TrainerSettings

MOST_KERNEL_VALUES = 1 << 30  # 4 GB
MOST_EXACT_FRAMES = 400_000
LEAST_ROWS_A_CLASS = 50  # tiny datasets are drawn several times over, so that no class is missed
CALIBRATION_ROWS = 8192
USUAL_SHARPNESS = 4.0  # the log-odds at the margin, where each class is judged alone


@dataclass(frozen=True, kw_only=True)
class SVMRecipe(Recipe):
    uses_gradient_descent = False

    svm: Annotated[str, one_of("nystroem", "exact")]
    cost: Annotated[float, between(1e-4, 1e4)]  # libsvm's C
    gamma: Annotated[float, between(1e-3, 1e3)]  # libsvm's, times the number of inputs
    frames: int
    landmarks: Annotated[int, whole(1, 8192)]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("model.frames", self.frames, 1, MOST_EXACT_FRAMES if self.svm == "exact" else 10**7, whole=True)
        if self.svm == "nystroem" and self.frames * self.landmarks > MOST_KERNEL_VALUES:
            raise UserError(
                f"model.frames={self.frames} with model.landmarks={self.landmarks} needs over 4 GB for the kernel. "
                f"Keep their product under {MOST_KERNEL_VALUES:,}."
            )

    def unused_keys(self, front_end: FrontEnd, trainer: TrainerSettings) -> Unused:
        if self.svm == "exact":
            yield "landmarks", "the exact SVM has no landmarks"

    def fit(self, data: SliceDataModule, job: Job) -> SVMClassifier:
        with job.stage("svm"):
            return self.fit_svm(data, job, data.train.rows)

    @torch.no_grad()
    def fit_svm(
        self,
        data: SliceDataModule,
        job: Job,
        inputs_at: Callable[[Tensor], Tensor],
        network: dict[str, Any] | None = None,
    ) -> SVMClassifier:
        """Fit on `inputs_at(positions)` of a weighted sample. The caller loads the weights of the `network`."""
        is_exclusive = data.task.is_exclusive
        if self.svm == "exact" and not is_exclusive:
            raise UserError(
                "model.svm=exact sets classes against each other, so it is for task=classify. Leave it out."
            )
        trained_classes = data.labels.unique() if is_exclusive else torch.arange(len(data.classes), device=job.device)
        least = LEAST_ROWS_A_CLASS * len(trained_classes)
        held = min(CALIBRATION_ROWS, len(data.train) // 10)
        count = max(least, min(self.frames, len(data.train) - held))
        if count != self.frames:
            why = f"{LEAST_ROWS_A_CLASS} for each class" if count > self.frames else "as the data has no more"
            job.cannot_obey("model.frames", f"the SVM takes {count} frames, {why}")
        if self.landmarks > count:
            job.cannot_obey("model.landmarks", f"there are only {count} frames to choose them from")
        # One draw for both, so that calibration sees frames that the SVM has not fitted.
        positions = data.draw(count + max(least, held))
        rows = torch.cat([inputs_at(chunk) for chunk in positions.split(CHUNK_ROWS)])
        labels = torch.searchsorted(trained_classes, data.labels[positions]) if is_exclusive else data.labels[positions]
        normaliser = RunningNormaliser(rows.shape[1]).to(rows.device)
        normaliser.reset(rows)
        rows = normaliser(rows)

        problem = rows[:count], labels[:count], self.cost, self.gamma / rows.shape[1]
        svm = fit_exact(*problem) if self.svm == "exact" else fit_nystroem(*problem, self.landmarks)
        model = SVMClassifier(len(data.classes), svm.arguments, self.svm == "exact", network).to(rows.device)
        model.normaliser, model.svm, model.trained_classes = normaliser, svm, trained_classes
        model.sharpness.fill_(fit_sharpness(svm(rows[count:]), labels[count:]) if is_exclusive else USUAL_SHARPNESS)
        return model
