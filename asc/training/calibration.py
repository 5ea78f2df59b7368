"""Corrects a model's confidence, from its training data alone."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from asc.data.folds import validation_split
from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.models.saved import TrainedModel
from asc.training.job import Job
from asc.training.members import Ensemble

TEMPERATURES = np.geomspace(1 / 4, 32, 141)

log = logging.getLogger(__name__)


def calibrated(models: Sequence[TrainedModel], ensemble: Ensemble, job: Job) -> list[TrainedModel]:
    """A model is too sure of its own training clips, so a twin learns without a fifth of them and is tried on those."""
    try:
        split = validation_split(ensemble.split.train)
    except UserError:
        log.warning("The probabilities are not calibrated: there are too few groups to hold any out.")
        return list(models)
    quiet = [replace(member, given=frozenset()) for member in ensemble.members]  # their notes have been shown
    twin = Ensemble(quiet, split, models[0].classes, job)
    held_out, _, _ = twin.test(twin.fit(replace(job, prefix="calibration ", loggers=[]), models[0].decision_seconds))
    temperature = best_temperature(held_out)
    return [replace(model, temperature=model.temperature * temperature) for model in models]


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
