"""A report's final tables as a W&B run."""

from pathlib import Path
from typing import Any

import wandb

from asc.tracking.connection import deliver, tracked
from asc.tracking.events import event_table
from asc.tracking.settings import Tracking

COLUMNS: list[Any] = [
    *("name", "dataset", "row", "n_components", "accuracy", "std", "macro_accuracy"),
    *("log_loss", "calibration_error", "training_seconds", "n_runs"),
]


def log_report(tracking: Tracking, folder: Path, report: dict[str, Any]) -> None:
    """The page itself stays here, as its settings name paths on this machine."""
    systems = report["systems"]
    results = [
        [*map(system.get, COLUMNS), *(system.get("interval") or [None, None]), "; ".join(system["flags"])]
        for system in systems
    ]
    per_class = [[system["name"], *row] for system in systems for row in system.get("per_class", {}).items()]
    fusions = {system["name"]: system["members"] for system in systems if system["members"]}
    config = {"model": "fusion", "fusions": [f"{name}: {', '.join(members)}" for name, members in fusions.items()]}

    def log(run: wandb.Run) -> None:
        run.log(
            {
                "results": wandb.Table([*COLUMNS, "interval_low", "interval_high", "flags"], results),
                "results_per_class": wandb.Table(["name", "class", "accuracy"], per_class),
            }
            | ({"event_results": event_table(report["events"])} if report["events"] else {})
        )

    with tracked(tracking, folder, "fusion", "fusion", config) as run:
        deliver(run, tracking, folder, log)
