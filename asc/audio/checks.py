"""The limits and faults that every decoder shares."""

from pathlib import Path

import numpy as np

from asc.errors import UserError

LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 128
LARGEST_SAMPLE = 2.0**32  # some programs store integer levels as floats
ROUNDING_SECONDS = 0.1  # how far past the end a stretch may reach: labels are rounded, and codecs pad
NO_SAMPLES = "holds no samples; record or export it again"


def check_limits(name: object, rate: float, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise UserError(f"{name}: its rate is {rate} Hz; resample it to between {LOWEST_RATE} and {HIGHEST_RATE} Hz")
    if channels > MOST_CHANNELS:
        raise UserError(f"{name}: has {channels} channels; mix it down to {MOST_CHANNELS} or fewer")


def check_samples(name: object, samples: np.ndarray) -> np.ndarray:
    # In float16 the limit itself would be infinite.
    if samples.size and not (float(samples.min()) >= -LARGEST_SAMPLE and float(samples.max()) <= LARGEST_SAMPLE):
        raise UserError(f"{name}: holds NaN, infinite or enormous samples; repair it or export it again")
    return samples


def check_stretch(name: object, onset: float, offset: float | None, seconds: float) -> None:
    """Refuse a stretch that does not lie in a recording of this length."""
    if seconds == 0:
        raise UserError(f"{name}: {NO_SAMPLES}")
    if onset >= seconds or (offset or 0) > seconds + ROUNDING_SECONDS:
        stretch = f"{onset:g} s" + ("" if offset is None else f" to {offset:g} s")
        raise UserError(f"{name}: is {seconds:g} s long, but is labelled from {stretch}; give its times in seconds")


def unreadable(path: Path, cause: object) -> UserError:
    return UserError(
        f"{path}: damaged, cut off or not audio ({str(cause).rstrip('.')}); export it again as WAV or FLAC"
    )
