import pytest
import torch

from asc.training.datamodule import Batch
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
