"""A detector's run. Its members train in rounds. The first two each hold out a fifth of the data, to fit the rules."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from asc.data.recording import has_times
from asc.evaluation.events.matching import Tolerance
from asc.evaluation.events.scores import Results, detection_results
from asc.evaluation.events.timeline import Track, tracks_of
from asc.files import derived_seed
from asc.models.model import Model
from asc.tasks.events import Runs
from asc.training.datamodule import SliceDataModule
from asc.training.detection.material import Material
from asc.training.detection.mixing import SCENE_SLICES, Mixer
from asc.training.detection.rules import fit_rules, usual_rules
from asc.training.detection.scenes import SceneDataModule
from asc.training.detection.settings import DetectorSettings
from asc.training.detection.waveforms import waveform_of
from asc.training.multilabel import NOTHING_HELD_OUT, MultiLabelRun
from asc.training.thresholds import Scaling, with_rules

HELD_OUT_ROUNDS = 2
TRIAL_SCENES, SCORED_SCENES = 96, 8
CLIPS_MARGIN = 0.75  # in log-odds: scenes from clips hold far fewer other sounds than recordings do

log = logging.getLogger(__name__)


class DetectorRun(MultiLabelRun):
    settings: DetectorSettings

    def _fit(self, data: list[SliceDataModule]) -> Model:
        """Several rounds are averaged, so all the data is learned from. After a single one, a last fit takes it all."""
        settings, job, modules = self.settings, self.job, cast(list[SceneDataModule], data)
        material = modules[0].material
        parts = [part for part in material.parts if part][:HELD_OUT_ROUNDS] * self.calibrate
        held = [parts[number] if number < len(parts) else None for number in range(settings.rounds)]
        for module in modules:
            with job.stage("scenes"):
                module.mix(list(filter(None, held)))
        models, tracks = [], []
        for number, part in enumerate(held + [None] * (len(held) == 1 and bool(parts))):
            prefix = f"round {number + 1} " if len(held) > 1 else "calibration " * bool(part)
            own = replace(job, seed=derived_seed(job.seed, number), prefix=prefix, is_repeat=bool(number))
            models.append(settings.fit([module.without(part) for module in modules], own))
            if part:
                with job.stage("calibration"):
                    tracks += _held_out_tracks(models[-1], material, part)
        model = Model([member for each in models[-len(held) :] for member in each.members], settings.task)
        with job.stage("calibration"):
            rules = usual_rules(settings.timed, model.classes, material.extractor.slice_seconds)
            if any(track.true for track in tracks):
                scaling, rules = fit_rules(tracks, model.classes, rules)
                if any(each.isolated for each in settings.timed):
                    rules = [rule._replace(threshold=rule.threshold + CLIPS_MARGIN) for rule in rules]
                return with_rules(model, scaling, rules)
        if self.calibrate:
            log.warning(NOTHING_HELD_OUT)
        return with_rules(model, Scaling(), rules)

    def _results(self, model: Model, data: list[SliceDataModule], on_test: bool) -> Results:
        tolerance = Tolerance.of(event for each in self.dataset.recordings for event in each.stretches)
        by_clip = not has_times([*self.split.train, *self.split.test])  # the same in every fold
        return detection_results(model, self._side(on_test), tolerance, by_clip)


def _held_out_tracks(model: Model, material: Material, part: int) -> list[Track]:
    """Of the bank's pieces, which are few enough. Isolated clips are tried in scenes, as they will be met."""
    own = [piece.as_recording() for piece in material.bank.pieces if piece.part == part]
    tracks = tracks_of(model, [each for each in own if not each.isolated])
    return tracks + list(_scene_tracks(model, material, part) if any(each.isolated for each in own) else ())


@torch.no_grad()
def _scene_tracks(model: Model, material: Material, part: int) -> Iterator[Track]:
    mixer, step = Mixer(material.bank, [part], [part]), material.extractor.slice_seconds
    for _ in range(TRIAL_SCENES // SCORED_SCENES):
        _, targets, layers = mixer(SCORED_SCENES, shifts=False)
        waveforms = torch.stack([waveform_of(material.bank, layers, scene) for scene in range(SCORED_SCENES)])
        scored = model(waveforms, material.extractor.sample_rate).numpy(force=True)
        for scores, own in zip(scored, targets.numpy(force=True), strict=True):
            true = [
                (start * step, stop * step, model.classes[number])
                for number in np.flatnonzero(own.any(0))
                for start, stop, _ in zip(*Runs.above(own[:, number], 0.5), strict=True)
            ]
            yield Track(scores, model.slice_seconds, SCENE_SLICES * step, true)
