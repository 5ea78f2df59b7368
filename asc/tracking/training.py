"""What a training job shows in W&B. Its curves arrive through Lightning's logger."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import wandb

from asc.audio import open_audio
from asc.data.recording import Recording
from asc.evaluation.plots import dictionary_figure
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs.naming import flatten, front_end_name, root_name, system_settings
from asc.files import digest
from asc.models.member import Member
from asc.tracking.connection import deliver, tracked
from asc.tracking.events import event_results
from asc.tracking.settings import Tracking

MOST_MISTAKES = 1000
MOST_SOUNDS = 50
MOST_SECONDS = 30.0


@contextmanager
def open_run(tracking: Tracking, folder: Path, settings: dict[str, Any]) -> Iterator[wandb.Run]:
    with tracked(tracking, folder, "train", folder.name, flat_config(settings)) as run:
        run.define_metric("*", step_metric="epoch")
        yield run


def flat_config(settings: dict[str, Any]) -> dict[str, Any]:
    """Keys to group by. They have no dots, which W&B reads as nesting, and name no path on this machine."""
    model, data = settings["model"], settings["data"]
    size = model.get("n_components")
    words = [model["name"], size and f"K={size}", data["channels"] == "stereo" and "stereo"]
    rest = {key.replace(".", "_"): value for key, value in flatten(settings).items() if key != "data.root"}
    return {
        "system": " ".join(map(str, filter(None, [*words, digest(system_settings(settings))[:6]]))),
        "model": model["name"],
        "n_components": size,
        "features": front_end_name(settings["features"]["_target_"]) if "features" in settings else "several",
        "dataset": root_name(data["root"]) or data["name"],
        "channels": data["channels"],
        "fold": data["fold"],
        **{key: value for key, value in rest.items() if not key.endswith("_target_")},
    }


def log_results(
    run: wandb.Run,
    tracking: Tracking,
    folder: Path,
    model: Member,
    test_recordings: Sequence[Recording],
    metrics: dict[str, Any] | None,
) -> None:
    audible = test_recordings if tracking.upload_audio and model.extractor.frame_seconds is None else []
    deliver(run, tracking, folder, lambda taker: _log(taker, folder, model, audible, metrics))


def _log(
    run: wandb.Run, folder: Path, model: Member, audible: Sequence[Recording], metrics: dict[str, Any] | None
) -> None:
    shown: dict[str, Any] = {}
    if metrics:
        shown |= {f"seconds/{stage}": spent for stage, spent in metrics["seconds"].items()}
    if metrics and "accuracy" not in metrics:
        shown |= event_results(metrics)
    elif metrics:
        shown |= {key: metrics[key] for key in ("accuracy", "macro_accuracy", "log_loss", "n_test")}
        shown["per_class"] = wandb.Table(["class", "accuracy"], [list(row) for row in metrics["per_class"].items()])
        shown["confusion"] = wandb.Image(str(folder / "confusion.png"))
        shown["misclassified"] = _mistakes(Predictions.load(folder / "predictions.csv"), audible, model)
    if (atoms := model.classifier.dictionary_atoms()) is not None:
        shown["dictionary"] = wandb.Image(dictionary_figure(atoms.numpy(force=True)))
    run.log(shown)
    artifact = wandb.Artifact(f"model-{digest(folder.name)[:10]}", "model", metadata={"run": folder.name})
    artifact.add_file(str(folder / "model.pt"))
    run.log_artifact(artifact)


def _mistakes(predictions: Predictions, audible: Sequence[Recording], model: Member) -> wandb.Table:
    """The wrong decisions, the surest first."""
    decisions = zip(predictions.ids, predictions.labels, predictions.predicted, predictions.confidence, strict=True)
    wrong: list[list[Any]] = [
        [name, label, guess, float(sure)] for name, label, guess, sure in decisions if label not in (None, guess)
    ]
    rows = sorted(wrong, key=lambda row: row[3], reverse=True)[:MOST_MISTAKES]
    columns: list[Any] = ["id", "label", "predicted", "probability"]
    if audible:
        recordings = {recording.id: recording for recording in audible}
        columns.append("audio")
        for rank, row in enumerate(rows):
            row.append(_sound(row[0], recordings, model.decision_seconds) if rank < MOST_SOUNDS else None)
    return wandb.Table(columns, rows)


def _sound(name: str, recordings: dict[str, Recording], block_seconds: float | None) -> wandb.Audio:
    name, _, start = name.rpartition("@") if block_seconds else (name, "", "0")
    recording = recordings[name]
    stream = open_audio(recording.path, recording.onset + float(start), recording.offset)
    seconds = block_seconds or MOST_SECONDS
    _, samples = next(stream.windows(seconds, whole_up_to=seconds))
    return wandb.Audio(samples.mean(0), round(stream.rate))
