"""The 50 conventional features, beside librosa with LPC and LSP frame by frame."""

import librosa
import numpy as np
import scipy.linalg
import scipy.signal
import torch

from asc.data.synthetic.synthesis import Synthesiser
from asc.features.conventional import Conventional
from benchmarks.harness import Row, best_seconds

RATE = 16000
FRAME = 512
SECONDS = 9.6


def with_librosa(waveform: np.ndarray) -> np.ndarray:
    """The same features of whole frames, (frames, 50), sharing no code with asc."""
    framing = {"frame_length": FRAME, "hop_length": FRAME}
    magnitudes = np.abs(librosa.stft(waveform, n_fft=FRAME, hop_length=FRAME, window="hamming", center=False))
    bands = librosa.feature.melspectrogram(S=magnitudes**2, sr=RATE, n_mels=40, htk=True, norm=None)
    windowed = librosa.util.frame(waveform, **framing, axis=0) * scipy.signal.get_window("hamming", FRAME)
    unit = librosa.util.normalize(magnitudes, norm=2)
    hertz = librosa.fft_frequencies(sr=RATE, n_fft=FRAME)
    tonal = (hertz >= 500) & (hertz <= 4000)
    chroma = np.zeros((12, len(windowed)))
    np.add.at(chroma, np.rint(librosa.hz_to_midi(hertz[tonal])).astype(int) % 12, magnitudes[tonal] ** 2)
    rows = [
        librosa.feature.zero_crossing_rate(waveform, **framing, center=False),
        np.log(librosa.feature.rms(y=waveform, **framing, center=False) ** 2 + 1e-10),
        librosa.feature.mfcc(S=np.log(bands + 1e-8), n_mfcc=13),
        np.transpose([_lsp_and_lpcc(frame) for frame in windowed]),
        np.append(0, np.linalg.norm(np.diff(unit), axis=0)),
        librosa.feature.spectral_bandwidth(S=magnitudes, sr=RATE),
        librosa.feature.spectral_centroid(S=magnitudes, sr=RATE),
        chroma.max(0) / (chroma.sum(0) + 1e-8),
    ]
    return np.vstack(rows).T


def _lsp_and_lpcc(frame: np.ndarray) -> np.ndarray:
    # librosa.lpc is Burg's method, which gives other coefficients than the autocorrelation method.
    correlation = librosa.autocorrelate(frame, max_size=19)
    correlation[0] *= 1 + 1e-9
    inverse = np.array([1, *scipy.linalg.solve_toeplitz(correlation[:-1], -correlation[1:]), 0])
    angles = np.angle([*np.roots(inverse + inverse[::-1]), *np.roots(inverse - inverse[::-1])])
    # n c_n is the impulse response of z A'(z) / A(z).
    scaled = scipy.signal.lfilter(-np.arange(20) * inverse, inverse, np.eye(14)[0])
    return np.append(np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)]), scaled[1:] / np.arange(1, 14))


def run() -> list[Row]:
    synthesiser = Synthesiser(RATE, np.random.default_rng(0))
    waveform = 0.05 * synthesiser.voice(SECONDS) + 0.02 * synthesiser.background(SECONDS)
    front_end, tensor = Conventional(), torch.from_numpy(waveform)
    expected = with_librosa(waveform)
    difference = np.max(np.abs(front_end(tensor).numpy() - expected) / expected.std(0))
    return [
        Row(
            f"conventional features of a {SECONDS} s clip",
            "librosa, with LPC and LSP frame by frame",
            best_seconds(lambda: with_librosa(waveform), 10),
            best_seconds(lambda: front_end(tensor), 10),
            10,
            f"largest difference: {difference:.0e} of a feature's standard deviation",
        )
    ]
