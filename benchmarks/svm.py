"""The Nystroem SVM beside libsvm, on the same frames of the same bottleneck features."""

import time

import numpy as np
import torch
from sklearn.svm import SVC
from torch import Tensor

from asc.nn.svm_solvers import fit_nystroem
from benchmarks.frames import corpus
from benchmarks.harness import Row, best_seconds

BLOCK_SECONDS = 0.96


def run() -> list[Row]:
    data, recipe, job, source = corpus()
    model = recipe.fit(data, job)
    positions = data.draw(min(recipe.frames, len(data.train)))
    with torch.no_grad():
        rows, test = (slices.map(model.svm_inputs, model.context) for slices in (data.train, data.test))
    rows, labels = rows[positions], data.labels[positions]
    truth = torch.tensor([data.classes.index(recording.label) for recording in data.split.test])
    gamma = recipe.gamma / rows.shape[1]

    def accuracy(scores: Tensor) -> str:
        right = [
            decision.predicted == label
            for windows, label in zip(
                data.test.windows(scores, data.extractor.slice_seconds), truth.tolist(), strict=True
            )
            for decision in data.task.decide(windows, data.extractor.slice_seconds, BLOCK_SECONDS)
        ]
        return f"{100 * np.mean(right):.1f} %"

    # libsvm runs once: it is slow, and has no cold start to speak of.
    start = time.perf_counter()
    peer = SVC(C=recipe.cost, gamma=gamma, cache_size=2000).fit(rows.numpy(), labels.numpy())
    fitted = time.perf_counter()
    peer_scores = torch.from_numpy(peer.decision_function(test.numpy()))
    predicted = time.perf_counter()

    problem = rows, labels, recipe.cost, gamma, recipe.landmarks
    svm = fit_nystroem(*problem)
    fitting, predicting = best_seconds(lambda: fit_nystroem(*problem)), best_seconds(lambda: svm(test))
    name = f"libsvm on {len(rows):,} frames"
    note = f"{source}; blocks right: {accuracy(svm(test))}, libsvm {accuracy(peer_scores)}"
    sizes = f"{len(svm.support)} landmarks, {len(peer.support_):,} support vectors; libsvm uses one core"
    return [
        Row("SVM fit plus prediction", name, predicted - start, fitting + predicting, 5, note),
        Row(f"SVM prediction of {len(test):,} frames", name, predicted - fitted, predicting, 20, sizes),
    ]
