"""What `asc.load` returns."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from asc.errors import UserError, listing
from asc.files import typed_path
from asc.inference.detect.detection import Detected, detect_each
from asc.inference.embed.embedding import Embedding, column_names, embed_each
from asc.inference.explain.explanation import Explanation, explain
from asc.inference.model_files import model_files
from asc.inference.predict import Prediction, predict_each
from asc.inference.segment.settings import Segment, SegmentSettings
from asc.inference.segment.timeline import segment
from asc.inference.sources import AudioInput, Source, is_one, list_sources
from asc.inference.tag import Tags, tag_each
from asc.inference.thresholds import Thresholds
from asc.models.model import Model, fuse_models
from asc.models.saved import load_model
from asc.tasks.events import probability_of


class Predictor:
    """Applies a model to recordings: paths, arrays or tensors.

    Arrays and tensors need `sample_rate`, and are (samples,) or two-dimensional, with the shorter axis as the
    channels. A model trained on spectrograms takes bands x frames instead.

    Args:
        module: The torch module from waveforms to scores.

    Example:
        predictor = asc.load("outputs/my-run")
        predictor.predict("clip.wav").label
    """

    def __init__(self, module: Model) -> None:
        self.module, self.classes = module, module.classes

    @classmethod
    def load(cls, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> "Predictor":
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return cls(fuse_models([load_model(file) for file in model_files([typed_path(path) for path in listed])]))

    def predict(
        self,
        audio: AudioInput | Iterable[AudioInput],
        sample_rate: float | None = None,
        closed: bool = False,
        threshold: Thresholds = None,
    ) -> Any:
        """One recording's prediction, or a list of them for a folder or a list. One error names every bad file.

        The label may be `silence`, or from a finished model `unknown`. With `closed` it is always a class.
        A tagger gives `Tags` in place of a `Prediction`, and takes a `threshold` as `detect` does.
        """
        predictions = _all_good(self.predict_each(audio, sample_rate, closed=closed, threshold=threshold), audio)
        return predictions[0] if is_one(audio) else predictions

    def predict_each(
        self,
        audio: AudioInput | Iterable[AudioInput],
        sample_rate: float | None = None,
        blocks: bool = False,
        closed: bool = False,
        threshold: Thresholds = None,
    ) -> Iterator[Prediction | Tags | UserError]:
        """Predictions as they are made, with a bad file's error in its place.

        With `blocks` there is one for each of the voted blocks that the model was scored on.
        """
        block_seconds = self._block_seconds() if blocks else None
        if self.module.task.is_timed:
            raise UserError("This model is a detector: it finds timed events. Use asc detect, or in Python detect().")
        if not self.module.task.is_exclusive:
            if closed:
                raise UserError("A tagger may find no label, so it cannot be closed. Lower its threshold instead.")
            return tag_each(self.module, self.sources(audio, sample_rate), block_seconds, threshold)
        if threshold is not None:
            raise UserError("A threshold is for taggers and detectors, and this model picks one class. Leave it out.")
        return predict_each(self.module, self.sources(audio, sample_rate), block_seconds, closed)

    def detect(
        self, audio: AudioInput | Iterable[AudioInput], sample_rate: float | None = None, threshold: Thresholds = None
    ) -> Any:
        """A detector's events in one recording, by onset. For a folder or a list, a dict of those by each one's name.

        Args:
            threshold: The probability that an event must reach, or a dict of those for some classes.
                By default each class has its own, fitted in training.

        Example:
            for onset, offset, label, probability in asc.load("outputs/cnn-latest.pt").detect("night.wav"):
                print(onset, label)
        """
        found = _all_good(self.detect_each(audio, sample_rate, threshold), audio)
        return found[0].events if is_one(audio) else {each.name: each.events for each in found}

    def detect_each(
        self, audio: AudioInput | Iterable[AudioInput], sample_rate: float | None = None, threshold: Thresholds = None
    ) -> Iterator[Detected | UserError]:
        """Each recording's name, seconds and events as they are found, with a bad file's error in its place."""
        return detect_each(self.module, self.sources(audio, sample_rate), threshold)

    @property
    def thresholds(self) -> dict[str, float]:
        """A tagger's or a detector's, by class."""
        rules = zip(self.classes, self.module.rules, strict=False)
        return {name: float(probability_of(rule.threshold)) for name, rule in rules}

    def segment(self, audio: AudioInput, sample_rate: float | None = None, **settings: Any) -> list[Segment]:
        """Segments that cover the recording. The settings are the fields of `SegmentSettings`."""
        if not (task := self.module.task).is_exclusive:
            other = "asc detect" if task.is_timed else "asc predict, or train with task=detect"
            raise UserError(f"A timeline has one label at a time, and this model has task={task.name}. Use {other}.")
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
        return segment(self.module, self._one(audio, sample_rate), SegmentSettings(**plain))

    @cached_property
    def columns(self) -> list[str]:
        """The names of the features that `embed` gives. In a fusion each starts with its member's place and name."""
        return column_names(self.module)

    def embed(self, audio: AudioInput, sample_rate: float | None = None) -> Embedding:
        """Each slice's NMF activations or bottleneck features. A fusion's stand side by side."""
        _ = self.columns  # refuses models that have none
        windows = [window for own in embed_each(self.module, [self._one(audio, sample_rate)]) for window in own]
        return Embedding(*map(np.concatenate, zip(*windows, strict=True)))

    def explain(
        self, audio: AudioInput, sample_rate: float | None = None, label: str | None = None, at: float | None = None
    ) -> Explanation:
        """What each atom adds to the score of `label`, or of the predicted class.

        A detector explains one of its events: the likeliest, or that which sounds `at` this second.
        """
        return explain(self.module, self._one(audio, sample_rate), label, at)

    def sources(self, audio: AudioInput | Iterable[AudioInput], sample_rate: float | None = None) -> list[Source]:
        return list_sources(audio, sample_rate, self.module.members[0].extractor)

    def _one(self, audio: AudioInput, sample_rate: float | None) -> Source:
        if not is_one(audio):
            given = f"{audio} is a folder" if isinstance(audio, str | os.PathLike) else f"Got a {type(audio).__name__}"
            raise UserError(f"{given}. Give one recording at a time.")
        return self.sources(audio, sample_rate)[0]

    def _block_seconds(self) -> float:
        seconds, *others = {member.decision_seconds for member in self.module.members}
        if seconds is None or others:
            raise UserError(
                "Blocks need models that were all trained with the same data.decision_seconds. "
                "For a timeline from any model, use segment."
            )
        return seconds


def _all_good(results: Iterable[Any], audio: AudioInput | Iterable[AudioInput]) -> list[Any]:
    listed = list(results)
    if faults := [result for result in listed if isinstance(result, UserError)]:
        raise faults[0] if is_one(audio) else UserError(f"These recordings cannot be used:{listing(faults)}")
    return listed
