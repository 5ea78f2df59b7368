"""`features=pretrained`: statistics of an encoder's layers in each slice."""

import json
import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING, Annotated, Self

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, pad

from asc.errors import UserError, check_range
from asc.features.embeddings import Embeddings
from asc.features.pretrained.checkpoint import find_checkpoint, read_tensors
from asc.features.spectral import count_slices, slice_means
from asc.files import typed_path
from asc.settings import Text, one_of, optional, whole

if TYPE_CHECKING:
    from asc.features.pretrained.networks import Encoder

KEPT_LAYERS = 4
PIECE_SECONDS = 5.25  # a longer sound is encoded in pieces: time stays in proportion, and positions stay familiar
LEAST_SECONDS = 0.4  # a shorter sound is repeated, which gains some points of accuracy at 50 ms
CALL_SAMPLES = 1 << 18  # more would leave the processor's cache
SETTINGS = "settings.json"  # among the constants, as bytes

_building = Lock()


@dataclass(frozen=True)
class Pretrained(Embeddings):
    """The mean and the deviation, in each slice, of four evenly spaced layers' normalised outputs.

    Args:
        encoder: A Whisper, wav2vec 2.0 or AST model: its name at Hugging Face, or a folder.
        revision: A branch, tag or commit. `fitted` makes it the commit, or the digest of a folder's files.
        layers: How many of the first layers run. By default, those that suit the family.
    """

    kind = "pretrained"
    cost = 16

    sample_rate: Annotated[int, one_of(16_000)] = 16_000
    encoder: Text = "openai/whisper-small"
    revision: str | None = None
    layers: Annotated[int | None, optional(whole(1, 1000))] = None

    def fitted(self, top: float | None) -> Self:
        found = find_checkpoint(self.encoder, self.revision and str(self.revision))
        layers = self.layers or math.ceil(found.family.useful_share * found.n_layers)
        check_range("features.layers", layers, 1, found.n_layers, whole=True)
        if (rate := found.settings["preprocessor"].get("sampling_rate", self.sample_rate)) != self.sample_rate:
            raise UserError(f"The encoder {self.encoder} is for audio at {rate} Hz. Choose one for 16000 Hz.")
        encoder = str(folder.absolute()) if (folder := typed_path(self.encoder)).is_dir() else self.encoder
        return replace(self, encoder=encoder, revision=found.revision, layers=layers)

    def build_constants(self) -> dict[str, Tensor]:
        """The encoder itself, so a model's file works without it."""
        layers, found = self.layers or self.fitted(None).layers, find_checkpoint(self.encoder, self.revision)
        settings = json.dumps({**found.settings, "kept_layers": layers}).encode()
        tensors = read_tensors(found.weights, found.family.prefix, layers, found.revision)
        return {SETTINGS: torch.frombuffer(bytearray(settings), dtype=torch.uint8), **tensors}

    def __call__(self, waveform: Tensor) -> Tensor:
        with _building:
            encoder = _encoder(self, waveform.device)
        samples, least = waveform.shape[-1], round(LEAST_SECONDS * self.sample_rate)
        sounds = waveform.reshape(-1, samples).float()
        sounds = sounds.repeat(1, -(-least // samples))[:, :least] if samples < least else sounds
        slices = torch.cat(
            [self._slices(encoder, each) for each in sounds.split(max(1, CALL_SAMPLES // sounds.shape[1]))]
        )
        slices = slices[:, : count_slices(samples / self.sample_rate, self.slice_seconds)]
        return slices.reshape(*waveform.shape[:-1], *slices.shape[1:])

    def _slices(self, encoder: "Encoder", sounds: Tensor) -> Tensor:
        frames = _frames(encoder, sounds, self.sample_rate)
        times = encoder.hop / self.sample_rate, self.slice_seconds, sounds.shape[1] / self.sample_rate
        means = slice_means(frames, *times)
        deviations = (slice_means(frames.square(), *times) - means.square()).clamp(min=1e-12).sqrt()
        return torch.cat([self.split_signs(means), deviations], dim=-1)


def _frames(encoder: "Encoder", sounds: Tensor, rate: int) -> Tensor:
    """(sounds, samples) -> (sounds, frames, features): the kept layers side by side, a frame for each hop."""
    count, most = -(-sounds.shape[1] // encoder.hop), int(min(PIECE_SECONDS * rate, encoder.longest) // encoder.hop)
    n_pieces, pieces = -(-count // most), []
    for start, stop in pairwise(count * number // n_pieces for number in range(n_pieces + 1)):
        piece = sounds[:, start * encoder.hop : stop * encoder.hop]
        layers = list(encoder(pad(piece, (0, max(0, encoder.shortest - piece.shape[1])))))
        kept = sorted({math.ceil(len(layers) * (number + 1) / KEPT_LAYERS) - 1 for number in range(KEPT_LAYERS)})
        frames = torch.cat([layer_norm(layers[each], layers[each].shape[3:]).mean(2) for each in kept], dim=2)
        pieces.append(frames[:, torch.arange(stop - start, device=frames.device).clamp(max=frames.shape[1] - 1)])
    return torch.cat(pieces, dim=1)


@lru_cache(maxsize=4)
def _encoder(front_end: Pretrained, device: torch.device) -> "Encoder":
    from asc.features.pretrained.networks import ENCODERS  # transformers takes seconds to import

    tensors = dict(front_end.constants)
    settings = json.loads(tensors.pop(SETTINGS).numpy().tobytes())
    with torch.random.fork_rng(devices=[]):
        return ENCODERS[settings["model_type"]](settings, tensors, settings["kept_layers"]).to(device)
