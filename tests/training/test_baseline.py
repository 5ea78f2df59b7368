"""The parts of the DCASE 2017 baseline."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml

import asc
from asc.evaluation.predictions import Predictions
from asc.features.mel import SlaneyMel
from asc.models.networks import VotingNetwork
from asc.training.supervised import Optimiser, Supervised


def test_slaneys_bands_are_even_below_a_kilohertz_and_geometric_above():
    mels = np.linspace(0, 15 + 27 * np.log(22.05) / np.log(6.4), 42)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    triangles = [np.interp(np.linspace(0, 22050, 1025), edges[band : band + 3], [0, 1, 0]) for band in range(40)]
    assert SlaneyMel(n_bands=40).constants["filters"].T.numpy() == pytest.approx(np.array(triangles), abs=1e-4)


def test_the_mean_of_a_voting_networks_scores_is_the_majority():
    network = VotingNetwork(3, 3, [], 0, 0).eval()
    network.head[0].weight.data = torch.eye(3)
    rows = torch.tensor([[0.1, 0, 0], [0.1, 0, 0], [0, 30, 0]])
    assert [network.train(mode)(rows).mean(0).argmax().item() for mode in (True, False)] == [1, 0]
    assert network(rows * torch.nan).isnan().all()


def test_adam_takes_the_textbooks_steps():
    layer = torch.nn.Linear(1, 1, bias=False)
    module = Supervised(layer, Optimiser("adam", 0.1, 1, 1))
    module.trainer = SimpleNamespace(precision="32-true", gradient_clip_val=None)
    adam, expected, mean, square = module.configure_optimizers()["optimizer"], layer.weight.item(), 0, 0
    for step, gradient in enumerate([9.0, *[-0.5] * 40], start=1):
        layer.weight.grad = torch.tensor([[gradient]])
        adam.step()
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)) ** 0.5 + 1e-8)
    assert layer.weight.item() == pytest.approx(expected, abs=1e-4)


def test_table1_trains_the_challenges_system_and_its_file_predicts_alike(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "data", {"a": 2, "b": 2})
    (run,) = train("experiment=table1", "model=baseline", "seed=0", "data.fold=1", f"data.root={root}").runs
    optimiser = yaml.safe_load((run / "config.yaml").read_text())["optimiser"]
    assert [optimiser[key] for key in ("name", "rate", "batch_size")] == ["adam", 0.001, 256]
    assert len((run / "curves/metrics.csv").read_text().splitlines()) == 1 + 200
    (saved,) = torch.load(run / "model.pt")["members"]
    assert (saved["kind"], saved["front_end"]["kind"]) == ("voting_network", "slaney_mel")
    stored = Predictions.load(run / "predictions.csv")
    assert [each.label for each in asc.load(run).predict([root / name for name in stored.ids])] == ["a", "b"]
