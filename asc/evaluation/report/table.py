"""A report's table in the first paper's shape: a row a model, and a column a dictionary size."""

from collections.abc import Sequence
from typing import Any

from asc.evaluation.events.report import score_table
from asc.text import printable

SystemEntry = dict[str, Any]  # one of report.json's systems


def systems_of(report: dict[str, Any], dataset: dict[str, Any]) -> list[SystemEntry]:
    return [system for system in report["systems"] if system["dataset"] == dataset["name"]]


def size_table(systems: Sequence[SystemEntry], metric: str = "accuracy") -> list[list[str]]:
    """A header and rows of percentages. A star marks a flagged system."""
    sizes = sorted({system["n_components"] for system in systems}, key=lambda size: (size is None, size))
    rows: dict[str, list[str]] = {}
    for system in systems:
        cell = "no labels" if system["accuracy"] is None else f"{100 * system[metric]:.1f}"
        if metric == "accuracy" and system.get("n_seeds", 0) > 1:
            cell += f" ± {100 * system['std']:.1f}"
        row = rows.setdefault(system["row"], [printable(system["row"]), *[""] * len(sizes)])
        row[1 + sizes.index(system["n_components"])] = cell + " *" * bool(system["flags"])
    return [
        ["System", *(f"K={size}" if size else "Other" if len(sizes) > 1 else "Accuracy" for size in sizes)],
        *rows.values(),
    ]


def render_text(report: dict[str, Any]) -> str:
    lines = []
    for dataset in report["datasets"]:
        systems = systems_of(report, dataset)
        title = dataset["name"] + " (synthetic data)" * dataset["synthetic"]
        spread = ", ± the deviation over seeds" * any(system.get("n_seeds", 0) > 1 for system in systems)
        lines += [f"{title}: accuracy in %, the mean over folds{spread}", *_aligned(size_table(systems)), ""]
        if any(abs(each["accuracy"] - each["macro_accuracy"]) >= 0.005 for each in systems if "macro_accuracy" in each):
            lines += ["With classes weighing the same (macro):", *_aligned(size_table(systems, "macro_accuracy")), ""]
    for section in report["events"]:
        title = section["name"] + " (synthetic data)" * section["synthetic"]
        lines += [f"{title}: the mean over folds", *_aligned(score_table(section)), *footnotes(section["systems"]), ""]
    return "\n".join(map(printable, [*lines, *footnotes(report["systems"]), *report["notes"]]))


def footnotes(systems: Sequence[SystemEntry]) -> list[str]:
    """What the table's stars stand for."""
    flagged: dict[str, list[str]] = {}
    for system in systems:
        for flag in system["flags"]:
            flagged.setdefault(flag, []).append(system["name"])
    return [
        f"* {'All systems' if len(names) == len(systems) > 1 else '; '.join(names)}: {flag}"
        for flag, names in flagged.items()
    ]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"  {'   '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]
