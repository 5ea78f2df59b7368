"""The final system's stages with the usual tools, in seconds. Each is timed on a sample, and scaled to the whole."""

import time
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import librosa
import numpy as np
import spams
import torch
from sklearn.decomposition import NMF
from torch import Tensor, nn

from benchmarks.cqt import NEAREST_IN_LIBROSA
from benchmarks.harness import best_seconds
from benchmarks.scenes import L1
from benchmarks.sparse_coding import spams_code
from benchmarks.tnmf_epoch import authors_epoch

FILES, ROWS, STEPS = 12, 8192, 300
TNMF_ATOMS, TNMF_EPOCHS, DICTIONARY_BATCH = 512, 10, 512
KL_ATOMS = 1024
SGD_EPOCHS, SGD_BATCH = 50, 32


def features(paths: Sequence[Path]) -> float:
    """librosa works on one core, so its time is divided as if files were spread perfectly over all."""

    def transform(path: Path) -> np.ndarray:
        return abs(librosa.cqt(librosa.load(path, sr=44100, mono=False)[0], **NEAREST_IN_LIBROSA))

    sample = paths[:: max(1, len(paths) // FILES)]
    return best_seconds(lambda: list(map(transform, sample)), 2) / len(sample) * len(paths) / torch.get_num_threads()


class Fold:
    def __init__(self, slices: Tensor, labels: list[int], n_test: int) -> None:
        sample = np.random.default_rng(0).permutation(len(slices))[:ROWS]
        self.slices, self.labels = slices.numpy()[sample], np.array(labels)[sample]
        self.n_train, self.n_test = len(slices), n_test

    def tnmf_as(self) -> float:
        """One pass of SPAMS' online NMF, the epochs, and the test slices' coding."""
        start, settings = time.perf_counter(), {"lambda1": L1, "posAlpha": True, "posD": True, "verbose": False}
        batches = {"batchsize": DICTIONARY_BATCH, "iter": len(self.slices) // DICTIONARY_BATCH}
        dictionary = spams.trainDL(
            self.slices.T, K=TNMF_ATOMS, numThreads=torch.get_num_threads(), **batches, **settings
        ).T
        training = time.perf_counter() - start + TNMF_EPOCHS * authors_epoch(self.slices, self.labels, dictionary)
        coding = best_seconds(lambda: spams_code(self.slices, dictionary), 1)
        return (training * self.n_train + coding * self.n_test) / len(self.slices)

    def kl_nmf(self) -> float:
        """The paper gives no number of iterations, so scikit-learn stops as it does by default."""
        nmf = NMF(KL_ATOMS, init="random", solver="mu", beta_loss=1, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            fitting = best_seconds(lambda: nmf.fit(self.slices), 1)
            coding = best_seconds(lambda: nmf.transform(self.slices), 1)
        return (fitting * self.n_train + coding * self.n_test) / len(self.slices)

    def network(self) -> float:
        """Batches are cut straight from tensors, which is faster than a DataLoader."""

        def layers(*sizes: int) -> nn.Sequential:
            blocks = (nn.Sequential(nn.Linear(*pair), nn.ReLU(), nn.Dropout(0.2)) for pair in pairwise(sizes))
            return nn.Sequential(*blocks)

        slices, labels = torch.from_numpy(self.slices), torch.from_numpy(self.labels)
        activations = torch.randn(len(slices), KL_ATOMS)
        head = layers(1024, 512, 512, 512).append(nn.Linear(512, int(labels.max()) + 1))
        parts = nn.ModuleList([layers(KL_ATOMS, 512), layers(slices.shape[1], 512, 512), head])
        optimiser = torch.optim.SGD(parts.parameters(), lr=0.01)

        def steps() -> None:
            for rows in torch.randint(len(slices), (STEPS, SGD_BATCH)):
                optimiser.zero_grad()
                scores = head(torch.cat([parts[0](activations[rows]), parts[1](slices[rows])], dim=1))
                nn.functional.cross_entropy(scores, labels[rows]).backward()
                optimiser.step()

        return best_seconds(steps, 2) / STEPS * SGD_EPOCHS * self.n_train / SGD_BATCH
