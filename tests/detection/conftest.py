import numpy as np
import pytest
import soundfile

from asc.cli.main import main

RATE = 16000
PITCHES = {"high": 2500, "low": 500}
SMALL = [
    "model.width=4",
    "model.hidden=8",
    "optimiser.batch_size=8",
    "optimiser.least_steps=90",
    "optimiser.most_steps=90",
]


def tone(label, seconds, rate=RATE):
    return 0.1 * np.sin(2 * np.pi * PITCHES[label] * np.arange(round(seconds * rate)) / rate)


def scene(events, seconds, seed=0, rate=RATE):
    """Synthetic: a tone for each event, in noise."""
    samples = 0.01 * np.random.default_rng(seed).standard_normal(round(seconds * rate))
    for onset, offset, label in events:
        sound = tone(label, offset - onset, rate)
        samples[round(onset * rate) :][: len(sound)] += sound
    return samples.astype(np.float32)


def events_of(number):
    """The two classes overlap once."""
    shift = 0.23 * number
    return [(1 + shift, 2.2 + shift, "low"), (4 + shift, 5.5 + shift, "high"), (5 + shift, 6.5 + shift, "low")]


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    """Six recordings with Audacity labels, and one without an event."""
    folder = tmp_path_factory.mktemp("field")
    for number, name in enumerate(["ash", "beech", "cedar", "elm", "fir", "oak", "quiet"]):
        events = events_of(number) if name != "quiet" else []
        soundfile.write(folder / f"{name}.wav", scene(events, 12, number), RATE)
        (folder / f"{name}.txt").write_text("".join(f"{a:.2f}\t{b:.2f}\t{label}\n" for a, b, label in events))
    return folder


@pytest.fixture(scope="session")
def detector(field, tmp_path_factory):
    """The folder of a small network's run on the first fold."""
    folder = tmp_path_factory.mktemp("detector")
    paths = [f"data.root={field}", f"cache_dir={folder / 'cache'}", f"output_dir={folder / 'runs'}"]
    assert main(["train", "task=detect", *paths, *SMALL]) == 0
    return next((folder / "runs").glob("cnn-*"))


@pytest.fixture
def sounds():
    """This file's helpers, which tests cannot import."""
    return type("Sounds", (), {"scene": staticmethod(scene), "tone": staticmethod(tone), "small": SMALL})


@pytest.fixture
def command(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run
