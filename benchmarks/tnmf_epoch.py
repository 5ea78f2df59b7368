"""An epoch of TNMF-AS: the pass over all slices, the classifier's update and the dictionary's steps."""

import time
import warnings

import numpy as np
import yaml
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from asc.cli.config.build import build
from asc.cli.config.hydra_app import CONF
from asc.training.job import Job
from asc.training.trainer.settings import TrainerSettings
from benchmarks.harness import CACHE, SOURCE, Row
from benchmarks.scenes import N_SLICES, scaled, scenes, started_model
from benchmarks.sparse_coding import spams_code

EPOCHS = 3
SETTINGS = {
    key: value
    for name in ("nmf", "tnmf", "tnmf_as")
    for key, value in yaml.safe_load((CONF / "model" / f"{name}.yaml").read_bytes()).items()
    if key != "defaults"
} | {"epochs": EPOCHS}


def our_epoch(solver: str) -> float:
    recipe, model = build("model", {**SETTINGS, "solver": solver}, ["name"]), started_model(solver)
    model.embed(scenes().train.values[:8]).sum().backward()  # compiles the exact solver
    job = Job(0, TrainerSettings(), CACHE)
    recipe.fit_labels(model, scenes(), job)
    return job.seconds["tnmf"] / EPOCHS


def authors_epoch(slices: np.ndarray, labels: np.ndarray, dictionary: np.ndarray) -> float:
    """Algorithm 1 with the tools that its authors used, in float32, which is the faster."""
    classifier = LogisticRegression(C=SETTINGS["nu"], max_iter=SETTINGS["iterations"], warm_start=True)
    n_batches, step, start = -(-len(slices) // SETTINGS["batch_size"]), 0, time.perf_counter()
    for _ in range(EPOCHS):
        activations = spams_code(slices, dictionary)
        mean, variance = activations.mean(0), activations.var(0)
        with warnings.catch_warnings(action="ignore"):
            classifier.fit((activations - mean) / np.sqrt(variance + 1e-5), labels)
        classifier.max_iter = SETTINGS["later_iterations"]
        weights = classifier.coef_.astype(np.float32)
        for batch in np.array_split(np.random.default_rng(step).permutation(len(slices)), n_batches):
            held = spams_code(slices[batch], dictionary)
            mean += (held.mean(0) - mean) / n_batches
            variance += (held.var(0) - variance) / n_batches
            deviation = np.sqrt(variance + 1e-5)
            errors = softmax((held - mean) / deviation @ weights.T + classifier.intercept_, axis=1).astype(np.float32)
            errors[np.arange(len(batch)), labels[batch]] -= 1
            slopes, gram, adjoint = errors @ weights / deviation, dictionary @ dictionary.T, np.zeros_like(held)
            for row, active in enumerate(map(np.flatnonzero, held)):
                adjoint[row, active] = np.linalg.solve(gram[active[:, None], active], slopes[row, active])
            gradient = adjoint.T @ (slices[batch] - held @ dictionary) - held.T @ (adjoint @ dictionary)
            step += 1
            dictionary = (dictionary - SETTINGS["rate"] * min(1, EPOCHS * n_batches / 10 / step) * gradient).clip(0)
            dictionary /= np.linalg.norm(dictionary, axis=1, keepdims=True)
    return (time.perf_counter() - start) / EPOCHS


def run() -> list[Row]:
    ours = {solver: our_epoch(solver) for solver in ("unrolled", "exact")}
    dictionary = started_model("exact").nmf.dictionary.numpy(force=True)
    peer = authors_epoch(scaled().numpy(), scenes().labels.numpy(), dictionary)
    note = f"{SOURCE}; mean of the first {EPOCHS} epochs"
    return [
        Row(
            f"TNMF-AS epoch, {N_SLICES:,} slices, {solver}",
            "SPAMS, scikit-learn, NumPy",
            peer,
            ours[solver],
            target,
            note,
        )
        for solver, target in (("unrolled", 2.5), ("exact", 8))
    ]
