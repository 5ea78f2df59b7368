import torch

from asc.features.slices import Slices, Window


def test_context_stays_within_a_channel_of_a_window():
    stereo = Window(0.0, 1.5, torch.tensor([[0.0, 1, 2], [3, 4, 5]])[..., None])
    long = [Window(0.0, 1.0, torch.tensor([[[6.0], [7]]])), Window(1.0, 0.6, torch.tensor([[[8.0]]]))]
    slices = Slices.of([[stereo], long], 0.5)
    assert slices.rows(torch.tensor([2, 3, 7, 8]), context=1).tolist() == [[1, 2, 2], [3, 3, 4], [6, 7, 7], [8, 8, 8]]
    assert slices.recording.tolist() == [0] * 6 + [1] * 3
    assert slices.times.tolist() == [0, 0.5, 1] * 3
    assert slices.seconds.tolist() == [1.5, 1.6]
