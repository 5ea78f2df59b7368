"""The files of a run. `run.json` says what was run; `metrics.json`, where there are scores, is written last."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from asc.data.recording import Recording
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs.naming import Flat, flatten
from asc.evaluation.submission import save_submission
from asc.files import atomic, write_csv, write_json

FORMAT = 1
TAGS = ["device", "city"]
CLIP_COLUMNS = ["group", *TAGS]

Clips = dict[str, dict[str, str]]  # by id: each of CLIP_COLUMNS


def clip_facts(predictions: Predictions, sources: Sequence[Recording]) -> Clips:
    return {
        name: {"group": source.group, **{tag: source.tags.get(tag, "") for tag in TAGS}}
        for name, source in zip(predictions.ids, sources, strict=True)
    }


def write_predictions(
    folder: Path, predictions: Predictions, sources: Sequence[Recording], challenge_year: int | None = None
) -> dict[str, Any] | None:
    """Write the predictions and what is known of their clips. Return their scores, unless no clip has a label."""
    # Reports read run folders without torch and matplotlib, which take seconds to import.
    from asc.evaluation.metrics import confusion, score
    from asc.evaluation.plots import confusion_figure

    predictions.save(folder / "predictions.csv")
    clips = ([name, *facts.values()] for name, facts in clip_facts(predictions, sources).items())
    write_csv(folder / "clips.csv", [["id", *CLIP_COLUMNS], *clips])
    if not predictions.labelled.any():
        save_submission(folder / "submission.txt", predictions, challenge_year)
        return None
    with atomic(folder / "confusion.png") as partial:
        confusion_figure(confusion(predictions).numpy(), predictions.classes).savefig(
            partial, pil_kwargs={"compress_level": 2}
        )
    return score(predictions)


def finish(folder: Path, facts: dict[str, Any], metrics: dict[str, Any] | None) -> None:
    write_json(folder / "run.json", {"format": FORMAT, **facts, "scored": metrics is not None})
    if metrics is not None:
        write_json(folder / "metrics.json", metrics)


def read_settings(folder: Path) -> dict[str, Any]:
    return yaml.load((folder / "config.yaml").read_bytes(), yaml.CSafeLoader)


def is_trial(settings: Flat) -> bool:
    """Lightning's fast_dev_run only checks that training runs, on a few batches."""
    return bool(settings.get("trainer.fast_dev_run"))


def keep_as_latest(folder: Path) -> Path | None:
    """Copy a run's model to a path that stays the same when the data changes, unless it is a trial."""
    if is_trial(flatten(read_settings(folder))):
        return None
    path = folder.with_name(f"{file_name(read_json(folder / 'run.json')['name'])}-latest.pt")
    with atomic(path) as partial:
        shutil.copyfile(folder / "model.pt", partial)
    return path


def file_name(model: object) -> str:
    return re.sub(r"[^\w.-]", "_", str(model))


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def has_results(folder: Path) -> bool:
    try:
        return not read_json(folder / "run.json")["scored"] or bool(read_json(folder / "metrics.json"))
    except (FileNotFoundError, ValueError):
        return False


def is_finished(folder: Path) -> bool:
    return has_results(folder) and (folder / "model.pt").exists()
