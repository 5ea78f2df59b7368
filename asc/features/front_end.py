"""What every front end is, and how one is written into a model file."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

from torch import Tensor

from asc.errors import UserError, check_choice, check_range
from asc.plugins import find_kind

BUILT_IN = {
    "cqt": "asc.features.cqt:CQT",
    "mel": "asc.features.mel:Mel",
    "slaney_mel": "asc.features.mel:SlaneyMel",
    "modulation": "asc.features.modulation:Modulation",
    "patches": "asc.features.patches:Patches",
    "fbank": "asc.features.fbank:FBank",
    "conventional": "asc.features.conventional:Conventional",
    "fbank_conventional": "asc.features.conventional:FBankConventional",
}


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Turns a waveform into slices. It holds nothing fitted, and its fields are primitives."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the same fields give other numbers: it keys the cache and model files

    sample_rate: int
    slice_seconds: float
    normalise: bool = True  # scale each window to a peak of 1 first

    def __post_init__(self) -> None:
        check_range("features.sample_rate", self.sample_rate, 1000, 384_000, whole=True)
        check_range("features.slice_seconds", self.slice_seconds, 0.005, 60)
        check_choice("features.normalise", self.normalise, (True, False))

    @abstractmethod
    def __call__(self, waveform: Tensor) -> Tensor:
        """(..., samples) at `sample_rate` -> (..., slices, features), on its device. One sample gives a slice."""

    def from_spectrogram(self, magnitudes: Tensor, frame_seconds: float) -> Tensor:
        """(..., bands, frames) from another extractor -> (..., slices, features)."""
        raise UserError(f"features={self.kind} needs audio. For .npy spectrograms choose features=mel.")

    def frequencies(self) -> Tensor | None:
        """Each feature's centre frequency in Hz, where features are bands."""
        return None

    @cached_property
    def constants(self) -> dict[str, Tensor]:
        """Tables that follow from the fields. A model file carries them, so predicting need not build them."""
        return self.build_constants()

    def build_constants(self) -> dict[str, Tensor]:
        return {}

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "version": self.version, "arguments": asdict(self)}


def front_end_from(description: dict[str, Any]) -> FrontEnd:
    kind = find_kind(description["kind"], BUILT_IN, "asc.front_ends")
    if description["version"] != kind.version:
        raise UserError(
            f"The model needs version {description['version']} of the '{kind.kind}' front end, and version "
            f"{kind.version} is installed. Install the release that trained it, or train it again."
        )
    return kind(**description["arguments"])
