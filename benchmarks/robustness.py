"""`python -m benchmarks.robustness all|steady [KEY=VALUE...]`: accuracy in % when ESC-10's test clips are changed.

`steady` keeps the five classes without silence. `silence` and `unknown` count as mistakes.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import soxr

import asc
from benchmarks.changes import HARMFUL, HARMLESS
from benchmarks.clips import STEADY, Clip, esc10, rewritten, trained


def right(run: Path, clips: list[Clip], changes: dict) -> dict[str, list[bool]]:
    model, sounds, results = asc.load(run), [clip.read() for clip in clips], {}
    for name, change in changes.items():
        rng = np.random.default_rng(0)
        arrays, rates = zip(*(change(*sound, rng) for sound in sounds), strict=True)
        found = model.predict(arrays, sample_rate=rates[0])
        results[name] = [prediction.label == clip.label for prediction, clip in zip(found, clips, strict=True)]
    return results


def main(classes: str, *overrides: str) -> None:
    clips = [clip for clip in esc10() if classes == "all" or clip.label in STEADY]
    unchanged, results = (lambda x, rate, rng: (x, rate)), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        at_16 = rewritten(clips, folder / "16", lambda x, rate: (soxr.resample(x, rate, 16000), 16000))
        for training, changes in [
            (clips, {"unchanged": unchanged, **HARMLESS, **HARMFUL}),
            (at_16, {"trained at 16 kHz, on 16 kHz": HARMFUL["16 kHz"], "trained at 16 kHz, on 44.1 kHz": unchanged}),
        ]:
            for fold in range(1, 6):
                sides = ([clip for clip in training if (clip.fold == fold) == tested] for tested in (False, True))
                run = trained(folder, *sides, list(overrides))
                for change, own in right(run, [clip for clip in clips if clip.fold == fold], changes).items():
                    results[change] += own
            for change in changes:
                print(f"| {change} | {100 * np.mean(results[change]):.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
