"""Takes out of a window what a listener would not mind: silence, a DC offset, clicks and the level."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, interpolate, pad

from asc.audio import resample
from asc.features.pauses import SHORTEST_PAUSE, dropouts, hiss, is_steady, sounding_runs
from asc.features.powers import frame_powers, framed, mean_squares
from asc.windows import HISS, QUIET, Sound

FRAME_SECONDS = 0.005
CLICK = 100  # times the level: such frames are cut out
ONE_CLICK = 4  # frames
DRIFT_FRAMES = 51
PART_SECONDS = 10  # a shorter window is a whole recording, and is never compared with another
RMS = 0.125  # that a window is brought to
NOISE_SAMPLES = 1 << 16
HEADROOM = 4  # 6 dB: a frame's power is limited to this many times the level
FLOOR = 10 ** (-45 / 20)  # of the RMS


@dataclass(frozen=True)
class Cleaning:
    """Its fields are fitted to the training recordings.

    Args:
        click_frames: A window's level is that of its frames once this many of the loudest are set aside.
        keeps_gaps: Digital silence may be a pause in a rhythm, as between synthetic beeps.
        kept_pause: Pauses of fewer seconds, once slowed, always stay.
        top: The highest frequency in Hz that is heard, if that is below the front end's own.
        slowdown: The sound is played this many times more slowly, to bring it down into the front end's band.
        bottom: The lowest frequency: of a detector's band, or of the copies that stand for telephone audio.
        keeps_time: For a detector. No silence is cut and no click turned down, as either may be what it looks for.
    """

    click_frames: int = 9
    keeps_gaps: bool = False
    kept_pause: float = SHORTEST_PAUSE
    top: float | None = None
    slowdown: int = 1
    bottom: float | None = None
    keeps_time: bool = False

    def frame_size(self, rate: float) -> int:
        return max(2, round(FRAME_SECONDS * rate / self.slowdown))

    def levels(self, powers: Tensor) -> Tensor:
        """(windows, frames) -> (windows,). No more than a quarter of the frames that hold anything are set aside."""
        ranks = (powers.count_nonzero(1) // 4).clamp(max=self.click_frames)
        return powers.topk(min(self.click_frames + 1, powers.shape[1])).values.gather(1, ranks[:, None])[:, 0]

    def find_sound(self, samples: Tensor, rate: float) -> list[Sound]:
        """(windows, channels, samples)."""
        size = self.frame_size(rate)
        powers = frame_powers(samples, size)
        if self.keeps_time:
            return list(map(Sound, powers.amax(1).tolist()))
        levels, sounds = self.levels(powers).tolist(), []
        for window, own, level in zip(samples.numpy(force=True), powers.numpy(force=True), levels, strict=True):
            spans = []
            if level and not HISS * level < own.min() <= own.max() < CLICK * level:
                runs = (size * self._kept(own, level, size / rate)).clip(max=window.shape[1])
                spans = [_tightened(window, start, stop, size) for start, stop in runs.tolist()]
                spans = [] if spans == [(0, window.shape[1])] else spans
            peak = float(np.sort(own)[-1 - min(self.click_frames, ONE_CLICK, len(own) // 4)])
            seconds = [(start / rate, stop / rate) for start, stop in spans]
            steady = samples.shape[2] > PART_SECONDS * rate and is_steady(own[own > 0])
            sounds.append(Sound(peak, min(level, peak), seconds, steady))
        return sounds

    def _kept(self, powers: np.ndarray, level: float, frame_seconds: float) -> np.ndarray:
        quiet, faults = (powers <= QUIET * level) | hiss(powers, HISS * level), powers > CLICK * level
        if not self.keeps_gaps:
            faults |= dropouts(quiet, powers == 0)
        return sounding_runs(quiet, faults, frame_seconds * self.slowdown, self.kept_pause)

    def __call__(self, samples: Tensor, rate: float, new_rate: float, normalise: bool) -> Tensor:
        """(windows, channels, samples), once their silence is cut -> the same at the new rate."""
        samples = samples - samples.mean(2, keepdim=True) if self.keeps_time else self.without_clicks(samples, rate)
        return self.levelled(self.band_limited(samples, rate, new_rate), normalise)

    def without_clicks(self, samples: Tensor, rate: float) -> Tensor:
        """Frames far above the level are turned down, and the mean is taken out."""
        frames = framed(samples, self.frame_size(rate))
        means = frames.mean(3)
        centred = frames - means.median(2, keepdim=True).values[..., None]
        powers = mean_squares(centred)
        if means.shape[2] > DRIFT_FRAMES:
            drift = _smoothed(means)
            if (drifts := 2 * drift.var(2, correction=0).mean(1) > powers.mean(1)).any():  # more than the sound moves
                curve = interpolate(drift, frames.shape[2:].numel(), mode="linear").view_as(frames)
                centred = torch.where(drifts[:, None, None, None], frames - curve, centred)
                powers = mean_squares(centred)
        limits = HEADROOM * self.levels(powers)[:, None]
        gains = torch.where(powers > limits, limits / powers, 1).sqrt().detach()
        samples = (centred * gains[:, None, :, None]).flatten(2)[..., : samples.shape[2]]
        return samples - samples.mean(2, keepdim=True)

    def band_limited(self, samples: Tensor, rate: float, new_rate: float) -> Tensor:
        """Resampling through twice the top is the low-pass filter."""
        between = min(rate, 2 * self.top) if self.top else new_rate
        samples = resampled(samples, rate, between)
        if self.bottom:
            from scipy.signal import butter, sosfilt  # slow to import

            sections = butter(8 if self.keeps_time else 3, self.bottom, "highpass", fs=between, output="sos")
            samples = torch.from_numpy(sosfilt(sections, samples.numpy(force=True))).float()
        return resampled(samples, between, new_rate)

    def levelled(self, samples: Tensor, normalise: bool) -> Tensor:
        """A fixed faint noise is added. It hides what is fainter still: rounding, a codec's holes, an empty band."""
        count = samples.shape[2]
        rms = torch.linalg.vector_norm(samples, dim=(1, 2), keepdim=True) / (samples.shape[1] * count) ** 0.5
        if self.keeps_time:  # the noise would hide a faint event near a loud one
            return samples * (RMS / torch.where(rms > 0, rms, 1)) if normalise else samples
        noise = _noise().repeat(-(-count // NOISE_SAMPLES))[:count].to(samples.device) * FLOOR
        if normalise:
            return torch.addcmul(noise * RMS, samples, RMS / torch.where(rms > 0, rms, 1))
        return torch.addcmul(samples, noise, rms)


@cache
def _noise() -> Tensor:
    """White, with a power of 1. NumPy promises that this generator never changes."""
    return torch.from_numpy(np.random.RandomState(0).standard_normal(NOISE_SAMPLES)).float()


def resampled(samples: Tensor, rate: float, new_rate: float) -> Tensor:
    """(windows, channels, samples). At least one sample is left."""
    if rate == new_rate:
        return samples
    flat = torch.from_numpy(resample(samples.flatten(0, 1).numpy(force=True), rate, new_rate))
    return (flat if flat.shape[1] else flat.new_zeros(len(flat), 1)).unflatten(0, samples.shape[:2]).contiguous()


def _smoothed(means: Tensor) -> Tensor:
    """(windows, channels, frames) moving means. Ends are continued point-symmetrically, which keeps a slope."""
    reach = DRIFT_FRAMES // 2
    mirrored = pad(means, (reach, reach), "reflect")
    return avg_pool1d(2 * pad(means, (reach, reach), "replicate") - mirrored, 2 * reach + 1, 1)


def _tightened(samples: np.ndarray, start: int, stop: int, size: int) -> tuple[int, int]:
    """Without the digital silence in its first and last frames, so that padding changes no sample of the sound."""
    if start:
        differs = (samples[:, start : start + size] != samples[:, start - 1, None]).any(0)
        start += int(differs.argmax())
    if stop < samples.shape[1]:
        differs = (samples[:, max(start, stop - size) : stop] != samples[:, stop, None]).any(0)
        stop -= int(differs[::-1].argmax())
    return start, stop
