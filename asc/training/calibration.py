"""Fits a model's confidence, its members' weights and its limit for `unknown`, on held-out training data."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asc.data.folds import validation_split
from asc.data.labels.annotation import UNKNOWN
from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.models.member import Member
from asc.models.model import Model
from asc.scores import fuse_scores
from asc.training.confidence import best_temperature, best_weights
from asc.training.datamodule import SliceDataModule
from asc.training.fitting import ModelSettings
from asc.training.job import Job
from asc.training.unknown import held_out_distances, upper_limit, with_distances

MOST_SCORES = 2_000_000  # clips times classes
ENOUGH_DISTANCES = 300

log = logging.getLogger(__name__)


class HeldOut(NamedTuple):
    """What a model of the same settings says of training recordings that it has not seen."""

    predictions: Sequence[Predictions]  # each member's
    load: Callable[[], tuple[Model, Sequence[SliceDataModule]]]  # that model and its data


def second_fit(settings: ModelSettings, data: Sequence[SliceDataModule], job: Job, is_final: bool) -> list[HeldOut]:
    """Without a fifth of the training data, for want of a cross-validation."""
    split = data[0].split
    try:
        inner = replace(validation_split(split.train), validation=list(split.validation))
    except UserError:
        lacking = "The probabilities are not calibrated" + ", and the model cannot answer unknown" * is_final
        log.warning("%s: there are too few groups to hold any out.", lacking)
        return []
    inner_data = settings.load_data(inner, data[0].classes, job)
    second = settings.fit(inner_data, replace(job, prefix="calibration ", loggers=[], is_repeat=True))
    return [HeldOut(settings.test(second, inner_data)[2], lambda: (second, inner_data))]


def calibrated(model: Model, held_out: Sequence[HeldOut], fits_weights: bool) -> Model:
    """With the temperature, and perhaps the weights, that suit the held-out predictions."""
    labels = np.concatenate([each.predictions[0].label_numbers for each in held_out])
    kept = np.flatnonzero(labels >= 0)[:: -(-len(labels) * len(model.classes) // MOST_SCORES)]
    members = zip(*(each.predictions for each in held_out), strict=True)
    scores = [np.concatenate([each.log_probabilities for each in own])[kept] for own in members]
    weights = best_weights(scores, labels[kept], model.weights) if fits_weights and len(scores) > 1 else model.weights
    temperature = best_temperature(fuse_scores(scores, weights), labels[kept])
    return Model([replace(each, temperature=temperature) for each in _weighted(model.members, weights)], model.task)


def with_unknown(model: Model, data: Sequence[SliceDataModule], held_out: Sequence[HeldOut]) -> Model:
    """With the rule for `unknown`. A class of that name is an ordinary class."""
    if UNKNOWN in model.classes:
        return model
    distances: list[float] = []
    for each in held_out:
        other, its_data = each.load()
        other = Model(_weighted(other.members, model.weights), model.task)
        distances += held_out_distances(with_distances(other, its_data), its_data)
        if len(distances) >= ENOUGH_DISTANCES:
            break
    if len(distances) < 2:
        return model
    farthest = upper_limit(np.array(distances))
    return Model([replace(member, farthest=farthest) for member in with_distances(model, data).members], model.task)


def _weighted(members: Sequence[Member], weights: Sequence[float]) -> list[Member]:
    return [replace(member, weight=weight) for member, weight in zip(members, weights, strict=True)]
