"""The demo for detection: synthetic field recordings, named by their start as a recorder names them."""

from functools import partial
from pathlib import Path

import numpy as np

from asc.data.generated import generated, in_threads, write_wav
from asc.data.labels.annotation import Stretch
from asc.data.labels.audacity import audacity_lines
from asc.data.synthetic.synthesis import PINK, Synthesiser, add, gain
from asc.files import write_csv

VERSION = 1  # raise it when the audio changes
RATE, SECONDS = 16_000, 30
ANNOTATED, NEW = "annotated", "new"
N_ANNOTATED, N_NEW = 15, 5
CLASSES = {"bird": (0.6, 1.5), "engine": (2, 4), "voice": (1, 2.5)}  # the least and the most seconds of an event
OTHERS = {"swell": (1, 3), "knock": (0.2, 0.4), "beep": (0.2, 0.6), "music": (1, 2)}  # they are not annotated
SLOT_SECONDS = 6  # a class sounds at most once in each
EVENT_DB = (-6, 12)  # against the noise


def write_field_demo(cache_dir: Path) -> Path:
    """The folder that holds `annotated/`, `new/` and the events of the latter in `new.csv`, written on first use."""
    return generated(cache_dir / f"synthetic-field-{VERSION}", write_recordings)


def write_recordings(folder: Path) -> None:
    names = [
        f"{ANNOTATED if day < N_ANNOTATED else NEW}/202605{day + 1:02}_053000" for day in range(N_ANNOTATED + N_NEW)
    ]
    rows: list[tuple[object, ...]] = [("path", "onset", "offset", "label")]
    for name, events in zip(names, in_threads(partial(_write_recording, folder), enumerate(names)), strict=True):
        if name.startswith(ANNOTATED):
            (folder / f"{name}.txt").write_text("".join(audacity_lines(events, CLASSES)))
        else:
            rows += ((f"{name}.wav", *event) for event in events)
    write_csv(folder / f"{NEW}.csv", rows)


def _write_recording(folder: Path, numbered: tuple[int, str]) -> list[Stretch]:
    number, name = numbered
    random = np.random.default_rng(number)
    synthesiser = Synthesiser(RATE, random)
    track, events = synthesiser.noise(SECONDS, PINK + synthesiser.colour(4)), []
    for kind, lengths in (CLASSES | OTHERS).items():
        for slot in range(0, SECONDS, SLOT_SECONDS):
            if random.random() < 0.4:
                seconds = round(random.uniform(*lengths), 2)
                onset = round(slot + random.uniform(0.5, SLOT_SECONDS - seconds - 0.5), 2)
                add(track, getattr(synthesiser, kind)(seconds) * gain(random.uniform(*EVENT_DB)), round(onset * RATE))
                events += [(onset, round(onset + seconds, 2), kind)] * (kind in CLASSES)
    write_wav(folder / f"{name}.wav", track * (gain(random.uniform(-20, -3)) / np.abs(track).max()), RATE)
    return sorted(events)
