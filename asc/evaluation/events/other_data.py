"""Scores saved taggers and detectors on data other than their own."""

from collections.abc import Sequence
from pathlib import Path

from asc.data.recording import Recording
from asc.errors import UserError
from asc.evaluation.events.matching import Tolerance
from asc.evaluation.events.report import Measured
from asc.evaluation.events.scores import detection_results, tag_recordings, tagging_results
from asc.evaluation.other_data import check_labels, check_unseen
from asc.evaluation.runs.stored import StoredRun
from asc.files import content_digest, digest
from asc.models.saved import load_model
from asc.store.features import FeatureStore


def measure_models(
    runs: Sequence[StoredRun], recordings: Sequence[Recording], block_seconds: float | None, cache_dir: Path
) -> list[tuple[StoredRun, Measured]]:
    contents, measures = [content_digest(each.path) for each in recordings], []
    for run in runs:
        model = load_model(run.folder)
        check_labels(run, model.members[0], recordings)
        check_unseen(run, model.members[0], recordings, [[each] for each in contents])
        if model.task.is_timed:
            tolerance = Tolerance.of(event for each in recordings for event in each.stretches)
            metrics = detection_results(model, recordings, tolerance).metrics
        else:
            loaded = [FeatureStore(member.extractor, cache_dir).load(recordings) for member in model.members]
            check_unseen(run, model.members[0], recordings, [origin.sounds for origin in loaded[0][1]])
            tagged = tag_recordings(model, [slices for slices, _ in loaded], recordings, block_seconds)
            metrics = tagging_results(model, tagged).metrics
        if metrics is None:
            raise UserError("This data has no labels to score by. asc predict tags clips without scoring them.")
        measures.append((run, Measured(run.fold, run.seed, digest(contents), metrics)))
    return measures
