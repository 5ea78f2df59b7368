"""The built-in demo: synthetic stereo scenes, in the layout of TUT Acoustic Scenes 2017.

Scenes share their kinds of event and differ in how often each happens. Every location has its own colouring, levels
and instances of the events, so a model must generalise to places that it has not heard.
"""

from functools import partial
from pathlib import Path

import numpy as np

from asc.data.generated import generated, in_threads, write_wav
from asc.data.synthetic.synthesis import PINK, Synthesiser, add, band, gain, response, unit

VERSION = 1  # raise it when the audio changes
RATE = 44100
CLIP_SAMPLES = 4 * RATE
FOLDS = 4
LOCATIONS = 24  # of each scene
CLIPS = 2  # at each location

EVENT_SECONDS = {
    "voice": 1.2,
    "music": 2,
    "engine": 2.5,
    "swell": 2,
    "bird": 0.7,
    "knock": 0.2,
    "clink": 0.3,
    "beep": 0.3,
}
# The centre of the scene's own noise in Hz, and its events' mean counts in a clip.
SCENES: dict[str, tuple[float, dict[str, float]]] = {
    "beach": (1300, {"swell": 2.5, "bird": 0.7, "voice": 0.7}),
    "bus": (90, {"engine": 2.5, "voice": 1, "beep": 0.5, "knock": 1}),
    "cafe": (800, {"voice": 3, "clink": 4, "music": 0.7}),
    "office": (300, {"knock": 5, "voice": 0.7, "beep": 0.7, "clink": 0.7}),
    "park": (2600, {"bird": 3, "voice": 0.7, "swell": 0.7, "knock": 1}),
    "shop": (500, {"music": 2, "beep": 2, "voice": 1.5, "clink": 1}),
    "street": (170, {"swell": 2, "engine": 1.5, "knock": 1.5, "voice": 0.7}),
}
COLOURING_DB = 2
EVENT_DB = -3  # against the noise
LARGEST_DELAY = 30  # samples between the ears


def write_demo(cache_dir: Path) -> Path:
    """The demo's folder, written on first use."""
    return generated(cache_dir / f"synthetic-demo-{VERSION}", _write)


def _write(folder: Path) -> None:
    places = [(scene, location) for scene in SCENES for location in range(LOCATIONS)]
    names = in_threads(partial(_write_location, folder), places)
    clips = [(name, *place) for place, its_names in zip(places, names, strict=True) for name in its_names]
    lists = {"meta.txt": [f"{name}\t{scene}\t{scene}{location:02}" for name, scene, location in clips]}
    for fold in range(FOLDS):
        prefix = f"evaluation_setup/fold{fold + 1}"
        tested = [(name, scene) for name, scene, location in clips if location % FOLDS == fold]
        lists[f"{prefix}_train.txt"] = [
            f"{name}\t{scene}" for name, scene, location in clips if location % FOLDS != fold
        ]
        lists[f"{prefix}_test.txt"] = [name for name, _ in tested]
        lists[f"{prefix}_evaluate.txt"] = [f"{name}\t{scene}" for name, scene in tested]
    (folder / "evaluation_setup").mkdir()
    for name, lines in lists.items():
        (folder / name).write_text("\n".join(lines) + "\n")


def _write_location(folder: Path, place: tuple[str, int]) -> list[str]:
    scene, location = place
    random = np.random.default_rng([list(SCENES).index(scene), location])
    synthesiser = Synthesiser(RATE, random)
    centre, counts = SCENES[scene]
    noise = response(PINK + band(centre * 2 ** random.normal(0, 0.25)).clip(-12), CLIP_SAMPLES, RATE)
    noise = unit(noise) * CLIP_SAMPLES**0.5  # an RMS of 1 after the inverse FFT
    colouring = response(synthesiser.colour(COLOURING_DB), CLIP_SAMPLES, RATE)
    events = [
        (getattr(synthesiser, kind)(EVENT_SECONDS[kind]) * gain(random.normal(EVENT_DB, 2)), count)
        for kind, count in counts.items()
    ]
    peak = gain(random.uniform(-20, -4))
    names = []
    for clip in range(CLIPS):
        spectra = np.fft.rfft(_scatter(events, random))
        for spectrum in spectra:
            spectrum += noise * synthesiser.noise_spectrum(CLIP_SAMPLES)
        stereo = np.fft.irfft(spectra * colouring)
        seconds = CLIP_SAMPLES // RATE
        names.append(f"audio/{scene}{location:02}_{clip * seconds}_{(clip + 1) * seconds}.wav")
        write_wav(folder / names[-1], stereo * (peak / np.abs(stereo).max()), RATE)
    return names


def _scatter(events: list[tuple[np.ndarray, float]], random: np.random.Generator) -> np.ndarray:
    """(2, samples): each sound a random number of times, from random directions and distances."""
    stereo = np.zeros((2, CLIP_SAMPLES), np.float32)
    for sound, count in events:
        for start in random.integers(CLIP_SAMPLES - len(sound) // 2, size=random.poisson(count)):
            rightwards, loudness = random.random(), gain(random.normal(0, 3))
            for channel, nearness in zip(stereo, (1 - rightwards, rightwards), strict=True):
                add(channel, sound * (loudness * (2 * nearness) ** 0.5), start + int(LARGEST_DELAY * (1 - nearness)))
    return stereo
