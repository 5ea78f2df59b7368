"""From runs' results to a report's files."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asc.errors import UserError
from asc.evaluation.events.report import Measured, event_sections, own_measures
from asc.evaluation.report.averages import average_scores
from asc.evaluation.report.bootstrap import Bootstrap
from asc.evaluation.report.curves import mean_curves
from asc.evaluation.report.fusion import with_fusions
from asc.evaluation.report.page import render_page
from asc.evaluation.report.systems import Cohort, System, group_into_cohorts
from asc.evaluation.runs.stored import Result, StoredRun
from asc.evaluation.submission import challenge_year, save_submission
from asc.files import digest, write_json, write_text

FORMAT = 1
NOT_TRAINING = ("features", "scoring")

Results = list[tuple[StoredRun, Result | Measured]]


class OtherData(NamedTuple):
    """What was scored in place of the runs' own test sides."""

    name: str
    synthetic: bool
    challenge_year: int | None


def own_results(runs: Sequence[StoredRun], notes: Sequence[str]) -> tuple[Results, list[str]]:
    """Each run with its results on its own test side, and the notes with one on the runs that have none."""
    results: Results = [(run, result) for run in runs if run.task == "classify" and (result := run.result())]
    results += own_measures([run for run in runs if run.task != "classify"])
    remedy = "Score them on other data with data.root=/your/dataset."
    if not results:
        problem = "These runs trained on everything (data.fold=all), so they have no predictions."
        raise UserError(" ".join([problem, remedy, *notes]))
    if untested := len(runs) - len(results):
        notes = [*notes, f"Runs without a test side (data.fold=all) skipped: {untested}. {remedy}"]
    return results, list(notes)


def write_report(
    folder: Path,
    results: Results,
    notes: Sequence[str] = (),
    fuse: Sequence[Sequence[str]] | None = None,
    skip_absent: bool = False,
    other_data: OtherData | None = None,
    fuse_seeds: int | None = None,
) -> dict[str, Any]:
    """Write report.json, report.html and the predictions that no run's folder holds. Return report.json's content."""
    classified = [(run, result) for run, result in results if isinstance(result, Result)]
    if fuse and not classified:
        raise UserError("A report fuses only classifiers. Give several detectors to asc detect, or taggers to predict.")
    cohorts, fusion_notes = with_fusions(group_into_cohorts(classified), fuse, skip_absent, fuse_seeds)
    report: dict[str, Any] = {"format": FORMAT, "notes": [*notes, *fusion_notes]}
    report |= {"datasets": [], "systems": [], "comparisons": []}
    for cohort in cohorts:
        title, synthetic = cohort.title, cohort.synthetic
        if other_data:
            title, synthetic = f"{other_data.name} (trained on {title})", other_data.synthetic
        report["datasets"].append({"name": title, "synthetic": synthetic})
        _add_cohort(report, cohort, title, folder, other_data)
    report["events"] = event_sections([(run, each) for run, each in results if isinstance(each, Measured)], other_data)
    write_json(folder / "report.json", report)
    write_text(folder / "report.html", render_page(report))
    _remove_stale(folder, report)
    return report


def _add_cohort(report: dict[str, Any], cohort: Cohort, title: str, folder: Path, other_data: OtherData | None) -> None:
    scored = [system for system in cohort.systems if all(each.predictions.labelled.any() for each in system.results)]
    bootstrap = Bootstrap(scored) if scored else None
    for system in cohort.systems:
        scores: dict[str, Any] = {"accuracy": None, "std": None}
        if bootstrap and system.name in bootstrap.rows:
            scores = {**average_scores(system.results), "interval": bootstrap.interval(system.name)}
        files = _write_files(folder, system, other_data)
        report["systems"].append({"name": system.name, "dataset": title, **_facts(system), **scores, **files})
    if bootstrap:
        pairs = combinations(bootstrap.rows, 2)
        report["comparisons"] += filter(None, (bootstrap.compare(one, other) for one, other in pairs))


def _facts(system: System) -> dict[str, Any]:
    spent = [sum(s for stage, s in run.facts["seconds"].items() if stage not in NOT_TRAINING) for run in system.runs]
    return {
        "row": system.row,
        "n_components": system.size,
        "n_runs": len(system.runs),
        "folds": system.folds,
        "missing_folds": system.missing_folds,
        "flags": system.flags,
        "members": system.members,
        "settings": None if system.members else system.settings,
        "training_seconds": None if system.members else float(np.mean(spent)),
        "curves": [] if system.members else mean_curves(system.runs),
        "runs": [run.folder.name for run in system.runs],
    }


def _write_files(folder: Path, system: System, other_data: OtherData | None) -> dict[str, list[str]]:
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", system.name.replace("=", ""))[:80].strip("-") + f"-{digest(system.name)[:6]}"
    files: dict[str, list[str]] = {"predictions": [], "submissions": []}
    for result in system.results:
        name = f"{stem}-fold{result.fold}" + ("" if result.seed is None else f"-seed{result.seed}")
        if system.members or other_data:
            files["predictions"].append(f"predictions/{name}.csv")
            result.predictions.save(folder / files["predictions"][-1])
        if not result.predictions.labelled.any():
            files["submissions"].append(f"submissions/{name}.txt")
            save_submission(folder / files["submissions"][-1], result.predictions, _year(system.runs[0], other_data))
    return files


def _year(run: StoredRun, other_data: OtherData | None) -> int | None:
    """An evaluation set's clips are only numbered. If its folder shows no year, the training data's counts."""
    scored = other_data.challenge_year if other_data else None
    return scored or run.facts.get("challenge_year") or challenge_year(run.settings)


def _remove_stale(folder: Path, report: dict[str, Any]) -> None:
    """An earlier report's files would pass for this one's. Only names that a report gives are removed."""
    for kind in ("predictions", "submissions"):
        current = {folder / name for system in report["systems"] for name in system[kind]}
        for path in set(folder.glob(f"{kind}/*")) - current:
            if re.search(r"-[0-9a-f]{6}-fold(\d+|all)(-seed\d+)?\.(csv|txt)$", path.name):
                path.unlink(missing_ok=True)
