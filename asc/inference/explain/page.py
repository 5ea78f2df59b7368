"""An explanation as one HTML page, whose size does not grow with the recording."""

import base64
import io
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import soundfile
from torch import Tensor

from asc.inference.explain.explanation import Explanation, Part
from asc.inference.explain.sounds import RATE, by_frequency, excerpt, separated
from asc.inference.tag import Tags

EXCERPT_SECONDS = 12
WIDTH, HEIGHT = 300, 60  # of a plot, in its own units


def render(explanation: Explanation, n_atoms: int) -> str:
    """The `n_atoms` atoms that weigh most, for the label or against it."""
    parts, contributions = explanation.parts, explanation.contributions
    owners = [(number, atom) for number, part in enumerate(parts) for atom in range(part.evidence.shape[1])]
    shown = [index for index in np.argsort(-np.abs(contributions))[:n_atoms] if contributions[index]]
    shown.sort(key=lambda index: -contributions[index])
    chosen = [owners[index] for index in shown]
    onset, offset = _most_telling(explanation)
    original, sounds = _sounds(explanation, chosen, onset, offset)
    atoms = [
        {
            "member": f"{parts[number].member.name}, model {number + 1}" if len(parts) > 1 else "",
            "number": atom,
            "contribution": parts[number].contributions[atom],
            "spectrum": _spectrum(parts[number], atom),
            "activity": _activity(parts[number], atom),
            "sound": sounds.get((number, atom)),
        }
        for number, atom in chosen
    ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8")).render(
        explanation=explanation,
        name=explanation.source.path.name if explanation.source.path else explanation.source.name,
        models=", ".join(dict.fromkeys(explanation.models)),
        classes=list(explanation.prediction.probabilities.items())[:5],
        atoms=atoms,
        largest=np.abs(contributions).max(),
        shown_sum=contributions[shown].sum(),
        total=contributions.sum(),
        n_others=len(contributions) - len(shown),
        original=original,
        onset=onset,
        offset=offset,
        start=explanation.prediction.onset,
        seconds=explanation.prediction.offset - explanation.prediction.onset,
        in_log_odds=isinstance(explanation.prediction, Tags),
        is_event=bool(parts[0].member.extractor.overlap),
        width=WIDTH,
        height=HEIGHT,
    )


def _most_telling(explanation: Explanation) -> tuple[float, float]:
    """The excerpt in which the atoms add most to the score."""
    start, stop = explanation.prediction.onset, explanation.prediction.offset
    if stop - start <= (length := EXCERPT_SECONDS / explanation.parts[0].member.extractor.slowdown):
        return start, stop
    onsets = explanation.parts[0].edges.clip(max=stop - length)
    gains = np.zeros(len(onsets))
    for part in explanation.parts:
        running = np.append(0, part.evidence.sum(1).cumsum())
        gains += np.interp(onsets + length, part.edges, running) - np.interp(onsets, part.edges, running)
    onset = float(onsets[gains.argmax()])
    return onset, onset + length


def _sounds(
    explanation: Explanation, chosen: list[tuple[int, int]], onset: float, offset: float
) -> tuple[str | None, dict[tuple[int, int], str]]:
    extractor = explanation.parts[0].member.extractor
    if extractor.frame_seconds is not None:
        return None, {}
    waveform = excerpt(explanation.source, extractor, onset, offset)
    sounds = {}
    for number, part in enumerate(explanation.parts):
        atoms = [atom for owner, atom in chosen if owner == number]
        if atoms and by_frequency(part.member)[0] is not None:
            apart = separated(explanation.source, part.member, atoms, waveform, onset, offset)
            # One atom among dozens is faint, so each is brought to full level.
            for atom, sound in zip(atoms, apart, strict=True):
                sounds[number, atom] = _encoded(sound * (0.9 / sound.abs().max().clamp(min=1e-6)))
    return _encoded(waveform), sounds


def _encoded(waveform: Tensor) -> str:
    soundfile.write(stream := io.BytesIO(), waveform.numpy(), RATE, format="MP3")
    return f"data:audio/mpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _spectrum(part: Part, atom: int) -> dict[str, Any]:
    frequencies, dictionary = by_frequency(part.member)
    values = dictionary[atom].numpy()
    places = np.linspace(0, WIDTH, len(values))
    if frequencies is None:
        ticks = [(0.0, "band 0"), (WIDTH, str(len(values) - 1))]
    else:
        hertz = frequencies.numpy()
        marks = [mark for mark in (10, 100, 1000, 4000, 16_000, 64_000) if hertz[0] <= mark <= hertz[-1]]
        names = [f"{mark // 1000} kHz" if mark >= 1000 else f"{mark} Hz" for mark in marks]
        ticks = list(zip(np.interp(marks, hertz, places).tolist(), names, strict=True))
    return {"points": _area(places, values), "ticks": ticks}


def _activity(part: Part, atom: int) -> dict[str, Any]:
    start, seconds = part.edges[0], part.edges[-1] - part.edges[0]
    points = _area((part.edges.repeat(2)[1:-1] - start) / seconds * WIDTH, part.activations[:, atom].repeat(2))
    times = {share: round(start + share * seconds, 1 if seconds > 0.5 else 3) for share in (0, 0.5, 1)}
    return {"points": points, "ticks": [(share * WIDTH, f"{time:.10g} s") for share, time in times.items()]}


def _area(places: np.ndarray, values: np.ndarray) -> str:
    """The corners of the area under a curve, which is scaled to the plot's height."""
    heights = HEIGHT * (1 - values / (values.max() or 1))
    corners = [(0, HEIGHT), *zip(places, heights, strict=True), (WIDTH, HEIGHT)]
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
