"""Mixes channels to one."""

from typing import Any

OPPOSED = -0.5  # the correlation below which two channels would cancel much of each other
COMPARED_SAMPLES = 1 << 14


def mix(samples: Any, align: bool) -> Any:
    """The mean of (..., channels, samples), an array or a tensor. With `align`, an opposed channel is turned over."""
    if (count := samples.shape[-2]) == 1:
        return samples
    # Channels are added one by one: NumPy reduces an interleaved axis ten times more slowly.
    total = samples[..., :1, :]
    for channel in (samples[..., number : number + 1, :] for number in range(1, count)):
        opposed = _opposed(total, channel) if align else None
        total = total + (channel if opposed is None or not opposed.any() else channel - 2 * channel * opposed)
    total /= count
    return total


def _opposed(first: Any, second: Any) -> Any:
    step = first.shape[-1] // COMPARED_SAMPLES + 1
    first, second = (each[..., ::step] - each[..., ::step].mean(-1)[..., None] for each in (first, second))
    lengths = (first * first).sum(-1) ** 0.5 * (second * second).sum(-1) ** 0.5
    return ((first * second).sum(-1) < OPPOSED * lengths)[..., None]
