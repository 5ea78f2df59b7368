import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from asc.features import lpc


def resonant_frames(seed):
    random = np.random.default_rng(seed)
    poles = random.uniform(0.5, 0.99, 3) * np.exp(1j * random.uniform(0.3, 2.8, 3))
    return lfilter([1], np.poly([*poles, *poles.conj()]).real, random.normal(size=(3, 512))) * np.hamming(512)


@given(st.integers(0, 1000))
def test_the_predictor_solves_the_normal_equations(seed):
    frames = resonant_frames(seed)
    for frame, predictor in zip(frames, lpc.linear_prediction(frames, 18)[0], strict=True):
        correlation = np.correlate(frame, frame, "full")[511:530]
        correlation[0] *= 1 + lpc.NOISE_SHARE
        np.testing.assert_allclose(predictor, solve_toeplitz(correlation[:-1], -correlation[1:]), atol=1e-6)


@given(st.integers(0, 1000), st.sampled_from([2, 10, 18]))
def test_line_spectral_pairs_are_the_roots_of_both_polynomials(seed, order):
    predictors, reflections = lpc.linear_prediction(resonant_frames(seed), order)
    for predictor, pairs in zip(predictors, lpc.line_spectral_pairs(reflections), strict=True):
        padded = np.array([1, *predictor, 0])
        angles = np.angle([*np.roots(padded + padded[::-1]), *np.roots(padded - padded[::-1])])
        np.testing.assert_allclose(pairs, np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)]), atol=1e-7)


@given(st.integers(0, 1000))
def test_the_cepstrum_is_that_of_the_all_pole_spectrum(seed):
    predictors, _ = lpc.linear_prediction(resonant_frames(seed), 18)
    spectra = np.fft.rfft(np.insert(predictors, 0, 1, axis=1), 1 << 14)
    np.testing.assert_allclose(
        lpc.cepstrum(predictors, 13), -2 * np.fft.irfft(np.log(abs(spectra)))[:, 1:14], atol=1e-6
    )


def test_silence_has_a_flat_spectrum():
    predictors, reflections = lpc.linear_prediction(np.zeros((1, 512)), 18)
    assert not predictors.any()
    np.testing.assert_allclose(lpc.line_spectral_pairs(reflections)[0], np.arange(1, 19) * np.pi / 19)
