"""`model=pretrained`: ridge regression from the mean of a few seconds of slices to their class."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from asc.features.mapped import mapped_zeros
from asc.features.slices import CHUNK_ROWS
from asc.models.ridge import RidgeClassifier
from asc.nn.ridge import fit_ridge
from asc.settings import between
from asc.training.confidence import best_temperature
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.recipe import Recipe

EXAMPLE_SECONDS = 5
SHRINKAGE = 0.1  # of the features' variances, toward their mean
MOST_DEVIATIONS = 1500
PARTS, ENOUGH_HELD_OUT, MOST_FOR_SHARPNESS = 5, 300, 3000  # the last two are examples
USUAL_SHARPNESS = 8.0


class Examples(NamedTuple):
    """What ridge regression is fitted to."""

    rows: Tensor
    targets: Tensor  # (rows, classes)
    weights: Tensor
    groups: Tensor  # their numbers


@dataclass(frozen=True)
class RidgeRecipe(Recipe):
    uses_gradient_descent = False

    ridge: Annotated[float, between(1e-4, 1e4)]  # for examples of unit length
    steadiness: Annotated[float, between(0, 100)]  # the penalty on scores that vary from slice to slice

    @torch.no_grad()
    def fit(self, data: SliceDataModule, job: Job) -> RidgeClassifier:
        model = RidgeClassifier(data.n_features, len(data.classes), SHRINKAGE).to(job.device)
        with job.stage("ridge"):
            examples, n_means = self._examples(model, data)
            ridge = self.ridge * data.n_features
            weight, bias = fit_ridge(*examples[:3], ridge)
            if data.task.is_exclusive:
                sharpness = _sharpness(examples, n_means, ridge)
            else:  # the outputs estimate probabilities, and the log-odds of a half are 0
                sharpness, bias = USUAL_SHARPNESS, bias - 0.5
            model.output.load_state_dict({"weight": weight * sharpness, "bias": bias * sharpness})
        return model

    def _examples(self, model: RidgeClassifier, data: SliceDataModule) -> tuple[Examples, int]:
        """The standardised means, and their number. Some slices follow, less their mean and with a target of no change.

        With few clips, those teach the model much of what does not matter to a class.
        """
        slices, owners = data.train.values, _owners(data)
        counts, n_means = owners.bincount(), int(owners[-1]) + 1
        firsts = counts.cumsum(0) - counts
        varying = (data.weights > 0) & (counts[owners] > 1) & bool(self.steadiness)
        drawn = varying.nonzero()[:, 0]
        drawn = drawn[torch.randperm(len(drawn))[:MOST_DEVIATIONS].to(drawn.device)]

        rows = mapped_zeros(n_means + len(drawn), data.n_features, data.cache_dir).to(slices)
        for part, own in zip(slices.split(CHUNK_ROWS), owners.split(CHUNK_ROWS), strict=True):
            rows.index_add_(0, own, part / counts[own, None])
        weights = data.weights.new_zeros(n_means).index_add_(0, owners, data.weights)
        weights = weights * ((weights > 0).sum() / weights.sum())
        model.scaler.reset(rows[:n_means], weights)
        rows[n_means:] = slices[drawn] - rows[owners[drawn]] + model.scaler.mean
        rows.sub_(model.scaler.mean).mul_(model.scaler.scale)

        labels = data.labels[firsts]
        targets = (one_hot(labels, len(data.classes)) if data.task.is_exclusive else labels).to(rows)
        prior = (weights[None] @ targets / weights.sum()).expand(len(drawn), -1)
        share = self.steadiness * weights.sum() * varying.float().mean() / max(1, len(drawn))
        groups = _groups(data).to(owners)
        columns = (targets, prior), (weights, share.expand(len(drawn))), (groups[firsts], groups[drawn])
        return Examples(rows, *(torch.cat(each) for each in columns)), n_means


def _owners(data: SliceDataModule) -> Tensor:
    """(slices,) the number of each one's example. A long window is cut into several of about equal length."""
    most = 1 if data.task.is_timed else max(1, round(EXAMPLE_SECONDS / data.extractor.front_end.slice_seconds))
    lengths = []
    for window in (window for layout in data.train.layouts for window in layout):
        count = max(1, round(window.slices / most))
        lengths += [(window.slices + number) // count for number in range(count)] * window.channels
    return torch.repeat_interleave(torch.tensor(lengths)).to(data.labels.device)


def _groups(data: SliceDataModule) -> Tensor:
    """(slices,) the number of each one's group. Groups count up class by class, so every fifth is a fair sample."""
    in_order = sorted((str(each.label), each.group) for each in data.trained)
    number = {group: index for index, group in enumerate(dict.fromkeys(group for _, group in in_order))}
    return torch.tensor([number[each.group] for each in data.trained]).repeat_interleave(data.train.counts)


def _sharpness(examples: Examples, n_means: int, ridge: float) -> float:
    """The factor that makes the outputs logits, from fits that have not seen the group that they score."""
    index = torch.arange(len(examples.rows), device=examples.rows.device)
    index = index[examples.weights > 0][:: -(-len(index) // MOST_FOR_SHARPNESS)]
    scores, labels = [], []
    for part in range(PARTS):
        is_held = examples.groups[index] % PARTS == part
        kept, held = index[~is_held], index[is_held & (index < n_means)]
        known = examples.targets[kept[kept < n_means]].sum(0) > 0
        held = held[known[examples.targets[held].argmax(1)]]
        if len(held) and known.sum() > 1:
            weight, bias = fit_ridge(examples.rows[kept], examples.targets[kept], examples.weights[kept], ridge)
            scores.append(examples.rows[held] @ weight.T + bias)
            labels.append(examples.targets[held].argmax(1))
        if sum(map(len, labels)) >= ENOUGH_HELD_OUT:
            break
    if not labels:
        return USUAL_SHARPNESS
    usual = USUAL_SHARPNESS * torch.cat(scores).numpy(force=True)
    return USUAL_SHARPNESS / best_temperature(usual, torch.cat(labels).numpy(force=True))
