"""Fits a detector's members to the events' resolution, and trains them on scenes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from asc.data.recording import Recording, Split
from asc.features.frames import Frames
from asc.models.model import Model
from asc.training.datamodule import SliceDataModule
from asc.training.detection.activity import with_activity
from asc.training.detection.crnn import CRNNRecipe, has_frames
from asc.training.detection.material import Material
from asc.training.detection.resolution import Resolution
from asc.training.detection.scenes import SceneDataModule
from asc.training.fitting import MemberSettings, ModelSettings
from asc.training.job import Job

FINEST_FOR_ENCODERS = 0.08  # seconds a slice

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DetectorSettings(ModelSettings):
    bottom: float = 0.0  # of the user's band, in Hz
    step: float | None = None  # the user's resolution, in seconds
    resolution: Resolution | None = None  # `fitted_to` finds this and the next
    timed: Sequence[Recording] = ()

    @property
    def facts(self) -> dict[str, Any]:
        assert self.resolution
        return super().facts | {
            "resolution": self.resolution.step,
            "band": [self.resolution.bottom, self.resolution.top],
        }

    @property
    def rounds(self) -> int:
        """How many times its members are trained, to be averaged."""
        return max(each.recipe.networks if isinstance(each.recipe, CRNNRecipe) else 1 for each in self.members)

    def fitted_to(self, split: Split, job: Job) -> "DetectorSettings":
        self.task.check_learnable(split.train)
        timed = with_activity(split.train)
        found = Resolution.of(timed, self.step, (self.bottom, self.band) if self.band else None, job)
        if not job.number:
            log.info("%s. resolution=SECONDS and band=[LOW,HIGH] set others.", found)
        members, left_out = self._hearing(found)
        members = [replace(each, extractor=found.fitted(each.extractor.front_end)) for each in members]
        return replace(self, members=members, left_out=left_out, resolution=found, timed=timed)

    def _hearing(self, found: Resolution) -> tuple[list[MemberSettings], list[str]]:
        """An encoder has slow frames and a narrow band. Beside other members, it must suit the events."""

        def suits(member: MemberSettings) -> bool:
            top = member.extractor.front_end.sample_rate / 2
            return found.step >= FINEST_FOR_ENCODERS and found.slowdown == 1 and found.bottom < top / 2 < 16 * found.top

        kept = [each for each in self.members if not each.encoder or suits(each)] or list(self.members)
        if left_out := [each.name for each in self.members if each not in kept]:
            why = "a pretrained encoder cannot follow events this brief, or hear their band"
            log.warning("The member %s is left out: %s.", " and ".join(left_out), why)
        return kept, left_out

    def load_data(self, split: Split, classes: list[str], job: Job) -> list[SliceDataModule]:
        """Nothing is decoded until the scenes are mixed."""
        assert self.resolution
        own = (each.extractor.front_end for each in self.members)
        n_bands = next((each.n_bands for each in own if isinstance(each, Frames)), Frames.n_bands)
        frames = self.resolution.fitted(Frames(n_bands=n_bands))
        material = Material(split, self.timed, classes, frames, job.cache_dir, job.device)
        keys = [(each.extractor, _mixes_afresh(each, frames.front_end)) for each in self.members]
        modules = {key: SceneDataModule(material, *key) for key in keys}
        for module in modules.values():
            module.setup()
        return [modules[key] for key in keys]

    def fit(self, data: Sequence[SliceDataModule], job: Job) -> Model:
        return Model([self._fit(*pair, job) for pair in zip(self.members, data, strict=True)], self.task)


def _mixes_afresh(member: MemberSettings, banked: object) -> bool:
    front_end = member.extractor.front_end
    return isinstance(member.recipe, CRNNRecipe) and has_frames(front_end) and front_end == banked
