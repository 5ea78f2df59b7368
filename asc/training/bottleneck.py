"""Recipes for the bottleneck paper's networks: as a classifier, and as feature extractors for an SVM."""

from dataclasses import asdict, dataclass
from typing import Any

from torch import Tensor, nn

from asc.errors import check_choice, check_range
from asc.features.conventional import FBankConventional
from asc.features.fbank import N_BANDS, FBank
from asc.models.bottleneck import FrameMLP, SVMClassifier, svm_inputs
from asc.nn.augment import Augmentation
from asc.nn.bottleneck import FrameNetwork
from asc.training.datamodule import Batch, SliceDataModule
from asc.training.job import Job
from asc.training.networks import check_layers
from asc.training.supervised import Optimiser, Supervised
from asc.training.svm import SVMRecipe

SCALING_ROWS = 8192
AUGMENTED = (FBank, FBankConventional)  # only their log bands can be augmented


class FrameClassifier(Supervised):
    """The DNN and CL-BN: lowers the cross-entropy of each frame's class."""

    network: FrameNetwork

    def __init__(self, network: FrameNetwork, optimiser: Optimiser, augmentation: Augmentation | None) -> None:
        super().__init__(network, optimiser)
        self.augmentation = augmentation

    def start(self, frames: Tensor, sample: Tensor) -> None:
        self.network.reset(frames, self.augmented(sample))

    def augmented(self, rows: Tensor) -> Tensor:
        windows = self.network.windows(rows)
        return (self.augmentation(windows) if self.augmentation else windows).flatten(1)

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [self.augmented(batch.rows)]

    def classify(self, *inputs: Tensor) -> Tensor:
        return self.network(*inputs).log_softmax(1)


class Autoencoder(FrameClassifier):
    """AE-BN: lowers the squared error of rebuilding the scaled input."""

    def start(self, frames: Tensor, sample: Tensor) -> None:
        super().start(frames, sample)
        self.network.layers[-1].bias = nn.Parameter(self.network.scaled(sample).mean(0))

    def scores(self, batch: Batch) -> dict[str, Tensor]:
        scaled = self.network.scaled(self.augmented(batch.rows))
        return {"loss": nn.functional.mse_loss(self.network.layers(scaled).float(), scaled)}


@dataclass(frozen=True, kw_only=True)
class FrameNetworkRecipe:
    hidden: list[int]
    context: int
    paper: bool  # sigmoids on 0-1 inputs; the next four settings are then unused
    centring: float
    level_db: float
    equaliser_db: float
    shift_bands: float
    optimiser: Optimiser

    def __post_init__(self) -> None:
        check_layers("model.hidden", self.hidden)
        check_range("model.context", self.context, 0, 100, whole=True)
        check_choice("model.paper", self.paper, (True, False))
        check_range("model.centring", self.centring, 0, 0.99)
        for key in ("level_db", "equaliser_db", "shift_bands"):
            check_range(f"model.{key}", getattr(self, key), 0, 40)

    def network_arguments(
        self, data: SliceDataModule, sizes: list[int], bottleneck: int | None = None
    ) -> dict[str, Any]:
        return {
            "n_features": _network_features(data),
            "context": self.context,
            "sizes": sizes,
            "bottleneck": bottleneck,
            "paper": self.paper,
            "centring": self.centring,
        }

    def augmentation(self, data: SliceDataModule) -> Augmentation | None:
        amounts = self.level_db, self.equaliser_db, self.shift_bands
        suits = isinstance(data.extractor.front_end, AUGMENTED)
        return Augmentation(*amounts) if suits and any(amounts) and not self.paper else None

    def fit_network(
        self, kind: type[FrameClassifier], arguments: dict[str, Any], data: SliceDataModule, job: Job
    ) -> FrameClassifier:
        """Train a network, or load it if any job has trained the same one."""

        def build() -> FrameClassifier:
            return kind(FrameNetwork(**arguments).to(job.device), self.optimiser, self.augmentation(data))

        def compute() -> dict[str, Tensor]:
            module = build()
            sample = data.train.rows(data.draw(min(len(data.train), SCALING_ROWS)), self.context)
            module.start(data.train.values, sample)
            module.fit("network", data, job, self.context)
            return module.network.state_dict()

        module = build()
        augmentation = module.augmentation and asdict(module.augmentation)
        settings = [kind.__name__, arguments, augmentation, asdict(self.optimiser), job.trainer]
        module.network.load_state_dict(job.shared("network", settings, compute))
        return module.eval()


@dataclass(frozen=True, kw_only=True)
class MLPRecipe(FrameNetworkRecipe):
    def fit(self, data: SliceDataModule, job: Job) -> FrameMLP:
        arguments = self.network_arguments(data, [*self.hidden, len(data.classes)])
        model = FrameMLP(arguments)
        model.network = self.fit_network(FrameClassifier, arguments, data, job).network
        return model


@dataclass(frozen=True, kw_only=True)
class BottleneckRecipe(FrameNetworkRecipe, SVMRecipe):
    """`hidden` layers, the bottleneck and the layers `after` it learn the `target`. Then an SVM learns the classes."""

    bottleneck: int
    after: list[int]
    target: str

    def __post_init__(self) -> None:
        FrameNetworkRecipe.__post_init__(self)
        SVMRecipe.__post_init__(self)
        check_range("model.bottleneck", self.bottleneck, 1, 4096, whole=True)
        check_layers("model.after", self.after)
        check_choice("model.target", self.target, ("classes", "input"))

    def fit(self, data: SliceDataModule, job: Job) -> SVMClassifier:
        supervised = self.target == "classes"
        n_outputs = len(data.classes) if supervised else (2 * self.context + 1) * _network_features(data)
        sizes = [*self.hidden, self.bottleneck, *self.after, n_outputs]
        arguments = self.network_arguments(data, sizes, bottleneck=len(self.hidden))
        module = self.fit_network(FrameClassifier if supervised else Autoencoder, arguments, data, job)

        def inputs_at(positions: Tensor) -> Tensor:
            return svm_inputs(module.network, data.train.rows(positions, self.context))

        with job.stage("svm"):
            model = self.fit_svm(data, job, inputs_at, arguments)
        model.network = module.network
        return model


def _network_features(data: SliceDataModule) -> int:
    return N_BANDS if isinstance(data.extractor.front_end, FBankConventional) else data.n_features
