"""Linear prediction of many frames at once. The predictor's inverse filter is A(z) = 1 + sum of a_i z^-i."""

import numpy as np

NOISE_SHARE = 1e-9  # white noise added at -90 dB, which keeps the filter of a pure tone stable
SILENCE = 1e-20


def linear_prediction(frames: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """(frames, samples) -> a_1..a_order and the reflection coefficients, (frames, order) each.

    The autocorrelation method, by Levinson's recursion. Silence gives A(z) = 1.
    """
    frames = frames.astype(np.float64)
    size = frames.shape[1]
    correlation = np.stack([np.vecdot(frames[:, lag:], frames[:, : size - lag]) for lag in range(order + 1)])
    error = correlation[0] * (1 + NOISE_SHARE) + SILENCE
    predictor, reflections = np.zeros((2, order, len(frames)))
    for step in range(order):
        known = predictor[:step]
        reflection = -(correlation[step + 1] + (known * correlation[step:0:-1]).sum(0)) / error
        known += reflection * known[::-1]
        predictor[step] = reflections[step] = reflection
        error *= 1 - reflection**2
    return predictor.T, reflections.T


def line_spectral_pairs(reflections: np.ndarray) -> np.ndarray:
    """(frames, order), for an even order p -> the roots of A(z) +- z^-(p+1) A(1/z), as rising angles within (0, pi).

    In x = 2 cos(angle / 2) the first polynomial obeys P[m+1] = x P[m] - b[m] P[m-1], the split Levinson recursion,
    with b[m] = (1 + k[m-1]) (1 - k[m]) and k[0] = 1. The second does with k negated, and b[1] = 0. So the x^2 are
    the eigenvalues of a symmetric tridiagonal matrix of size p / 2, and no search can miss two roots that lie close.
    """
    signed = np.stack([reflections, -reflections], axis=1)
    weights = 1 - signed
    weights[:, :, 1:] *= 1 + signed[:, :, :-1]
    weights[:, :, 0] *= [2, 0]
    odd, even = weights[:, :, 0::2], weights[:, :, 1::2]
    index = np.arange(odd.shape[2])
    lower = np.zeros((*odd.shape, len(index)))
    lower[:, :, index, index] = odd + even
    lower[:, :, index[1:], index[:-1]] = np.sqrt(even[:, :, :-1] * odd[:, :, 1:])
    cosines = np.linalg.eigvalsh(lower).reshape(reflections.shape) / 2 - 1
    return np.sort(np.arccos(cosines.clip(-1, 1)))


def cepstrum(predictor: np.ndarray, count: int) -> np.ndarray:
    """(frames, order) -> c_1..c_count of log(1 / A(z)), for count <= order: n c_n = -n a_n - sum of i c_i a_(n-i)."""
    coefficients = predictor.T
    scaled = np.zeros((count, len(predictor)))
    for step in range(count):
        scaled[step] = -(step + 1) * coefficients[step] - (scaled[:step] * coefficients[:step][::-1]).sum(0)
    return scaled.T / np.arange(1, count + 1)
