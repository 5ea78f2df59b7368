from types import SimpleNamespace

import pytest
import torch

from asc.training.batches import Batch
from asc.training.supervised import Optimiser, Supervised


def test_mixup_blends_labels_as_it_blends_inputs():
    """Each row is its label in one-hot form, so a blended row is also the target that it should be given."""
    torch.manual_seed(0)
    labels, seen = torch.randint(4, (50,)), []
    network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.LogSoftmax(1))
    network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    loss = Supervised(network, Optimiser("sgd", 0.1, 1, 50, mixup=1)).scores(
        Batch(torch.eye(4)[labels], labels, labels)
    )["loss"]
    assert seen[0].amax(1).min() < 0.6
    torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(network(seen[0]), seen[0]))


@pytest.mark.parametrize(("batches", "epochs"), [(3, 34), (50, 10), (250, 4), (9000, 1)])
def test_epochs_keep_the_steps_within_bounds(batches, epochs):
    assert Optimiser("adamw", 0.1, 10, 8, least_steps=100, most_steps=1000).epochs_of(batches) == epochs


@pytest.mark.parametrize(
    ("name", "precision", "fused"), [("sgd", "32-true", True), ("sgd", "16-mixed", False), ("adamw", "16-mixed", True)]
)
def test_only_sgd_in_float16_gives_up_the_fused_kernel(name, precision, fused):
    module = Supervised(torch.nn.Linear(4, 4), Optimiser(name, 0.1, 1, 50))
    module.trainer = SimpleNamespace(precision=precision, gradient_clip_val=None, estimated_stepping_batches=10)
    assert module.configure_optimizers()["optimizer"].defaults["fused"] == fused


def test_the_trainers_precision_reaches_a_network_under_sgd():
    seen, labels = [], torch.zeros(2, dtype=torch.long)
    network = torch.nn.Linear(4, 4)
    network.register_forward_hook(lambda *given: seen.append(given[2].dtype))
    for mixed in (False, True):
        with torch.autocast("cpu", enabled=mixed):
            Supervised(network, Optimiser("sgd", 0.1, 1, 50)).training_step(Batch(torch.ones(2, 4), labels, labels))
    assert seen == [torch.float32, torch.bfloat16]
