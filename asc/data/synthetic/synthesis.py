"""Synthetic sounds, for the demo and for mixtures without sources. Each is (samples,) in float32, at an RMS of 1."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

KNOTS_HZ = 20 * 2.0 ** np.arange(11)  # a colour is a gain in dB at each of these
PINK = -3.0 * np.arange(len(KNOTS_HZ))
VOWEL_FORMANTS = np.array([[730, 1090, 2440], [530, 1840, 2480], [270, 2290, 3010], [570, 840, 2410], [300, 870, 2240]])
PENTATONIC = np.array([0, 2, 4, 7, 9, 12, 14, 16])
CYCLE_SAMPLES = 4096


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(sound: np.ndarray) -> float:
    return float(np.sqrt(np.square(sound).mean()))


def unit(sound: np.ndarray) -> np.ndarray:
    return (sound / rms(sound)).astype(np.float32, copy=False)


def add(track: np.ndarray, sound: np.ndarray, start: int) -> None:
    """Add as much of `sound` as fits."""
    part = track[start : start + len(sound)]
    part += sound[: len(part)]


def response(colour: np.ndarray, samples: int, rate: int) -> np.ndarray:
    """A colour's gain at each bin of a real FFT."""
    return 10 ** (np.interp(_octaves(samples, rate), np.arange(len(KNOTS_HZ)), colour).astype(np.float32) / 20)


@lru_cache(maxsize=4)
def _octaves(samples: int, rate: int) -> np.ndarray:
    return np.log2(np.fft.rfftfreq(samples, 1 / rate).clip(KNOTS_HZ[0]) / KNOTS_HZ[0])


def band(centre_hz: float) -> np.ndarray:
    """A colour that falls by 12 dB an octave on both sides."""
    return -12 * np.abs(np.log2(KNOTS_HZ / centre_hz))


@dataclass(frozen=True)
class Synthesiser:
    rate: int
    random: np.random.Generator

    def times(self, seconds: float) -> np.ndarray:
        return np.arange(round(seconds * self.rate), dtype=np.float32) / self.rate

    def colour(self, decibels: float) -> np.ndarray:
        """A random colour with this standard deviation."""
        return self.random.normal(0, decibels, len(KNOTS_HZ))

    def noise_spectrum(self, samples: int) -> np.ndarray:
        """The real FFT of white noise, at a power of 1 a bin."""
        parts = self.random.random(2 * (samples // 2 + 1), np.float32) - 0.5
        return (parts * 6**0.5).view(np.complex64)

    def noise(self, seconds: float, colour: np.ndarray) -> np.ndarray:
        samples = round(seconds * self.rate)
        size = 1 << samples.bit_length()  # a size with large prime factors is many times slower
        return unit(np.fft.irfft(self.noise_spectrum(size) * response(colour, size, self.rate))[:samples])

    def tone(self, pitch: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
        """A pitch in Hz for every sample, and each harmonic's amplitude. Those past Nyquist are left out."""
        audible = harmonics[: int(self.rate / 2 / pitch.max())]
        cycle = unit(
            np.fft.irfft([0, *(audible * np.exp(2j * np.pi * self.random.random(len(audible))))], CYCLE_SAMPLES)
        )
        phase = np.cumsum(pitch, dtype=np.float64) * (CYCLE_SAMPLES / self.rate)
        return cycle[phase.astype(np.int64) & (CYCLE_SAMPLES - 1)]

    def voice(self, seconds: float) -> np.ndarray:
        """One speaker: gliding vowels, hisses and short pauses."""
        pitch, tract = self.random.uniform(90, 240), self.random.uniform(0.9, 1.2)
        hiss = 0.3 * self.noise(0.08, band(self.random.uniform(3000, 6000)))
        track = np.zeros_like(self.times(seconds))
        start = 0
        while start < len(track):
            if self.random.random() < 0.3:
                add(track, hiss, start)
                start += len(hiss)
            samples = round(self.random.uniform(0.1, 0.28) * self.rate)
            glide = pitch * np.linspace(self.random.uniform(0.85, 1.2), self.random.uniform(0.85, 1.2), samples)
            partials = glide.mean() * np.arange(1, 50)
            formants = tract * self.random.choice(VOWEL_FORMANTS)
            harmonics = (1 / (1 + ((partials[:, None] - formants) / 90) ** 2)) @ [1, 0.5, 0.25]
            add(track, self.tone(glide, harmonics) * _arch(samples) * self.random.uniform(0.5, 1), start)
            start += samples + round(self.random.choice([0.01, 0.03, 0.2]) * self.rate)
        return unit(track)

    def music(self, seconds: float) -> np.ndarray:
        """One band: a melody and a bass in one key and timbre, over a drum."""
        tonic, beat = self.random.uniform(180, 420), self.random.uniform(0.2, 0.45)
        timbre = self.random.random(12) * np.arange(1, 13) ** -self.random.uniform(0.7, 2)
        times = self.times(2 * beat)
        envelope = np.exp(-times * self.random.uniform(1, 6)) * _arch(len(times)) ** 0.3
        drum = self.random.uniform(0, 0.6) * self.knock(0.15)
        track = np.zeros_like(self.times(seconds))
        for count, start in enumerate(range(0, len(track), len(times) // 2)):
            for octave in (1,) if count % 2 else (1, 0.25):
                pitch = octave * tonic * 2 ** (self.random.choice(PENTATONIC) / 12)
                add(track, self.tone(np.full(len(times), pitch), timbre) * envelope, start)
            add(track, drum, start)
        return unit(track)

    def engine(self, seconds: float) -> np.ndarray:
        times = self.times(seconds)
        pitch = self.random.uniform(30, 90) * (1 + 0.05 * np.sin(times * self.random.uniform(0.5, 2)))
        return unit(self.tone(pitch, self.random.random(30) / np.arange(1, 31)) * _arch(len(times)) ** 0.3)

    def swell(self, seconds: float) -> np.ndarray:
        """A passing car, a wave or a gust."""
        noise = self.noise(seconds, band(self.random.uniform(400, 1500)))
        return unit(noise * _arch(len(noise)))

    def bird(self, seconds: float) -> np.ndarray:
        position = np.modf(self.times(seconds) * self.random.uniform(4, 12))[0]
        pitch = self.random.uniform(2200, 4500) * (1 + self.random.uniform(-0.3, 0.3) * position)
        return unit(self.tone(pitch, np.array([1, 0.1])) * np.sin(2 * np.pi * position).clip(0))

    def knock(self, seconds: float) -> np.ndarray:
        """A step or a door."""
        return unit(
            self.noise(seconds, band(self.random.uniform(120, 700))) * np.exp(-6 / seconds * self.times(seconds))
        )

    def clink(self, seconds: float) -> np.ndarray:
        times = self.times(seconds)
        modes = self.random.uniform(2000, 7500, (3, 1)).astype(np.float32)
        return unit(np.sin(2 * np.pi * modes * times).sum(0) * np.exp(-6 / seconds * times))

    def beep(self, seconds: float) -> np.ndarray:
        samples = round(seconds * self.rate)
        pitch = np.full(samples, self.random.uniform(900, 2000))
        return unit(self.tone(pitch, np.array([1, 0, 0.3])) * _arch(samples) ** 0.3)

    def background(self, seconds: float) -> np.ndarray:
        """One place: coloured noise, and one kind of sound that comes back."""
        track = self.noise(seconds, PINK + self.colour(6))
        kind, length = [(self.engine, 3), (self.swell, 2), (self.bird, 1), (self.knock, 0.3)][self.random.integers(4)]
        sound = kind(length)
        for start in self.random.integers(len(track), size=round(seconds / 1.5)):
            add(track, sound * self.random.uniform(0.5, 2), start)
        return unit(track)


def _arch(samples: int) -> np.ndarray:
    """Rises from 0 to 1 and falls again."""
    return 1 - np.linspace(-1, 1, samples, dtype=np.float32) ** 2
