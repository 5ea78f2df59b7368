"""When the sound in a clip from a class folder is active, going by its level."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from asc.audio import open_audio
from asc.data.generated import in_threads
from asc.data.recording import Recording
from asc.errors import UserError
from asc.features.channels import mix
from asc.features.powers import frame_powers
from asc.tasks.events import Runs

FRAME_SECONDS, LONGEST_PAUSE = 0.02, 1.0  # in a clip of 5 s or more. A shorter one has both in proportion
RANGE = 10 ** (-25 / 10)  # the sound is active within 25 dB of its loudest frame
CLEAR = 16  # a floor that lies 12 dB below that frame is the clip's background, and the sound is 3 dB above it


def with_activity(recordings: Sequence[Recording]) -> list[Recording]:
    """Isolated clips get times for their labels."""
    return in_threads(_timed, recordings)


def _timed(recording: Recording) -> Recording:
    with suppress(UserError):  # named when all the recordings are read
        if recording.isolated:
            times = _active_times(recording)
            return replace(recording, events=tuple((*each, label) for each in times for label in recording.labels))
    return recording


def _active_times(recording: Recording) -> list[tuple[float, float]]:
    stream = open_audio(recording.path)
    scale = min(1.0, (stream.seconds or 5) / 5)
    size = max(2, round(max(FRAME_SECONDS * scale, 0.0005) * stream.rate))
    seconds = size / stream.rate
    windows = (torch.from_numpy(mix(samples, align=True)) for _, samples in stream.windows(4096 * seconds, 0))
    powers = np.concatenate([frame_powers(each[None], size)[0].numpy() for each in windows])
    floor, peak = np.quantile(powers, 0.1), powers.max()
    level = max(RANGE * peak, 2 * floor * (peak > CLEAR * floor))
    runs = Runs.above(powers, level).joined(int(LONGEST_PAUSE * scale / seconds))
    return list(zip((runs.starts * seconds).tolist(), (runs.stops * seconds).tolist(), strict=True))
