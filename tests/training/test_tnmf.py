import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from asc.data.recording import Recording, Split
from asc.features.slices import Slices
from asc.models.nmf import NMFClassifier
from asc.training.batches import Batches
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.tnmf import TNMFRecipe
from asc.training.trainer.settings import TrainerSettings

L1, NU, RHO, STEPS, BATCHES = 0.2, 10.0, 0.5, 10, 15


def admm(v, W):
    """As on paper: a slice at a time, with atoms in columns."""
    P = torch.linalg.inv(W.T @ W + 0.5 * torch.eye(W.shape[1]))
    z = P @ (W.T @ v - L1)
    for _ in range(STEPS):
        z = z + 1.8 * (P @ (W.T @ v - L1 + 0.5 * z.abs()) - z.relu())
    return z.relu()


def algorithm_1(V, y, W, epochs, scaling):
    """A literal transcription, with scikit-learn's L-BFGS. `epochs` holds each epoch's batches."""
    classifier, t = LogisticRegression(C=NU, max_iter=10, warm_start=True, tol=1e-5), 0
    m, variance, epsilon = 0, torch.tensor(1.0), 1e-5
    for batches in epochs:
        H = torch.stack([admm(v, W) for v in V])
        if scaling:
            m, variance = H.mean(0), H.var(0, correction=0)
        classifier.fit((H - m) / (variance + epsilon).sqrt(), y)
        classifier.max_iter = 1
        A, bias, B = torch.tensor(classifier.coef_), torch.tensor(classifier.intercept_), len(batches)
        for batch in batches:
            W.requires_grad_()
            Hb = torch.stack([admm(v, W) for v in V[batch]])
            if scaling:
                m = m - (m - Hb.detach().mean(0)) / B
                variance = variance - (variance - Hb.detach().var(0, correction=0)) / B
            scores = (Hb - m) / (variance + epsilon).sqrt() @ A.T + bias
            loss = sum(row.logsumexp(0) - row[label] for row, label in zip(scores, y[batch], strict=True))
            t += 1
            step = RHO * W.shape[1] / 256 * min(1, B * len(epochs) / 10 / t)
            W = (W - step * torch.autograd.grad(loss, W)[0]).detach().clamp(min=0)
            W = W / W.norm(dim=0)
    return W, A, (torch.stack([admm(v, W) for v in V]) - m) / (variance + epsilon).sqrt() @ A.T + bias


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("scaling", "epochs"), [(True, 1), (True, 2), (False, 2)])
def test_epochs_equal_a_literal_transcription(scaling, epochs, tmp_path, monkeypatch):
    torch.manual_seed(0)
    y = torch.arange(60) % 3
    V = (2 * torch.rand(60, 7) + torch.rand(3, 7)[y]).double()
    split = Split([Recording(name, tmp_path, name, name) for name in "abc"], [])
    data = SliceDataModule(split, list("abc"), None, tmp_path)
    data.train, data.labels, data.weights = Slices(V, [[(0, 30, 1, 60)]]), y, torch.ones(60).double()
    drawn, serve = [], Batches.__iter__

    def recorded(self):
        batches = list(serve(self))
        drawn.append([batch.positions for batch in batches])
        return iter(batches)

    monkeypatch.setattr(Batches, "__iter__", recorded)
    recipe = TNMFRecipe(
        n_components=5, divergence="euclidean", solver="unrolled", l1=L1, l2=0.0, steps=STEPS, nmf_rounds=1, nu=NU,
        scaling=scaling, iterations=10, later_iterations=1, rate=RHO, epochs=epochs, batch_size=60 // BATCHES,
    )  # fmt: skip
    model = NMFClassifier(7, 3, recipe.coding).double()
    start = model.nmf.dictionary.detach().T.clone()
    recipe.fit_labels(model, data, Job(0, TrainerSettings(), tmp_path))

    drawn = drawn[-epochs:]  # Lightning first checks that the batches can be iterated
    assert [sorted(torch.cat(batches).tolist()) for batches in drawn] == [list(range(60))] * epochs
    W, A, scores = algorithm_1(V, y, start.clone(), drawn, scaling)
    assert (W - start).abs().max() > 0.01
    np.testing.assert_allclose(model.nmf.dictionary.detach().T, W, atol=1e-4)
    np.testing.assert_allclose(model.output.weight, A, atol=1e-4)
    np.testing.assert_allclose(model(V).detach(), scores, atol=1e-3)
