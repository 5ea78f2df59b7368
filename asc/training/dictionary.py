"""The unsupervised dictionary that every NMF model starts from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from lightning import LightningModule
from torch import Tensor

from asc.errors import UserError
from asc.models.nmf import NMFEncoder
from asc.nn.factorise import factorise
from asc.nn.nmf_layer import check_coding, project_atoms
from asc.progress import Progress
from asc.settings import Count
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe

MOST_SLICES = 32_768
BRIEF_COMPONENTS = 64


@dataclass(frozen=True, kw_only=True)
class DictionaryRecipe(Recipe):
    n_components: int
    divergence: str
    l1: float
    l2: float
    steps: int
    nmf_rounds: Count
    solver: str

    def __post_init__(self) -> None:
        super().__post_init__()
        check_coding(**self.coding)

    @property
    def coding(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("n_components", "divergence", "solver", "l1", "l2", "steps")}

    def brief(self, given: Collection[str]) -> Self:
        return (
            self
            if "model.n_components" in given
            else replace(self, n_components=min(self.n_components, BRIEF_COMPONENTS))
        )

    def shrinkage(self, data: SliceDataModule) -> float:
        """With few slices for each atom, the variance of its activation is mostly chance. The papers ignore that."""
        return min(1.0, self.n_components / data.epoch_size) if data.extractor.cleaning else 0.0

    def fit_dictionary(self, model: NMFEncoder, data: SliceDataModule, job: Job) -> None:
        """Fit the model's band scaler, then its dictionary on a weighted sample of the slices."""
        if data.train.values.min() < 0:
            front_end = data.extractor.front_end
            spectra = "Use features=cqt or features=mel, with features.compression=sqrt."
            remedy = "Add features.nonnegative=true." if front_end.is_embedding else spectra
            raise UserError(f"NMF needs nonnegative features, and these '{front_end.kind}' ones are signed. {remedy}")
        data.fit_scaler(model.scaler, self.shrinkage(data) ** 2)  # only where slices are very few
        problem = (self.n_components, self.divergence, self.l1, self.l2)

        def compute() -> dict[str, Tensor]:
            sample = model.scaler(data.train.rows(data.draw(min(len(data.train), MOST_SLICES))))
            rounds = factorise(sample, *problem)
            with Progress(f"{job.prefix}nmf", self.nmf_rounds, "round") as bar:
                for _ in range(self.nmf_rounds):
                    dictionary, _ = next(rounds)
                    bar.update()
            return {"dictionary": dictionary}

        model.nmf.load_state_dict(job.shared("nmf", [problem, self.nmf_rounds], compute))


class ProjectsAtoms(LightningModule):
    """Follows each step of the optimiser by the projection onto nonnegative unit atoms."""

    network: Any  # an NMFEncoder

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        dictionary = self.network.nmf.dictionary.data
        before = dictionary.clone()
        super().optimizer_step(*args, **kwargs)
        dictionary.copy_(project_atoms(dictionary, before))
