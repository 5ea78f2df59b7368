"""Scores saved taggers and detectors on data other than their own."""

from collections.abc import Sequence
from pathlib import Path

from asc.data.recording import Recording, classes_of, has_times
from asc.errors import UserError
from asc.evaluation.events.matching import Tolerance
from asc.evaluation.events.report import Measured
from asc.evaluation.events.scores import detection_results, tag_recordings, tagging_results
from asc.evaluation.other_data import check_labels, check_unseen
from asc.evaluation.runs.stored import StoredRun
from asc.files import content_digest, digest
from asc.models.saved import load_model
from asc.store.features import FeatureStore
from asc.store.sound_digests import sound_digests


def measure_models(
    runs: Sequence[StoredRun], recordings: Sequence[Recording], block_seconds: float | None, cache_dir: Path
) -> list[tuple[StoredRun, Measured]]:
    contents, measures = [content_digest(each.path) for each in recordings], []
    for run in runs:
        model = load_model(run.folder)
        check_labels(run, model.members[0], recordings)
        sounds = sound_digests((each.path for each in recordings), model.members[0].extractor)
        check_unseen(
            run, model.members[0], recordings, [[one, *own] for one, own in zip(contents, sounds, strict=True)]
        )
        if model.task.is_timed:
            tolerance = Tolerance.of(event for each in recordings for event in each.stretches)
            by_clip = bool(classes_of(recordings)) and not has_times(recordings)
            metrics = detection_results(model, recordings, tolerance, by_clip).metrics
        else:
            slices = [FeatureStore(member.extractor, cache_dir).load(recordings)[0] for member in model.members]
            tagged = tag_recordings(model, slices, recordings, block_seconds)
            metrics = tagging_results(model, tagged).metrics
        if metrics is None:
            raise UserError("This data has no labels to score by. asc predict tags clips without scoring them.")
        measures.append((run, Measured(run.fold, run.seed, digest(contents), metrics)))
    return measures
