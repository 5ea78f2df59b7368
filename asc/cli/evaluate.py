"""`asc evaluate`: the report on a folder of runs, on their own test folds or on other data."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asc.cli.config.build import (
    as_path,
    build_tracking,
    check_decision_seconds,
    check_keys,
    choose_split,
    open_dataset,
    primitives,
    recorded,
    writable_folder,
)
from asc.cli.config.hydra_app import SWEEP_FLAGS, key_of, run_hydra
from asc.cli.output.understood import print_understood
from asc.cli.process import import_torchmetrics
from asc.data.recording import Dataset, Recording
from asc.errors import UserError, check_choice, check_range
from asc.evaluation.report.files import OtherData, Results, own_results, write_report
from asc.evaluation.report.table import render_text
from asc.evaluation.runs.naming import dataset_name, flatten
from asc.evaluation.runs.stored import StoredRun, find_runs
from asc.evaluation.submission import challenge_year
from asc.files import digest
from asc.text import printable

KEYS = ("runs", "fuse", "fuse_seeds", "skip_absent", "data", "logger", "cache_dir")


def main(arguments: list[str]) -> None:
    if any(flag in arguments for flag in SWEEP_FLAGS):
        raise UserError(
            "A report covers a whole folder of runs, so leave out -m. For several fusions: fuse=[[a,b],[a,c]]"
        )
    other_data = any(key_of(argument).partition(".")[0] == "data" for argument in arguments)
    run_hydra("evaluate", lambda config: evaluate(primitives(config), other_data), arguments)


def evaluate(config: dict[str, Any], other_data: bool) -> None:
    check_keys("", config, KEYS)
    check_choice("skip_absent", config["skip_absent"], (True, False))
    if config["fuse_seeds"] is not None:
        check_range("fuse_seeds", config["fuse_seeds"], 1, 10_000, whole=True)
    fuse, root = _fusions(config["fuse"]), as_path(config["runs"])
    tracking = build_tracking(config["logger"], root.name)
    runs, notes = find_runs(root)
    folder, scored_on = root / "report", None
    if other_data:
        results, scored_on, subfolder = _score_on(config["data"], runs, writable_folder(config, "cache_dir"))
        folder /= subfolder
    else:
        results, notes = own_results(runs, notes)
    report = write_report(folder, results, notes, fuse, config["skip_absent"], scored_on, config["fuse_seeds"])
    print(render_text(report))
    if any(system["submissions"] for system in report["systems"]):
        print(printable(f"Submission files: {folder / 'submissions'}"))
    print(printable(f"Report: {folder / 'report.html'}"), flush=True)
    if tracking:
        from asc.tracking.report import log_report  # wandb is slow to import

        log_report(tracking, folder, report)


def _fusions(fuse: Any) -> list[list[str]] | None:
    if fuse is None or fuse == []:
        return fuse
    several = isinstance(fuse, list) and all(isinstance(each, list) for each in fuse)
    fusions = fuse if several else [fuse if isinstance(fuse, list) else [fuse]]
    if not all(members and all(isinstance(name, str) for name in members) for members in fusions):
        raise UserError(
            f"fuse={fuse} is not valid. Give models or systems, as in fuse=[tnmf_as,dnn_m], "
            "\"fuse=['tnmf_as K=512',dnn_m]\" or, for several fusions, fuse=[[a,b],[a,c]]."
        )
    return fusions


def _score_on(data: dict[str, Any], runs: list[StoredRun], cache_dir: Path) -> tuple[Results, OtherData, str]:
    """The results, what they are on, and a folder name that only this data gets."""
    data = recorded(data)
    task, *others = sorted({run.task for run in runs})
    if others:
        raise UserError(f"These runs have different tasks ({task}, {', '.join(others)}). Set runs= to those of one.")
    dataset = open_dataset(data, cache_dir, task)
    print_understood(dataset, data, cache_dir)
    settings = flatten(data, "data.")
    name = dataset_name(settings)
    if data["fold"] in (None, "all"):
        check_choice("data.validation without data.fold", data["validation"], [False])
        check_decision_seconds(data)
        recordings = _all_there_is_to_test(dataset)
    else:
        recordings = choose_split(dataset, data).test
        name += f", {'validation part of ' * data['validation']}fold {data['fold']}"

    import_torchmetrics()
    from asc.evaluation.events.other_data import measure_models
    from asc.evaluation.other_data import ScoringSettings, score_models  # torch is slow to import

    subfolder = re.sub(r"\W+", "-", f"on {name[:60]} {digest(data)[:8]}")
    scored_on = OtherData(name, dataset.synthetic, challenge_year(settings, recordings))
    if task != "classify":
        return [*measure_models(runs, recordings, data["decision_seconds"], cache_dir)], scored_on, subfolder
    scoring = ScoringSettings(data["channels"], data["frame_seconds"], data["decision_seconds"])
    return [*score_models(runs, recordings, scoring, cache_dir)], scored_on, subfolder


def _all_there_is_to_test(dataset: Dataset) -> Sequence[Recording]:
    """Every recording, unless the test clips are mixed from them, or all folds share one evaluation set."""
    if len(dataset.folds) < 2:
        return dataset.recordings
    tests = (split.test for split in dataset.folds.values())
    first = next(tests)
    mixed = first[0] not in dataset.recordings
    return first if mixed or all(test == first for test in tests) else dataset.recordings
