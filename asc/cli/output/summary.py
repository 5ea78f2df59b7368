"""What a run prints when it ends."""

import logging
import shlex
import sys
from pathlib import Path
from typing import Any

from asc.evaluation.events.lines import main_key, score_lines, score_text
from asc.evaluation.runs.naming import flatten
from asc.evaluation.runs.run_folder import is_trial, read_json
from asc.text import printable
from asc.training.run import Run

SYNTHETIC = "The data is synthetic, so these scores say nothing about real sound. For your own: data.root=/your/dataset"
TRIAL = "This is a trial (trainer.fast_dev_run), so reports and folders of models leave it out."

log = logging.getLogger(__name__)


def print_result(run: Run, folder: Path, latest: Path | None, trained: bool, in_sweep: bool) -> None:
    facts = read_json(folder / "run.json")
    text = _one_line(run, folder, facts, trained) if in_sweep else _summary(run, folder, facts, latest, trained)
    print(text, flush=True)
    if run.config["data"]["channels"] == "stereo" and not facts["stereo_files"]:
        log.warning("Every recording is mono, so data.channels=stereo gives the mono result.")


def _one_line(run: Run, folder: Path, facts: dict[str, Any], trained: bool) -> str:
    result = "no scores"
    if metrics := facts["scored"] and read_json(folder / "metrics.json"):
        key = main_key(metrics)
        result = (
            f"accuracy {metrics['accuracy']:.1%}" if "accuracy" in metrics else f"F1 {score_text(key, metrics[key])}"
        )
    line = f"{folder.name}: {result}{' on synthetic data' * run.dataset.synthetic}, {_state(facts, trained)}"
    return "\n".join([line, *_cautions(run) * (not run.job.number)])


def _summary(run: Run, folder: Path, facts: dict[str, Any], latest: Path | None, trained: bool) -> str:
    data = run.config["data"]
    lines = [f"{facts['name']}, fold {facts['fold']}, seed {facts['seed']}: {_state(facts, trained)}"]
    task = run.settings.task
    if facts["scored"] and not task.is_exclusive:
        metrics = read_json(folder / "metrics.json")
        key = main_key(metrics)
        weakest = sorted((own[key], name) for name, own in metrics["per_class"].items() if own[key] is not None)[:3]
        lines += (f"  {title:<10}{text}" for title, text in score_lines(metrics))
        lines += [f"  Weakest   {', '.join(f'{name} {f1:.2f}' for f1, name in weakest)}"] * bool(weakest)
    elif facts["scored"]:
        metrics = read_json(folder / "metrics.json")
        weakest = sorted(metrics["per_class"].items(), key=lambda item: item[1])[:3]
        kind = f"{'validation' if data['validation'] else 'test'} {'blocks' if data['decision_seconds'] else 'clips'}"
        macro = f"{metrics['macro_accuracy']:.1%} averaged over classes"
        lines.append(f"  Accuracy  {metrics['accuracy']:.1%} of {metrics['n_test']} {kind} ({macro})")
        lines.append(f"  Weakest   {', '.join(f'{name} {share:.0%}' for name, share in weakest)}")
    else:
        unlabelled = "the test clips have no labels; see " + ("submission.txt" if task.is_exclusive else "tags.csv")
        why = unlabelled if run.split.test else "it trained on everything, so go by the scores of the folds"
        lines.append(f"  {'Accuracy' if task.is_exclusive else 'F1':<10}not measured: {why}")
    if folds := facts.get("calibrated_on_folds"):
        lines.append(f"  Tuned     on the held-out predictions of {len(folds)} of {len(facts['folds'])} folds")
    if run.split.held_out:
        held_out = f"{len(run.split.held_out)} clips of the training side"
        lines.append(f"  Held out  {held_out}, for validation: {facts[run.validation_key]:.1%}")
    asc = Path(sys.executable).with_name("asc")
    # A path whose characters have to be spelled out could not be pasted.
    clips = (_short(each.path) for each in [*run.split.test, *run.split.train])
    example = next(filter(str.isprintable, clips), "AUDIO")
    command = [
        _short(asc) if asc.exists() else "asc",
        "detect" if task.is_timed else "predict",
        _short(folder / "model.pt"),
        example,
    ]
    lines.append(f"  Files     {_short(folder)}")
    if latest:
        lines.append(f"  Copy      {_short(latest)}, which the next such run replaces")
    lines.append(f"  Next      {shlex.join(command)}")
    return "\n".join(map(printable, [*lines, *_cautions(run)]))


def _cautions(run: Run) -> list[str]:
    return [SYNTHETIC] * run.dataset.synthetic + [TRIAL] * is_trial(flatten(run.config))


def _state(facts: dict[str, Any], trained: bool) -> str:
    return f"trained in {sum(facts['seconds'].values()):.1f} s" if trained else "already finished (force=true retrains)"


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
