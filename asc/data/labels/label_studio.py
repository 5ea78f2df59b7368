"""Label Studio's exports. The full JSON is brought to the form of its JSON-MIN and CSV: a record a result."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asc.audio import AUDIO_SUFFIXES
from asc.data.labels.annotation import choose_label
from asc.data.labels.text_files import trim
from asc.errors import UserError

_LABEL_KEYS = ("labels", "choices")


def is_full_export(records: Sequence[dict[str, Any]]) -> bool:
    return all(isinstance(each.get("data"), dict) and isinstance(each.get("annotations"), list) for each in records)


def flattened(path: Path, tasks: Sequence[dict[str, Any]], wanted: Sequence[str]) -> tuple[list[dict[str, Any]], str]:
    """The records, and the name of the control that gave the labels. Drafts and models' predictions are no labels."""
    by_control = defaultdict(list)
    try:
        for task in tasks:
            data = {key: value for key, value in task["data"].items() if isinstance(value, str | int)}
            audio = next(
                (key for key, value in data.items() if Path(str(value)).suffix.lower() in AUDIO_SUFFIXES), "audio"
            )
            data["path"] = data.pop(audio)
            kept = [each for each in task["annotations"] if not each.get("was_cancelled")]
            for annotation in [each for each in kept if each.get("ground_truth")] or kept:
                for result in annotation["result"]:
                    if any(key in result.get("value", ()) for key in _LABEL_KEYS):
                        by_control[result["from_name"]].append({**data, result["from_name"]: [result["value"]]})
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is not Label Studio's export of audio ({error!r}). Export it again as JSON."
        ) from error
    names = list(by_control)
    if not names:
        raise UserError(f"{path} has no labelled task. Submit some annotations, and export it again.")
    name = names[choose_label(path, "control", names, wanted)]
    return by_control[name], name


def regions(item: Any) -> list[tuple[str, dict[str, Any]]]:
    """The labels in an item of a cell's list, each with its onset and offset if it has any."""
    if isinstance(item, str):
        return [(trim(unicodedata.normalize("NFC", item)), {})]
    times = {}
    if "start" in item:
        # A region that is dragged to the very start may begin just before it.
        times = {"onset": round(max(0.0, float(item["start"])), 9), "offset": round(float(item["end"]), 9)}
        if not times["onset"] <= times["offset"]:
            raise ValueError("it ends before it starts")
    labels = item["labels" if "labels" in item else "choices"] or [""]
    return [(label, times) for each in labels for label, _ in regions(str(each))]
