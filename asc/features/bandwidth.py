"""Which frequencies a recording holds."""

import numpy as np

FRAME = 512
TAPER = np.kaiser(FRAME, 10).astype(np.float32)
USUAL_TOPS = (4000, 5512.5, 8000, 11025, 12000)  # Hz: half of the low sample rates in common use
CLIFF = 100  # 20 dB
RISE = 16  # 12 dB
ULTRASOUND = 20_000  # Hz
MUCH_LESS = 0.6  # of a band


def spectra(samples: np.ndarray, most: int) -> np.ndarray:
    """(channels, samples) -> (frames, bins) powers, of at most `most` evenly spaced frames."""
    padded = np.pad(samples, ((0, 0), (0, FRAME - samples.shape[1])), "edge") if samples.shape[1] < FRAME else samples
    frames = np.lib.stride_tricks.sliding_window_view(padded, FRAME, axis=1)
    frames = frames[:, :: max(FRAME // 2, -(-frames.shape[1] // most))]
    spectrum = np.fft.rfft((frames - frames.mean(2, keepdims=True)) * TAPER)
    return (spectrum.real**2 + spectrum.imag**2).sum(0)


def bandwidth(powers: np.ndarray, rate: float, below: float = np.inf) -> float:
    """Half the rate, in Hz. Or half of a lower one, where a full spectrum ends in the cliff that resampling leaves."""
    mean = powers.mean(0)
    for top in (each for each in USUAL_TOPS if 2.5 * each < rate and each < below):
        low, middle, high, beyond = (round(share * top / rate * FRAME) for share in (0.1, 0.6, 0.8, 1.15))
        if middle < high and (above := CLIFF * mean[beyond:].max()) < mean[middle:high].max():
            edge = np.median(mean[middle:high])
            if above < edge < 10 * np.median(mean[low:middle]):
                return top
    return rate / 2


def highest_sound(powers: np.ndarray, rate: float) -> float:
    """The upper end in Hz of the highest peak that the spectrum rises to, or 0. Most sounds only fall off upward.

    An audible peak must be within 3 dB of the strongest above 1 kHz. Microphones are weak in ultrasound: there, 30 dB.
    """
    peaks = np.convolve(np.pad(powers.max(0), 2, "edge"), np.ones(5), "valid")
    hertz = np.fft.rfftfreq(FRAME, 1 / rate)
    valleys = np.array([peaks[number // 2 : number + 1].min() for number in range(len(peaks))])
    least = peaks[hertz >= min(1000, rate / 4)].max() / np.where(hertz > ULTRASOUND, 1000, 2)
    if not len(rises := np.flatnonzero((peaks > RISE * valleys) & (peaks > least))):
        return 0.0
    lower = np.append(peaks[rises[-1] :] < peaks[rises[-1]] / 10, True)
    return float(hertz[rises[-1] + lower.argmax() - 1])
