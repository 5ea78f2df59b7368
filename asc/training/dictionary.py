"""The unsupervised dictionary that every NMF model starts from."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Any

from torch import Tensor
from tqdm import tqdm

from asc.errors import UserError, check_range
from asc.memory import check_memory
from asc.models.nmf import Coder
from asc.nn.factorise import factorise
from asc.nn.nmf_layer import check_coding
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job

MOST_SLICES = 32_768


@dataclass(frozen=True, kw_only=True)
class DictionaryRecipe:
    n_components: int
    divergence: str
    l1: float
    l2: float
    steps: int
    nmf_rounds: int
    solver: str

    def __post_init__(self) -> None:
        check_coding(**self.coding)
        check_range("model.nmf_rounds", self.nmf_rounds, 1, 100_000, whole=True)

    @property
    def coding(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("n_components", "divergence", "solver", "l1", "l2", "steps")}

    def fit_dictionary(self, model: Coder, data: SliceDataModule, job: Job) -> None:
        """Fit the model's band scaler, then its dictionary on a weighted sample of the slices."""
        if data.train.values.min() < 0:
            raise UserError(
                f"NMF needs nonnegative features, and these '{data.extractor.front_end.kind}' ones are signed. "
                "Use features=cqt or features=mel, with features.compression=sqrt."
            )
        what = f"The activations of {len(data.train):,} slices, with the slices,"
        check_memory(4 * len(data.train) * (self.n_components + data.n_features), what, "Lower model.n_components.")
        model.scaler.reset(data.train.values, data.weights)
        problem = (self.n_components, self.divergence, self.l1, self.l2)

        def compute() -> dict[str, Tensor]:
            sample = model.scaler(data.train.rows(data.draw(min(len(data.train), MOST_SLICES))))
            rounds = islice(factorise(sample, *problem), self.nmf_rounds)
            shown = tqdm(rounds, "nmf", self.nmf_rounds, leave=False, unit="round", disable=None)
            dictionary, _ = deque(shown, maxlen=1).pop()
            return {"dictionary": dictionary}

        model.nmf.load_state_dict(job.shared("nmf", [problem, self.nmf_rounds], compute))
