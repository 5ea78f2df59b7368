"""The first paper's final system from a cold cache: 4 seeds on each fold of stereo TNMF-AS and DNN-M, fused.

Each side is timed on a sample, and the whole is extrapolated.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from asc.models.saved import load_model
from asc.store.features import FeatureStore
from asc.tasks import CLASSIFY
from benchmarks import final_system_peers as peers
from benchmarks import floors
from benchmarks.harness import ROOT, source_dataset, time_text
from benchmarks.processes import stage_seconds, train

SEEDS = 4


class Part(NamedTuple):
    work: str
    peer: str
    peer_seconds: float
    seconds: float

    def cells(self) -> dict[str, str]:
        times = {"peers": time_text(self.peer_seconds), "asc": time_text(self.seconds)}
        ratio = f"{self.peer_seconds / self.seconds:.1f}x" if self.peer_seconds else ""
        return {"work, extrapolated": self.work, "with": self.peer, **times, "ratio": ratio}


def run() -> Iterator[Part]:
    dataset = source_dataset()
    split, n_runs = dataset.split(1), SEEDS * len(dataset.folds)
    recordings = [*split.train, *split.test]
    floors.read_through(paths := [each.path for each in dataset.recordings])
    one_pair = ["experiment=final_system", "data.fold=1", "seed=0", *([f"data.root={ROOT}"] if ROOT else [])]
    with tempfile.TemporaryDirectory() as scratch:
        cost, (network, nmf) = train(Path(scratch), *one_pair, "optimiser=adamw")
        ours = {"dnn_m": stage_seconds(network), "tnmf_as": stage_seconds(nmf)}
        _, (with_sgd,) = train(Path(scratch), *one_pair, "model=dnn_m", "trainer.max_epochs=1")
        sgd = peers.SGD_EPOCHS * stage_seconds(with_sgd)["network"]
        (model,) = load_model(nmf).members
        slices, _ = FeatureStore(model.extractor, Path(scratch, "cache")).load(recordings)
    trained = slices.between(0, len(split.train))
    labels = CLASSIFY.targets(split.train, dataset.classes).repeat_interleave(trained.counts).tolist()
    theirs = peers.Fold(model.classifier.scaler(trained.values), labels, n_test=len(slices) - len(trained))
    features = ours["tnmf_as"].pop("features")
    tnmf, (kl, coding, fit) = (
        sum(ours["tnmf_as"].values()),
        (ours["dnn_m"][key] for key in ("nmf", "coding", "network")),
    )
    parts = [
        Part(f"CQT of {len(paths)} files", "librosa", peers.features(paths), features),
        Part(f"{n_runs} x TNMF-AS", "SPAMS, scikit-learn, NumPy", n_runs * theirs.tnmf_as(), n_runs * tnmf),
        Part(
            f"{n_runs} x KL NMF and its activations", "scikit-learn", n_runs * theirs.kl_nmf(), n_runs * (kl + coding)
        ),
        Part(f"{n_runs} x DNN-M", "a PyTorch loop", n_runs * theirs.network(), n_runs * fit),
        Part(
            "imports, loading, reports", "not counted", 0, n_runs * (cost.seconds - features - tnmf - kl - coding - fit)
        ),
    ]
    yield from parts
    peer_seconds, seconds = sum(part.peer_seconds for part in parts), sum(part.seconds for part in parts)
    yield Part("**in all, `optimiser=adamw`**", "", peer_seconds, seconds)
    yield Part("in all, with the paper's SGD in asc too", "", peer_seconds, seconds + n_runs * (sgd - fit))
