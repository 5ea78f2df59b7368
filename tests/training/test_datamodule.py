import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.data.recording import Recording, Split
from asc.features.slices import Slices
from asc.tasks import CLASSIFY
from asc.training.datamodule import SliceDataModule


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 5000)), min_size=1, max_size=30))
def test_classes_weigh_the_same_and_no_recording_drowns_its_class(recordings):
    labels, lengths = torch.tensor(recordings).unbind(1)
    totals = CLASSIFY.weights(labels, lengths) * lengths
    for label in labels.unique():
        own = totals[labels == label]
        assert own.sum().item() == pytest.approx(lengths.sum().item() / len(labels.unique()), rel=1e-4)
        assert own.max() <= 2.001 * own.median()


def test_even_data_is_left_alone():
    assert CLASSIFY.weights(torch.arange(12) % 3, torch.full((12,), 20)).tolist() == [1] * 12


def test_an_epoch_draws_each_slice_as_often_as_its_weight(tmp_path):
    data = SliceDataModule(
        Split([Recording(name, tmp_path, name, name) for name in "ab"], []), ["a", "b"], None, tmp_path
    )
    data.train = Slices(torch.arange(10.0)[:, None], [[(0, 5, 1, 10)]])
    data.labels, data.weights = torch.arange(10) % 2, torch.tensor([3.0, 0, 0, 1, 1, 1, 2, 0, 1, 1])
    batches = list(data.batched(4).train_dataloader())
    rows, labels, positions = map(torch.cat, zip(*batches, strict=True))
    assert [len(batch.rows) for batch in batches] == [4, 3, 3]
    assert positions.bincount().tolist() == data.weights.tolist()
    assert (rows[:, 0].tolist(), labels.tolist()) == (positions.tolist(), (positions % 2).tolist())
