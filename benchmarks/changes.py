"""Changes to a clip: those that a listener would not mind, and those that do take something away."""

import io

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, fftconvolve, sosfilt

QUIET_PEAK = 0.02


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples))))


def quiet(samples):
    return samples * (QUIET_PEAK / (np.abs(samples).max() or 1))


def hiss(samples, seconds, rate, rng, below_db=40):
    return rng.standard_normal(round(seconds * rate)) * rms(samples) * 10 ** (-below_db / 20)


def inserted(samples, part, rng):
    return np.insert(samples, rng.integers(len(samples)), part)


def clicked(samples, length, rng):
    samples, start = quiet(samples), rng.integers(len(samples) - length)
    samples[start : start + length] = rng.choice([-0.95, 0.95], length)
    return samples


def as_mp3(samples, rate):
    """64 kbit/s, which libsndfile counts from 320 down to 32."""
    options = {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": (320 - 64) / (320 - 32)}
    soundfile.write(stream := io.BytesIO(), samples.clip(-1, 1), rate, **options)
    return soundfile.read(io.BytesIO(stream.getvalue()))[0]


def in_a_room(samples, rate, rng):
    """A synthetic room whose echo falls by 60 dB in 0.5 s, and is as strong as the direct sound."""
    echo = rng.standard_normal(rate // 2) * 10 ** -np.linspace(0, 3, rate // 2)
    return fftconvolve(samples, np.append(1, echo / np.linalg.norm(echo)))[: len(samples)]


def by_telephone(samples, rate):
    return soxr.resample(sosfilt(butter(4, [300, 3400], "bandpass", fs=rate, output="sos"), samples), rate, 8000)


# Each takes samples, their rate and a random generator, and gives samples and their rate.
HARMLESS = {
    "0.7 s of zeros before": lambda x, rate, rng: (np.pad(x, (round(0.7 * rate), 0)), rate),
    "0.7 s of zeros within": lambda x, rate, rng: (inserted(x, np.zeros(round(0.7 * rate)), rng), rate),
    "20 s of zeros after": lambda x, rate, rng: (np.pad(x, (0, 20 * rate)), rate),
    "5 s of hiss after, 40 dB down": lambda x, rate, rng: (np.append(x, hiss(x, 5, rate, rng)), rate),
    "1 s of that hiss within": lambda x, rate, rng: (inserted(x, hiss(x, 1, rate, rng), rng), rate),
    "40 dB quieter": lambda x, rate, rng: (x / 100, rate),
    "quiet, with a DC offset": lambda x, rate, rng: (quiet(x) + 0.1, rate),
    "quiet, with a click of one sample": lambda x, rate, rng: (clicked(x, 1, rng), rate),
    "quiet, with a click of 5 ms": lambda x, rate, rng: (clicked(x, rate // 200, rng), rate),
    "two channels in opposite phase": lambda x, rate, rng: (np.stack([x, -x]), rate),
    "that hiss throughout": lambda x, rate, rng: (x + hiss(x, len(x) / rate, rate, rng), rate),
}
HARMFUL = {
    "8 kHz": lambda x, rate, rng: (soxr.resample(x, rate, 8000), 8000),
    "16 kHz": lambda x, rate, rng: (soxr.resample(x, rate, 16000), 16000),
    "MP3 at 64 kbit/s": lambda x, rate, rng: (as_mp3(x, rate), rate),
    "telephone band": lambda x, rate, rng: (by_telephone(x, rate), 8000),
    "reverberation": lambda x, rate, rng: (in_a_room(x, rate, rng), rate),
    "white noise at 10 dB": lambda x, rate, rng: (x + hiss(x, len(x) / rate, rate, rng, 10), rate),
}
