"""The names of a tagger's and a detector's scores, and their form in a terminal."""

from typing import Any

from asc.data.clips import counted

NAMES = {
    "f1": "F1",
    "micro_f1": "Micro F1",
    "segment_f1": "Segment F1",
    "event_f1": "Event F1",
    "onset_f1": "Onset F1",
    "average_precision": "Average precision",
    "psds": "PSDS",
    "false_alarms_per_hour": "False alarms an hour",
}
CLASS_SCORES = {
    **{key: NAMES[key] for key in ("f1", "segment_f1", "event_f1")},
    "precision": "Precision",
    "recall": "Recall",
    **{key: NAMES[key] for key in ("average_precision", "false_alarms_per_hour")},
}


def main_key(metrics: dict[str, Any]) -> str:
    return "f1" if "f1" in metrics else "segment_f1"


def score_text(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if key == "false_alarms_per_hour" else f"{value:.3f}"


def score_lines(metrics: dict[str, Any]) -> list[tuple[str, str]]:
    """Titles, each with its text."""
    text = {key: score_text(key, metrics[key]) for key in NAMES if key in metrics}
    if "f1" in metrics:
        lines = [
            (
                "F1",
                f"{text['f1']} averaged over classes, and {text['micro_f1']} over all labels",
            )
        ]
    else:
        segments, collar = (f"{metrics[f'{each}_seconds']:g} s" for each in ("segment", "collar"))
        lines = [
            ("F1", f"{text['segment_f1']} on segments of {segments}"),
            ("Events", f"F1 {text['event_f1']} with a collar of {collar}, and {text['onset_f1']} on onsets alone"),
            ("False", f"{counted(metrics['false_alarms'], 'false alarm')} in {60 * metrics['hours']:,.1f} min"),
        ]
    if "average_precision" in text:
        ranking = f"average precision {text['average_precision']}"
        lines.append(("Ranking", f"{ranking}, PSDS {text['psds']}" if "psds" in text else ranking))
    return lines
