import numpy as np
import pytest
import torch

from asc.models.saved import load_model

PAPER = {
    "baseline": [(200, 50), (50, 50), (50, 2)],
    "dnn_cqt": [(291, 512), (512, 512), (512, 512), (512, 2)],
    "dnn_nmf": [(8, 256), (256, 256), (256, 2)],
    "dnn_m": [(8, 512), (291, 512), (512, 512), (1024, 512), (512, 512), (512, 512), (512, 2)],
}


@pytest.fixture
def trained(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "data", {"a": 2, "b": 2})

    def load(*settings):
        (run,) = train(
            f"data.root={root}", "model.n_components=8", "trainer.max_epochs=3", *settings, output=settings[-1]
        ).runs
        return load_model(run).members[0].classifier

    return load


@pytest.mark.parametrize("model", PAPER)
def test_networks_have_the_papers_layers(trained, model):
    layers = list(trained(f"model={model}").modules())
    assert [(each.in_features, each.out_features) for each in layers if isinstance(each, torch.nn.Linear)] == PAPER[
        model
    ]
    assert [each.p for each in layers if isinstance(each, torch.nn.Dropout)] == [0.2] * (len(PAPER[model]) - 1)
    assert sum(isinstance(each, torch.nn.ReLU) for each in layers) == len(PAPER[model]) - 1


def test_a_joint_dictionary_moves_and_stays_nonnegative_with_unit_atoms(trained):
    fixed, joint = (
        trained("model=dnn_m", f"model.joint={each}").nmf.dictionary.numpy(force=True) for each in (False, True)
    )
    assert np.abs(joint - fixed).max() > 1e-3
    assert joint.min() >= 0
    assert np.linalg.norm(joint, axis=1) == pytest.approx(1, abs=1e-5)
