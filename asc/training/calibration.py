"""Corrects a model's confidence, from its training data alone."""

import logging
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from asc.data.folds import validation_split
from asc.data.recording import Split
from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.models.model import Model
from asc.training.fitting import ModelSettings
from asc.training.job import Job

TEMPERATURES = np.geomspace(1 / 4, 32, 141)

log = logging.getLogger(__name__)


def calibrated(model: Model, settings: ModelSettings, split: Split, job: Job) -> Model:
    """Fit the temperature on a held-out fifth of the training data, with a second model that has not seen it."""
    try:
        inner = replace(validation_split(split.train), validation=list(split.validation))
    except UserError:
        log.warning("The probabilities are not calibrated: there are too few groups to hold any out.")
        return model
    # Notes on the given keys have been shown already.
    settings = replace(settings, members=[replace(member, given=frozenset()) for member in settings.members])
    data = settings.load_data(inner, model.classes, job)
    held_out, _, _ = settings.test(settings.fit(data, replace(job, prefix="calibration ", loggers=[])), data)
    temperature = best_temperature(held_out)
    return Model([replace(member, temperature=temperature) for member in model.members], model.task)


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
