"""Recipes for the bottleneck paper's networks: as a classifier, and as feature extractors for an SVM."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from torch import Tensor, nn

from asc.features.front_end import FrontEnd
from asc.models.bottleneck import FrameMLP, SVMClassifier, svm_features
from asc.nn.augment import Augmentation
from asc.nn.bottleneck import FrameNetwork
from asc.settings import Flag, LayerSizes, between, one_of, whole
from asc.training.batches import Batch
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe, Unused
from asc.training.supervised import Optimiser, Supervised
from asc.training.svm import SVMRecipe
from asc.training.trainer.settings import TrainerSettings

SCALING_ROWS = 8192
FEW_FRAMES, STEPS_ON_FEW_FRAMES = 200, 100  # the frames are of each class
AUGMENTATION_KEYS = "level_db equaliser_db shift_bands"


class FrameModule(Supervised):
    """The DNN and CL-BN: lowers the cross-entropy of each frame's class."""

    network: FrameNetwork

    def __init__(self, network: FrameNetwork, optimiser: Optimiser, augmentation: Augmentation | None) -> None:
        super().__init__(network, optimiser)
        self.augmentation = augmentation

    def start(self, frames: Tensor, sample: Tensor) -> None:
        self.network.reset(frames, self.augmented(sample))

    def augmented(self, rows: Tensor) -> Tensor:
        windows = self.network.windows(rows)
        return (self.augmentation(windows) if self.augmentation and self.training else windows).flatten(1)

    def inputs(self, batch: Batch) -> list[Tensor]:
        return [self.augmented(batch.rows)]


class AutoencoderModule(FrameModule):
    """AE-BN: lowers the squared error of rebuilding the scaled input."""

    def start(self, frames: Tensor, sample: Tensor) -> None:
        super().start(frames, sample)
        self.network.layers[-1].bias = nn.Parameter(self.network.scaled(sample).mean(0))

    def scores(self, batch: Batch) -> dict[str, Tensor]:
        scaled = self.network.scaled(self.augmented(batch.rows))
        return {"loss": nn.functional.mse_loss(self.network.layers(scaled).float(), scaled)}


@dataclass(frozen=True, kw_only=True)
class FrameNetworkRecipe(Recipe):
    uses_gradient_descent = True

    hidden: LayerSizes
    context: Annotated[int, whole(0, 100)]
    paper: Flag  # sigmoids on 0-1 inputs; the next four settings are then unused
    centring: Annotated[float, between(0, 0.99)]
    level_db: Annotated[float, between(0, 40)]
    equaliser_db: Annotated[float, between(0, 40)]
    shift_bands: Annotated[float, between(0, 40)]
    optimiser: Optimiser

    def unused_keys(self, front_end: FrontEnd, trainer: TrainerSettings) -> Unused:
        yield from super().unused_keys(front_end, trainer)
        if not front_end.log_bands:
            yield AUGMENTATION_KEYS, "only features=fbank and fbank_conventional are augmented"
        if not self.context:
            yield "centring", "with model.context=0 a window is one frame"
        if self.paper:
            yield f"centring {AUGMENTATION_KEYS}", "model.paper=true has no centring or augmentation"

    def suited_to(self, data: SliceDataModule, job: Job) -> Self:
        """On a few frames a network soon learns their noise, above all once centring has taken their spectrum."""
        if data.extractor.front_end.is_embedding and self.context and "model.context" not in job.given:
            return replace(self, context=0).suited_to(data, job)  # a wide slice that has heard its neighbours
        if not data.extractor.cleaning or data.epoch_size >= FEW_FRAMES * len(data.classes):
            return self
        steps = self.optimiser.least_steps
        steps = steps if "optimiser.least_steps" in job.given else min(steps, STEPS_ON_FEW_FRAMES)
        centring = self.centring if "model.centring" in job.given else 0.0
        return replace(self, centring=centring, optimiser=replace(self.optimiser, least_steps=steps))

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
        return (
            Augmentation(*amounts) if data.extractor.front_end.log_bands and any(amounts) and not self.paper else None
        )

    def fit_network(
        self, kind: type[FrameModule], arguments: dict[str, Any], data: SliceDataModule, job: Job
    ) -> FrameModule:
        """Train a network, or load it if any job has trained the same one."""

        def build() -> FrameModule:
            return kind(FrameNetwork(**arguments).to(job.device), self.optimiser, self.augmentation(data))

        def compute() -> dict[str, Tensor]:
            module = build()
            sample = data.train.rows(data.draw(min(len(data.train), SCALING_ROWS)), self.context)
            module.start(data.train.values, sample)
            module.fit("network", data, job, self.context)
            return module.network.state_dict()

        module = build()
        settings = repr([kind, arguments, module.augmentation, self.optimiser, job.trainer])
        module.network.load_state_dict(job.shared("network", settings, compute))
        return module.eval()


@dataclass(frozen=True, kw_only=True)
class MLPRecipe(FrameNetworkRecipe):
    def fit(self, data: SliceDataModule, job: Job) -> FrameMLP:
        recipe = self.suited_to(data, job)
        arguments = recipe.network_arguments(data, [*self.hidden, len(data.classes)])
        model = FrameMLP(arguments)
        model.network = recipe.fit_network(FrameModule, arguments, data, job).network
        return model


@dataclass(frozen=True, kw_only=True)
class BottleneckRecipe(FrameNetworkRecipe, SVMRecipe):
    """`hidden` layers, the bottleneck and the layers `after` it learn the `target`. Then an SVM learns the classes."""

    bottleneck: Annotated[int, whole(1, 4096)]
    after: LayerSizes
    target: Annotated[str, one_of("classes", "input")]

    def fit(self, data: SliceDataModule, job: Job) -> SVMClassifier:
        supervised = self.target == "classes"
        recipe = self.suited_to(data, job)
        n_outputs = len(data.classes) if supervised else (2 * recipe.context + 1) * _network_features(data)
        sizes = [*self.hidden, self.bottleneck, *self.after, n_outputs]
        arguments = recipe.network_arguments(data, sizes, bottleneck=len(self.hidden))
        module = recipe.fit_network(FrameModule if supervised else AutoencoderModule, arguments, data, job)

        def inputs_at(positions: Tensor) -> Tensor:
            return svm_features(module.network, data.train.rows(positions, recipe.context))

        with job.stage("svm"):
            model = self.fit_svm(data, job, inputs_at, arguments)
        model.network = module.network
        return model


def _network_features(data: SliceDataModule) -> int:
    """A spectrogram brings its own number of bands."""
    return data.n_features if data.extractor.frame_seconds else data.extractor.front_end.log_bands or data.n_features
