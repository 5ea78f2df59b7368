"""What `asc.load` returns."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from asc.errors import UserError, listing
from asc.files import typed_path
from asc.inference.embedding import Embedding, column_names, embed_each
from asc.inference.explaining import Explanation, explain
from asc.inference.fusion import Fusion
from asc.inference.labelling import Prediction, label_each
from asc.inference.model_files import model_files
from asc.inference.segmenting import segment
from asc.inference.sources import Audio, Source, gather, is_one
from asc.inference.timeline import Segment, Settings
from asc.models.saved import TrainedModel, load_models


class Predictor:
    """A trained model, or a fusion of several by their mean log-probability.

    Audio is a path, an array or a tensor. The last two need `sample_rate`, and are (samples,) or two-dimensional,
    with the shorter axis as the channels. A model trained on spectrograms takes bands x frames instead.
    """

    def __init__(self, members: Sequence[TrainedModel]) -> None:
        self.fusion = Fusion(members)
        self.classes = self.fusion.classes

    @classmethod
    def load(cls, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> "Predictor":
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = model_files([typed_path(path) for path in listed])
        runs = [load_models(file) for file in files]
        total = sum(map(len, runs))
        # Files weigh equally, as in a report's fusion, however many members each holds.
        return cls(
            [
                replace(member, temperature=member.temperature * (len(run) * len(runs) / total))
                for run in runs
                for member in run
            ]
        )

    def predict(
        self, audio: Audio | Iterable[Audio], sample_rate: float | None = None
    ) -> Prediction | list[Prediction]:
        """One recording's prediction, or a list of them for a folder or a list. One error names every bad file."""
        results = list(self.predict_each(audio, sample_rate))
        if faults := [result for result in results if isinstance(result, UserError)]:
            raise faults[0] if is_one(audio) else UserError(f"These recordings cannot be used:{listing(faults)}")
        predictions = [result for result in results if isinstance(result, Prediction)]
        return predictions[0] if is_one(audio) else predictions

    def predict_each(
        self, audio: Audio | Iterable[Audio], sample_rate: float | None = None, blocks: bool = False
    ) -> Iterator[Prediction | UserError]:
        """Predictions as they are made, with a bad file's error in its place.

        With `blocks` there is one for each of the voted blocks that the model was scored on.
        """
        block_seconds = self._block_seconds() if blocks else None
        results = label_each(self.fusion, gather(audio, sample_rate, self.fusion.extractor), block_seconds)
        return chain.from_iterable([result] if isinstance(result, UserError) else result for result in results)

    def segment(self, audio: Audio, sample_rate: float | None = None, **settings: float) -> list[Segment]:
        """Stretches that cover the recording. The settings are those of `asc.inference.timeline.Settings`."""
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
        return segment(self.fusion, self._one(audio, sample_rate), Settings(**plain))

    @cached_property
    def columns(self) -> list[str]:
        """The names of the features that `embed` gives. In a fusion each starts with its member's place and name."""
        return column_names(self.fusion)

    def embed(self, audio: Audio, sample_rate: float | None = None) -> Embedding:
        """Each slice's NMF activations or bottleneck features. A fusion's stand side by side."""
        _ = self.columns  # refuses models that have none
        windows = [window for own in embed_each(self.fusion, [self._one(audio, sample_rate)]) for window in own]
        return Embedding(*map(np.concatenate, zip(*windows, strict=True)))

    def explain(self, audio: Audio, sample_rate: float | None = None, label: str | None = None) -> Explanation:
        """What each atom adds to the score of `label`, or of the predicted class."""
        return explain(self.fusion, self._one(audio, sample_rate), label)

    def _one(self, audio: Audio, sample_rate: float | None) -> Source:
        if not is_one(audio):
            given = f"{audio} is a folder" if isinstance(audio, str | os.PathLike) else f"Got a {type(audio).__name__}"
            raise UserError(f"{given}. Give one recording at a time.")
        return gather(audio, sample_rate, self.fusion.extractor)[0]

    def _block_seconds(self) -> float:
        seconds, *others = {member.decision_seconds for member in self.fusion.members}
        if seconds is None or others:
            raise UserError(
                "Blocks need models that were all trained with the same data.decision_seconds. "
                "For a timeline from any model, use segment."
            )
        return seconds
