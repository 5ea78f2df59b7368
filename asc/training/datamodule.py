"""Serves the slices of a split, whole batches at a time."""

from copy import copy
from functools import cached_property
from pathlib import Path
from statistics import median_low

import torch
from lightning import LightningDataModule
from torch import Tensor

from asc.data.recording import Recording, Split
from asc.features.extractor import CPU, Extractor
from asc.features.mapped import mapped_zeros
from asc.features.slices import Slices
from asc.files import digest
from asc.nn.normaliser import RunningNormaliser
from asc.store.features import FeatureStore
from asc.tasks import CLASSIFY, Task
from asc.training.batches import Batches, ValidationBatches
from asc.training.narrowband import narrow_copies

STEADY = 0.03  # a feature whose deviation is under this share of its mean says nothing


class SliceDataModule(LightningDataModule):
    """CQT, FBank or any other front end's slices, from the feature store. `setup` fills the attributes below.

    Args:
        split: The recordings to train, validate and test on.
        classes: Their order gives the class numbers.
        extractor: The front end.
        cache_dir: Holds the store.
        device: Where the slices, labels and weights stay. On the CPU, large slices are memory-mapped.
        task: Gives the labels and the weights.
        decision_seconds: Score blocks of this length, instead of whole recordings.
        narrowband: Also train on copies with a narrower band. The extractor must clean its audio.

    Example:
        data = SliceDataModule(dataset.split(1), dataset.classes, Extractor(CQT()), Path("cache"))
        Trainer(max_epochs=10).fit(module, datamodule=data.batched(256, context=2))
    """

    train: Slices
    test: Slices
    validation: Slices
    labels: Tensor  # (training slices,) the task's targets
    weights: Tensor  # (training slices,) with a mean of 1
    trained: list[Recording]  # the recordings of `train`, after those of its narrowband copies
    contents: list[str]  # the digests of the training files, then of the test files
    n_copied: int = 0  # the first training slices are narrowband copies of the others
    validation_digest: str
    trained_on: frozenset[str]  # the digests of the training files' bytes and of their samples

    def __init__(
        self,
        split: Split,
        classes: list[str],
        extractor: Extractor,
        cache_dir: Path,
        device: torch.device = CPU,
        task: Task = CLASSIFY,
        decision_seconds: float | None = None,
        narrowband: bool = False,
    ) -> None:
        super().__init__()
        task.check_learnable(split.train)
        self.split, self.classes, self.extractor, self.cache_dir = split, classes, extractor, cache_dir
        self.device, self.task, self.batch_size, self.context = device, task, 256, 0
        self.decision_seconds, self.narrowband = decision_seconds, narrowband

    def setup(self, stage: str = "fit") -> None:
        if hasattr(self, "train"):
            return
        recordings, n_train = [*self.split.train, *self.split.test], len(self.split.train)
        held_out = self.split.held_out
        store = FeatureStore(self.extractor, self.cache_dir, self.device)
        copies = list(narrow_copies(store, self.split)) if self.narrowband else []
        slices, origins = store.load([*recordings, *held_out], self.split.aside, [request for request, _ in copies])
        self.contents = [origin.content for origin in origins[: len(recordings)]]
        validated = origins[len(recordings) :] if held_out else origins[n_train:]
        self.validation_digest = digest(
            [
                (each.id, each.truth, origin.content)
                for each, origin in zip(self.split.validation, validated, strict=False)
            ]
        )
        seen = origins[:n_train] + origins[len(recordings) :]  # callbacks choose the model by the held-out ones
        self.trained_on = frozenset(each for origin in seen for each in (origin.content, *origin.sounds))
        self.trained = trained = [*(each for request, _ in copies for each in request.recordings), *self.split.train]
        shares = [share for request, share in copies for _ in request.recordings] + [1.0] * n_train
        tested = len(trained) + len(self.split.test)
        self.train, self.test = slices.between(0, len(trained)), slices.between(len(trained), tested)
        self.validation = slices.between(tested, len(slices.layouts)) if held_out else self.test
        self.n_copied = int(self.train.counts[: len(trained) - n_train].sum())
        self._weigh(self.task.targets(trained, self.classes), torch.tensor(shares))

    def _weigh(self, targets: Tensor, shares: Tensor) -> None:
        counts, audible = self.train.counts, self.train.audible
        heard = audible.cumsum(0)[counts.cumsum(0) - 1].diff(prepend=counts.new_zeros(1))
        weights = (self.task.weights(targets, heard) * shares).repeat_interleave(counts) * audible
        self.labels = targets.repeat_interleave(counts, dim=0).to(self.device)
        self.weights = (weights if audible.all() and (shares == 1).all() else weights / weights.mean()).to(self.device)

    @property
    def epoch_size(self) -> int:
        """Narrowband copies take a share of each epoch, and do not lengthen it."""
        return len(self.train) - self.n_copied

    @property
    def has_stereo(self) -> bool:
        """Whether any recording gave two examples."""
        return any(layout[0].channels > 1 for side in (self.train, self.test) for layout in side.layouts)

    @property
    def clip_seconds(self) -> float:
        """The median length of the training recordings."""
        return median_low(sum(each.seconds for each in own) for own in self.train.layouts[-len(self.split.train) :])

    @property
    def usual_peak(self) -> float:
        """The median power of their loudest moments."""
        return median_low(max(each.sound.peak for each in own) for own in self.train.layouts[-len(self.split.train) :])

    @property
    def n_features(self) -> int:
        return self.train.values.shape[1]

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """Digests of the training and of the test recordings: names, labels and bytes."""
        facts = [
            (recording.id, recording.truth, recording.group, content)
            for recording, content in zip([*self.split.train, *self.split.test], self.contents, strict=True)
        ]
        return digest(facts[: len(self.split.train)]), digest(facts[len(self.split.train) :])

    def fit_scaler(self, scaler: RunningNormaliser, shrinkage: float = 0.0) -> None:
        """To the training slices. In cleaned audio an empty band holds the same faint noise in every clip."""
        scaler.reset(self.train.values, self.weights)
        if self.extractor.cleaning:
            scaler.variance += shrinkage * scaler.variance.mean()
            scaler.mute_steady(STEADY)

    def new_matrix(self, n_columns: int) -> Tensor:
        """Zeros, with a row for each training slice. Like the slices, it may be larger than memory."""
        return mapped_zeros(len(self.train), n_columns, self.cache_dir).to(self.train.values)

    def batched(self, batch_size: int, context: int = 0) -> "SliceDataModule":
        """The same slices, served in batches of another size and with neighbours."""
        view = copy(self)
        view.batch_size, view.context = batch_size, context
        return view

    def draw(self, count: int) -> Tensor:
        """`count` positions in random order, each as often as its weight says. Equal weights repeat none."""
        # With many slices these vectors are most of a job's memory, so they are small, and changed in place.
        order = torch.randperm(len(self.train), dtype=torch.int32)
        edges = self.weights.cpu().index_select(0, order).double().cumsum_(0)
        points = torch.arange(count, dtype=torch.float64).add_(0.5).mul_(edges[-1] / count)
        drawn = order.index_select(0, torch.searchsorted(edges, points, out_int32=True))
        del edges, points
        return drawn.index_select(0, torch.randperm(count, dtype=torch.int32)).to(self.device, torch.int64)

    def train_dataloader(self) -> Batches:
        return Batches(self)

    def val_dataloader(self) -> ValidationBatches:
        return ValidationBatches(self)

    @property
    def rank_and_size(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
