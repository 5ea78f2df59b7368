"""The torch module from waveforms to scores, on the stored models of every kind."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import asc
from asc.models.model import Model

STORED = Path(__file__).parents[1] / "stored"
RUNS = sorted(STORED.glob("format[1-3]/*/"))


def noise(model, seconds=1.3):
    return 0.1 * torch.randn(3, round(seconds * model.sample_rate), generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name.partition("-")[0])
def test_the_module_gives_what_predict_does(run):
    predictor = asc.load(run)
    model = predictor.module
    waveforms = noise(model)
    expected = [each.log_probabilities for each in predictor.predict(list(waveforms), model.sample_rate)]
    with torch.no_grad():
        assert model(waveforms).shape == (3, round(1.3 / model.slice_seconds), 2)
        np.testing.assert_allclose(model.probabilities(waveforms), np.exp(expected), atol=1e-5)


def test_a_fusion_weighs_members_of_any_slices_and_rates_apart_from_their_temperatures():
    members = [asc.load(next(STORED.glob(f"format1/{name}-*"))).module.members[0] for name in ("cnn", "cl_bn")]
    settings = [{"weight": 3.0, "temperature": 2.0}, {"weight": 0.5, "temperature": 4.0}]
    fusion = Model([replace(member, **own) for member, own in zip(members, settings, strict=True)])
    waveforms = noise(fusion, seconds=1.7)
    alone = [Model([member])(waveforms, fusion.sample_rate).mean(1) for member in members]
    assert fusion(waveforms).shape[1] == round(1.7 / 0.032)
    torch.testing.assert_close(fusion(waveforms).mean(1), (alone[0] * 3 / 2 + alone[1] * 0.5 / 4) / 2)
    assert len(fusion.state_dict()) == sum(len(member.classifier.state_dict()) for member in members)
