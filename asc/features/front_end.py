"""What every front end is, and how one is written into a model file."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from torch import Tensor

from asc.errors import UserError
from asc.plugins import find_kind
from asc.settings import Flag, Settings, between, whole

BUILT_IN = {
    "cqt": "asc.features.cqt:CQT",
    "mel": "asc.features.mel:Mel",
    "slaney_mel": "asc.features.mel:SlaneyMel",
    "modulation": "asc.features.modulation:Modulation",
    "patches": "asc.features.patches:Patches",
    "frames": "asc.features.frames:Frames",
    "foreground": "asc.features.foreground:Foreground",
    "fbank": "asc.features.fbank:FBank",
    "conventional": "asc.features.conventional:Conventional",
    "fbank_conventional": "asc.features.conventional:FBankConventional",
    "pretrained": "asc.features.pretrained:Pretrained",
    "embeddings": "asc.features.embeddings:Embeddings",
}


@dataclass(frozen=True)
class FrontEnd(Settings, ABC):
    """Turns a waveform into slices. It holds nothing fitted, and its fields are primitives.

    Args:
        sample_rate: In Hz. Audio is resampled to it first.
        slice_seconds: The time from one slice to the next.
        normalise: Scale each window to a peak of 1 first.

    Example:
        @dataclass(frozen=True)
        class Loudness(FrontEnd):
            kind = "loudness"

            def __call__(self, waveform):
                size = round(self.sample_rate * self.slice_seconds)
                return avg_pool1d(waveform.abs(), size, ceil_mode=True)[..., None]
    """

    key_prefix = "features."
    kind: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the same fields give other numbers: it keys the cache and model files
    log_bands: ClassVar[int] = 0  # leading features that are log band powers: frame networks read only these
    cost: ClassVar[int] = 1  # against a spectrum's. A costly one gets smaller packs, and fewer narrowband copies
    is_embedding: ClassVar[bool] = False  # its features are learned and signed, and each has heard its neighbours

    sample_rate: Annotated[int, whole(1000, 384_000)]
    slice_seconds: Annotated[float, between(0.005, 60)]
    normalise: Flag = True

    @abstractmethod
    def __call__(self, waveform: Tensor) -> Tensor:
        """(..., samples) at `sample_rate` -> (..., slices, features), on its device. One sample gives a slice."""

    def from_spectrogram(self, magnitudes: Tensor, frame_seconds: float) -> Tensor:
        """(..., bands, frames) from another extractor -> (..., slices, features)."""
        raise UserError(f"features={self.kind} needs audio. For .npy spectrograms choose features=mel.")

    def fitted(self, top: float | None) -> Self:
        """With the fields settled that it leaves open. `top` is the highest frequency in Hz that it will hear."""
        return self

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
