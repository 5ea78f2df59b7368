"""The part of a report that is about taggers and detectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, cast

import numpy as np

from asc.evaluation.events.lines import NAMES, main_key, score_text
from asc.evaluation.report.systems import System, group_into_cohorts
from asc.evaluation.runs.run_folder import read_json
from asc.evaluation.runs.stored import Fold, Result, StoredRun
from asc.iterables import index_by

TASK_TITLES = {"tag": "tagging", "detect": "detection"}
TOTALS = ("n_true", "n_found")


@dataclass(frozen=True)
class Measured:
    """One run's scores. Systems are formed from it as from a classifier's `Result`."""

    fold: Fold
    seed: int
    audio: str  # a digest of the test files' bytes
    metrics: dict[str, Any]


def own_measures(runs: Sequence[StoredRun]) -> list[tuple[StoredRun, Measured]]:
    scored = (run for run in runs if run.facts["scored"])
    return [
        (run, Measured(run.fold, run.seed, run.facts["test"], read_json(run.folder / "metrics.json"))) for run in scored
    ]


def event_sections(measures: Sequence[tuple[StoredRun, Measured]], other_data: Any = None) -> list[dict[str, Any]]:
    """One for each task and dataset, for report.json."""
    sections = []
    for (task, _), own in index_by(measures, lambda pair: (pair[0].task, main_key(pair[1].metrics))).items():
        for cohort in group_into_cohorts(cast(list[tuple[StoredRun, Result]], own)):
            title = f"{other_data.name} (trained on {cohort.title})" if other_data else cohort.title
            first = cast(Measured, cohort.systems[0].results[0]).metrics
            sections.append(
                {
                    "name": f"{title}, {TASK_TITLES[task]}",
                    "synthetic": (other_data or cohort).synthetic,
                    "main": main_key(first),
                    "scores": [key for key in NAMES if key in first],
                    "tolerance": [first[key] for key in ("segment_seconds", "collar_seconds") if key in first],
                    "systems": [_entry(system) for system in cohort.systems],
                }
            )
    return sections


def _entry(system: System) -> dict[str, Any]:
    """Scores are means over the folds that have them. Counts are sums over the folds, for one seed."""
    results = cast(list[Measured], system.results)
    metrics, by_seed = [each.metrics for each in results], index_by(results, lambda each: each.seed)
    key = main_key(metrics[0])
    seeds = [mean for own in by_seed.values() if (mean := _mean([each.metrics[key] for each in own])) is not None]
    per_class = {}
    for name, first in metrics[0]["per_class"].items():
        own = [each["per_class"][name] for each in metrics]
        per_class[name] = {score: _mean([each[score] for each in own]) for score in first}
        per_class[name] |= {score: round(sum(each[score] for each in own) / len(by_seed)) for score in TOTALS}
    return {
        "name": system.name,
        **{score: _mean([each[score] for each in metrics]) for score in NAMES if score in metrics[0]},
        "std": stdev(seeds) if len(seeds) > 1 else None,
        "per_class": per_class,
        "folds": system.folds,
        "flags": system.flags,
        "settings": system.settings,
        "training_seconds": fmean(
            sum(run.facts["seconds"].values()) - run.facts["seconds"]["scoring"] for run in system.runs
        ),
        "runs": [run.folder.name for run in system.runs],
    }


def _mean(values: Sequence[Any]) -> Any:
    known = [each for each in values if each is not None]
    return np.mean(known, 0).tolist() if known else None


def score_table(section: dict[str, Any]) -> list[list[str]]:
    """A header and rows. A star marks a flagged system."""
    rows = [["System", *(NAMES[key] for key in section["scores"])]]
    for system in section["systems"]:
        cells = {key: score_text(key, system[key]) for key in section["scores"]}
        cells[section["main"]] += f" ± {system['std']:.3f}" if system["std"] is not None else ""
        rows.append([system["name"] + " *" * bool(system["flags"]), *cells.values()])
    return rows
