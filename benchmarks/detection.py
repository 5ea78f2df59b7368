"""`python -m benchmarks.detection TRAIN.csv FOLDER TRUE.csv [--peer PYTHON]`: detectors, beside OpenSoundscape.

Each model trains on everything in TRAIN.csv, with an empty cache, and then finds the events in FOLDER at its own
thresholds. asc's times are those of whole commands, and the last one is without their start. The peer's leave out its
start too. `--peer` is the Python of an environment that has it.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path

import asc
from asc.evaluation.events.matching import EventCounts, Tolerance
from asc.inference.detect.reference import read_events
from benchmarks.processes import ASC, measure, train


def scores_of(found: Path, true: Path, folder: Path) -> list[str]:
    files = sorted(path.resolve() for path in folder.iterdir())
    expected, events = read_events(true, files, None)[0], {file: [] for file in files}
    for row in csv.DictReader(found.read_text().splitlines()):
        events[Path(row["path"]).resolve()].append((float(row["onset"]), float(row["offset"]), row["label"]))
    counts = EventCounts(sorted({label for own in expected.values() for *_, label in own}), Tolerance())
    for file in files:
        counts.add(expected.get(file, []), events[file], 1)
    scores = counts.scores()
    return [f"{scores['segment_f1']:.3f}", str(scores["false_alarms"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "folder", "true"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--models", nargs="*", default=["best", "scratch", "tnmf_as"])
    parser.add_argument("--peer")
    parser.add_argument("--keep", type=Path, help="a folder for the runs and the events")
    options = parser.parse_args()
    print("| system | F1 | false alarms | train, s | detect, s | the same once started |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for model in options.models:
            folder = (options.keep or Path(scratch)) / model
            keys = "task=detect", f"model={model}", f"data.root={options.train}", "data.fold=all"
            trained, (run,) = train(folder, *keys)
            detected = measure(ASC, "detect", run, options.folder, "-o", found := folder / "events.csv")
            (detector := asc.load(run)).detect(min(options.folder.iterdir()))
            start = time.perf_counter()
            detector.detect(options.folder)
            seconds = [f"{each:.1f}" for each in (trained.seconds, detected.seconds, time.perf_counter() - start)]
            print("", model, *scores_of(found, options.true, options.folder), *seconds, "", sep=" | ", flush=True)
        if options.peer:
            script, found = (
                Path(__file__).with_name("opensoundscape_peer.py"),
                (options.keep or Path(scratch)) / "peer.csv",
            )
            times = json.loads(subprocess.check_output([options.peer, script, options.train, options.folder, found]))
            seconds = [f"{times['train']:.1f}", "", f"{times['detect']:.1f}"]
            print("", "OpenSoundscape", *scores_of(found, options.true, options.folder), *seconds, "", sep=" | ")


if __name__ == "__main__":
    main()
