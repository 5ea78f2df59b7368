"""What `asc.load` returns."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from asc.errors import UserError, listing
from asc.files import typed_path
from asc.inference.embed.embedding import Embedding, column_names, embed_each
from asc.inference.explain.explanation import Explanation, explain
from asc.inference.model_files import model_files
from asc.inference.predict import Prediction, predict_each
from asc.inference.segment.settings import Segment, SegmentSettings
from asc.inference.segment.timeline import segment
from asc.inference.sources import AudioInput, Source, is_one, list_sources
from asc.models.model import Model, fuse_models
from asc.models.saved import load_model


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
        self, audio: AudioInput | Iterable[AudioInput], sample_rate: float | None = None, closed: bool = False
    ) -> Prediction | list[Prediction]:
        """One recording's prediction, or a list of them for a folder or a list. One error names every bad file.

        The label may be `silence`, or from a finished model `unknown`. With `closed` it is always a class.
        """
        results = list(self.predict_each(audio, sample_rate, closed=closed))
        if faults := [result for result in results if isinstance(result, UserError)]:
            raise faults[0] if is_one(audio) else UserError(f"These recordings cannot be used:{listing(faults)}")
        predictions = [result for result in results if isinstance(result, Prediction)]
        return predictions[0] if is_one(audio) else predictions

    def predict_each(
        self,
        audio: AudioInput | Iterable[AudioInput],
        sample_rate: float | None = None,
        blocks: bool = False,
        closed: bool = False,
    ) -> Iterator[Prediction | UserError]:
        """Predictions as they are made, with a bad file's error in its place.

        With `blocks` there is one for each of the voted blocks that the model was scored on.
        """
        block_seconds = self._block_seconds() if blocks else None
        return predict_each(self.module, self.sources(audio, sample_rate), block_seconds, closed)

    def segment(self, audio: AudioInput, sample_rate: float | None = None, **settings: Any) -> list[Segment]:
        """Segments that cover the recording. The settings are the fields of `SegmentSettings`."""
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

    def explain(self, audio: AudioInput, sample_rate: float | None = None, label: str | None = None) -> Explanation:
        """What each atom adds to the score of `label`, or of the predicted class."""
        return explain(self.module, self._one(audio, sample_rate), label)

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
