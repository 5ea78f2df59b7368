"""A report as one HTML file, without scripts or links to other files."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from asc.evaluation.events.lines import CLASS_SCORES, score_text
from asc.evaluation.events.report import score_table
from asc.evaluation.report.intervals import LEVEL
from asc.evaluation.report.table import SystemEntry, footnotes, size_table, systems_of
from asc.evaluation.runs.naming import as_typed, meaningful
from asc.text import printable

BREAKDOWNS = ("class", "device", "city", "fold")
COLOURS = ("#17508f", "#c2571a", "#1b7f5c", "#9b3b8f", "#8a7400", "#526070", "#3ba3d0")  # of systems' curves


def render_page(report: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_as_text
    )
    environment.filters.update(
        percent=lambda share: f"{100 * share:.1f}",
        points=lambda share: f"{100 * share:+.1f}",
        as_typed=as_typed,
        meaningful=meaningful,
    )
    sections = [_section(report, dataset) for dataset in report["datasets"]]
    template = environment.get_template("page.html.jinja")
    events = [each | {"table": score_table(each), "footnotes": footnotes(each["systems"])} for each in report["events"]]
    environment.globals.update(colours=COLOURS, class_scores=CLASS_SCORES, score_text=score_text)
    return template.render(sections=sections, events=events, notes=report["notes"], level=round(100 * LEVEL))


def _as_text(value: object) -> object:
    """A browser would show a tab or a line break as a space. Markup, a subclass of str, is the template's own."""
    return printable(value) if type(value) is str else value


def _section(report: dict[str, Any], dataset: dict[str, Any]) -> dict[str, Any]:
    systems = systems_of(report, dataset)
    scored = [system for system in systems if system["accuracy"] is not None]
    pairs = {}
    for pair in report["comparisons"]:
        low, high = pair["interval"]
        pair = {**pair, "significant": low > 0 or high < 0}
        pairs[pair["a"], pair["b"]] = pair
        pairs[pair["b"], pair["a"]] = {**pair, "difference": -pair["difference"], "interval": [-high, -low]}
    ends = [end for system in scored for end in (system["accuracy"], *(system["interval"] or ()))]
    return {
        **dataset,
        "systems": systems,
        "scored": scored,
        "table": size_table(systems),
        "footnotes": footnotes(systems),
        "best": max(scored, key=lambda system: system["accuracy"], default=None),
        "scale": (min(ends, default=0) - 0.005, max(ends, default=1) + 0.005),
        "pairs": pairs,
        "breakdowns": {kind: values for kind in BREAKDOWNS if len(values := _values(scored, kind)) > 1},
    }


def _values(systems: list[SystemEntry], kind: str) -> list[str]:
    return list(dict.fromkeys(value for system in systems for value in system[f"per_{kind}"]))
