"""The power of a waveform, frame by frame."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def frame_powers(samples: Tensor, size: int) -> Tensor:
    """(windows, channels, samples) -> (windows, frames) variances. That of a constant is exactly 0."""
    frames = framed(samples.detach(), size)
    frames = frames - frames[..., :1]
    return mean_squares(frames.sub_(frames.mean(3, keepdim=True)))


def framed(samples: Tensor, size: int) -> Tensor:
    missing = -samples.shape[2] % size
    return (pad(samples, (0, missing), "replicate") if missing else samples).unflatten(2, (-1, size))


def mean_squares(frames: Tensor) -> Tensor:
    return torch.linalg.vector_norm(frames, dim=3).square().mean(1) / frames.shape[3]
