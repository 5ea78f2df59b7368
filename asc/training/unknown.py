"""Fits the rule by which a finished model answers `unknown`: too far from every class, in its own features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from asc.features.extractor import Extractor
from asc.features.slices import Extent, Slices
from asc.iterables import index_by
from asc.models.member import Member
from asc.models.model import Model
from asc.nn.centroids import ClassDistances
from asc.training.datamodule import SliceDataModule
from asc.windows import AudioBatch, audible

KEPT = 0.95  # of the clips of the model's own classes
MOST_WINDOWS = 2000  # are compared, and at least 20 of each class
NOISE_SECONDS = (1, 5)


@torch.no_grad()
def with_distances(model: Model, data: Sequence[SliceDataModule]) -> Model:
    """The model, with the centroid of each class's training windows. Where there is an encoder, it alone judges."""
    members, has_encoder = [], any(member.extractor.front_end.is_embedding for member in model.members)
    for member, own in zip(model.members, data, strict=True):
        if has_encoder and not member.extractor.front_end.is_embedding:
            members.append(member)
            continue
        slices = own.train.between(len(own.train.layouts) - len(own.split.train), len(own.train.layouts))
        windows, labels = zip(*_sample(slices, own.task.targets(own.split.train, own.classes).tolist()), strict=True)
        features = torch.stack([_features(member, slices, *window) for window in windows])
        distances = ClassDistances.fitted(features, torch.tensor(labels), len(own.classes), _of_noise(member, features))
        members.append(replace(member, distances=distances))
    return Model(members, model.task)


@torch.no_grad()
def held_out_distances(model: Model, data: Sequence[SliceDataModule]) -> list[float]:
    """To the nearest class, of the windows of test recordings that the model has not seen."""
    labels = data[0].task.targets(data[0].split.test, data[0].classes).tolist()
    features = [
        torch.stack([_features(member, own.test, *window) for window, _ in _sample(own.test, labels)])
        for member, own in zip(model.members, data, strict=True)
        if member.distances
    ]
    # Members may cut a long recording into other windows, and they are then paired as far as they go.
    count = min(map(len, features))
    return model.remoteness([each[:count] for each in features]).tolist()


def upper_limit(distances: np.ndarray) -> float:
    """The distance that a new clip stays under with the probability KEPT.

    It is the sample's own quantile, or where the sample is too small to have one, that of a normal distribution.
    """
    count = len(distances)
    if (rank := math.ceil(KEPT * (count + 1))) <= count:
        limit = np.sort(distances)[rank - 1]
    else:
        limit = distances.mean() + stdtrit(count - 1, KEPT) * distances.std(ddof=1) * math.sqrt(1 + 1 / count)
    return max(float(limit), 1e-3)


def _of_noise(member: Member, features: Tensor) -> Tensor:
    """The features of white, pink and brown noise, as from a dead microphone. They lie close to those of rain."""
    if member.extractor.frame_seconds is not None:
        return features[:0]
    device = next(iter(member.classifier.state_dict().values()), features).device
    lengths = tuple(sorted({min(member.clip_seconds, most) for most in NOISE_SECONDS}))
    noises = (Slices(values.to(device), []) for values in _noises(member.extractor, lengths))
    return torch.stack([_features(member, each, 0, Extent(0, 0, 1, len(each))) for each in noises])


@lru_cache(maxsize=4)  # the folds of a model share them
def _noises(extractor: Extractor, lengths: tuple[float, ...]) -> list[Tensor]:
    slices, rng = [], np.random.default_rng(0)
    for rate, seconds, slope in product(dict.fromkeys((extractor.sample_rate, 16_000)), lengths, (0, 0.5, 1)):
        spectrum = np.fft.rfft(rng.standard_normal(max(4, round(seconds * rate))))
        noise = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** slope)
        ((values, _),) = extractor(AudioBatch((noise / noise.std()).astype(np.float32)[None, None] / 10, rate))
        slices.append(values[0])
    return slices


def _sample(slices: Slices, labels: Sequence[int]) -> list[tuple[tuple[int, Extent], int]]:
    """Evenly spaced windows of each class: the first row and the extent of each, and its class."""
    by_class = index_by(_windows(slices, labels), lambda each: each[1])
    most = max(20, MOST_WINDOWS // len(by_class))
    return [each for own in by_class.values() for each in own[:: -(-len(own) // most)]]


def _windows(slices: Slices, labels: Sequence[int]) -> Iterator[tuple[tuple[int, Extent], int]]:
    start = 0
    for layout, label in zip(slices.layouts, labels, strict=True):
        for extent, counts in zip(layout, audible([each.sound for each in layout]), strict=True):
            if counts:
                yield (start, extent), label
            start += extent.channels * extent.slices


def _features(member: Member, slices: Slices, start: int, extent: Extent) -> Tensor:
    window = Slices(slices.values[start : start + extent.channels * extent.slices], [[extent]])
    classifier = member.classifier
    return window.map(lambda rows: classifier.scores_and_features(rows)[1], classifier.context).mean(0).cpu()
