"""What a run prints when it ends."""

import shlex
import sys
from pathlib import Path

from asc.evaluation.run_folder import read_json
from asc.training.run import Run

SYNTHETIC = "The data is synthetic, so these scores say nothing about real sound. For your own: data.root=/your/dataset"


def summary(run: Run, folder: Path, trained: bool, brief: bool) -> str:
    facts, data = read_json(folder / "run.json"), run.settings["data"]
    metrics = read_json(folder / "metrics.json") if facts["scored"] else None
    state = (
        f"trained in {sum(facts['seconds'].values()):.1f} s" if trained else "already finished (force=true retrains)"
    )
    result = f"accuracy {metrics['accuracy']:.1%}" if metrics else "no scores"
    notes = [SYNTHETIC] * run.dataset.synthetic
    if data["channels"] == "stereo" and not facts["stereo_files"]:
        notes.append("Every recording is mono, so data.channels=stereo gives the mono result.")
    if brief:
        return "\n".join(
            [
                f"{folder.name}: {result}{' on synthetic data' * run.dataset.synthetic}, {state}",
                *notes[run.dataset.synthetic and run.number > 0 :],
            ]
        )

    lines = [f"{facts['name']}, fold {facts['fold']}, seed {facts['seed']}: {state}"]
    if metrics:
        weakest = sorted(metrics["per_class"].items(), key=lambda item: item[1])[:3]
        kind = f"{'validation' if data['validation'] else 'test'} {'blocks' if data['decision_seconds'] else 'clips'}"
        lines += [
            f"  Accuracy  {metrics['accuracy']:.1%} of {metrics['n_test']} {kind} ({metrics['macro_accuracy']:.1%} averaged over classes)",
            f"  Weakest   {', '.join(f'{name} {share:.0%}' for name, share in weakest)}",
        ]
    else:
        lines.append(
            f"  Accuracy  not measured: {'the test clips have no labels' if run.split.test else 'it trained on everything'}"
        )
    asc = Path(sys.executable).with_name("asc")
    example = (run.split.test or run.split.train)[0].path
    lines += [
        f"  Files     {_short(folder)}",
        f"  Next      {shlex.join([_short(asc) if asc.exists() else 'asc', 'predict', _short(folder), _short(example)])}",
    ]
    return "\n".join([*lines, *notes])


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
