"""A W&B workspace with panels for what runs and reports log."""

from typing import Any

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces
from wandb.sdk.lib.service.service_connection import WandbApiFailedError

from asc.errors import UserError
from asc.evaluation.events.lines import NAMES
from asc.tracking.connection import obstacle


def build_workspace(entity: str, project: str) -> workspaces.Workspace:
    by_system: dict[str, Any] = {
        "groupby": panels.Config("system"),
        "groupby_aggfunc": "mean",
        "groupby_rangefunc": "stddev",
    }
    sections: dict[str, list[Any]] = {
        "Scores": [
            panels.BarPlot(title="Accuracy", metrics=["accuracy"], **by_system),
            panels.BarPlot(title="Macro accuracy", metrics=["macro_accuracy"], **by_system),
            panels.ScatterPlot(
                title="Accuracy by dictionary size", x=panels.Config("n_components"), y="accuracy", log_x=True
            ),
        ],
        "Final table": [panels.WeavePanelSummaryTable(table_name=name) for name in ("results", "results_per_class")],
        "Tagging and detection": [
            *(panels.BarPlot(title=title, metrics=[key], **by_system) for key, title in NAMES.items()),
            panels.WeavePanelSummaryTable(table_name="event_results"),
        ],
        "Training": [
            panels.LinePlot(title="Loss of each stage", x="epoch", metric_regex=".*/(val_)?loss", **by_system),
            panels.LinePlot(title="Validation accuracy", x="epoch", metric_regex=".*/val_accuracy", **by_system),
        ],
        "Errors": [
            panels.MediaBrowser(title="Confusion matrix", media_keys=["confusion"]),
            *(panels.WeavePanelSummaryTable(table_name=name) for name in ("per_class", "misclassified")),
        ],
        "Dictionary": [panels.MediaBrowser(title="Atoms", media_keys=["dictionary"])],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="asc",
        sections=[workspaces.Section(name=name, panels=own, is_open=True) for name, own in sections.items()],
        settings=workspaces.WorkspaceSettings(max_runs=50),
    )


def save_dashboard(entity: str | None, project: str) -> str:
    """Add the workspace to a project as a saved view, and return its address."""
    if reason := obstacle():
        raise UserError(
            f"A dashboard is built on W&B's server, which is out of reach ({reason}). Try again once online."
        )
    try:
        if not (entity := entity or wandb.setup().settings.entity or wandb.Api().default_entity):
            raise UserError("This W&B account has no default team. Name one with --entity.")
        return build_workspace(entity, project).save().url
    except (wandb.Error, WandbApiFailedError) as error:
        raise UserError(
            f"W&B did not save the dashboard ({error}). Check --entity and --project, and log a run there first."
        ) from error
