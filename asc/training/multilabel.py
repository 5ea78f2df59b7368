"""What the runs of taggers and detectors share, and the tagger's own."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from asc.data.folds import validation_split
from asc.data.recording import Recording
from asc.errors import UserError
from asc.evaluation.events.lines import main_key
from asc.evaluation.events.scores import Results, tag_recordings, tagging_results
from asc.files import write_csv
from asc.models.model import Model
from asc.tasks.events import Rule
from asc.training.datamodule import SliceDataModule
from asc.training.run import Run
from asc.training.thresholds import Scaling, clip_thresholds, with_rules

NOTHING_HELD_OUT = "The thresholds are not fitted, and stay at 0.5: there is too little data to hold any out."

log = logging.getLogger(__name__)


class MultiLabelRun(Run):
    """It always fits its thresholds itself, and a search goes by its F1."""

    validation_key = "validation_f1"
    reuses_folds = False

    def _results(self, model: Model, data: list[SliceDataModule], on_test: bool) -> Results:
        raise NotImplementedError

    def _side(self, on_test: bool) -> list[Recording]:
        return list(self.split.test if on_test else self.split.validation)

    def _score(
        self, folder: Path, model: Model, data: list[SliceDataModule], year: int | None
    ) -> dict[str, Any] | None:
        file_name, rows, metrics = self._results(model, data, on_test=True)
        write_csv(folder / file_name, rows)
        return metrics

    def _validation_score(self, model: Model, data: list[SliceDataModule], metrics: dict[str, Any] | None) -> float:
        metrics = metrics or self._results(model, data, on_test=False).metrics
        return (metrics and metrics[main_key(metrics)]) or 0.0


class TaggerRun(MultiLabelRun):
    def _fit(self, data: list[SliceDataModule]) -> Model:
        """The thresholds come from a second fit, without a fifth of the training side."""
        settings, job = self.settings, self.job
        model = settings.fit(data, job)
        if not self.calibrate:
            return model
        try:
            inner = replace(validation_split(self.split.train), validation=list(self.split.validation))
            settings.task.check_learnable(inner.train)
        except UserError:
            log.warning(NOTHING_HELD_OUT)
            return model
        inner_data = settings.load_data(inner, model.classes, job)
        second = settings.fit(inner_data, replace(job, prefix="calibration ", loggers=[], is_repeat=True))
        with job.stage("calibration"):
            held_out = tag_recordings(second, [each.test for each in inner_data], inner.test, settings.decision_seconds)
            true = settings.task.targets(held_out.recordings, model.classes).bool().numpy()
            scaling = Scaling.of(held_out.scores, true, int(true.sum()))
            return with_rules(model, scaling, list(map(Rule, clip_thresholds(scaling(held_out.scores), true))))

    def _results(self, model: Model, data: list[SliceDataModule], on_test: bool) -> Results:
        slices = [each.test if on_test else each.validation for each in data]
        return tagging_results(
            model, tag_recordings(model, slices, self._side(on_test), self.settings.decision_seconds)
        )
