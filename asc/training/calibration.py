"""Corrects a model's confidence and sets its limit for `unknown`, from its training data alone."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from asc.data.folds import validation_split
from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.models.model import Model
from asc.training.datamodule import SliceDataModule
from asc.training.fitting import ModelSettings
from asc.training.job import Job
from asc.training.unknown import farthest_known, with_distances

TEMPERATURES = np.geomspace(1 / 4, 32, 141)

log = logging.getLogger(__name__)


def calibrated(
    model: Model, settings: ModelSettings, data: Sequence[SliceDataModule], job: Job, with_unknown: bool
) -> Model:
    """Fit both on a held-out fifth of the training data, with a second model that has not seen it."""
    split = data[0].split
    try:
        inner = replace(validation_split(split.train), validation=list(split.validation))
    except UserError:
        lacking = "The probabilities are not calibrated" + ", and the model cannot answer unknown" * with_unknown
        log.warning("%s: there are too few groups to hold any out.", lacking)
        return model
    # Notes on the given keys have been shown already.
    settings = replace(settings, members=[replace(member, given=frozenset()) for member in settings.members])
    inner_data = settings.load_data(inner, model.classes, job)
    second = settings.fit(inner_data, replace(job, prefix="calibration ", loggers=[]))
    fitted: dict[str, Any] = {"temperature": best_temperature(settings.test(second, inner_data)[0])}
    if with_unknown:
        with job.stage("unknown"):
            if farthest := farthest_known(with_distances(second, inner_data), inner_data):
                model, fitted["farthest"] = with_distances(model, data), farthest
    return Model([replace(member, **fitted) for member in model.members], model.task)


def best_temperature(predictions: Predictions) -> float:
    """The divisor of the log-probabilities with the lowest Brier score. A few wild clips would decide the log loss.

    As in Platt's scaling, a share of 1 / (clips + 2) goes to each clip's runner-up, so that a few clips
    without a mistake do not make the model certain.
    """
    scores, labels = predictions.log_probabilities, predictions.label_numbers
    rows, doubt = np.arange(len(labels)), 1 / (len(labels) + 2)
    aimed = np.zeros_like(scores)
    aimed[rows, labels] = 1 - doubt
    aimed[rows, np.where(aimed > 0, -np.inf, scores).argmax(1)] = doubt
    losses = [np.square(softmax(scores / each, axis=1) - aimed).sum() for each in TEMPERATURES]
    return float(TEMPERATURES[np.argmin(losses)])
