"""Runs transformers' encoders on a sound's own length, where their usual pipelines pad it to 10 or 30 s."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm
from torchaudio.compliance.kaldi import fbank
from torchaudio.functional import melscale_fbanks
from transformers.utils import logging

from asc.errors import UserError
from asc.nn.linear import Linear

MEL_HOP, MEL_WINDOW = 160, 400  # samples


class Encoder(nn.Module):
    """(sounds, samples) -> each layer's (sounds, frames, parts, size) output. The parts lie along frequency."""

    model_type: ClassVar[str]
    hop: int  # samples from one frame to the next
    shortest: int  # samples
    longest: float  # samples: its table of positions ends there

    def __init__(self, settings: dict[str, Any], tensors: dict[str, Tensor], n_layers: int) -> None:
        super().__init__()
        self.preprocessor = settings["preprocessor"]
        config = transformers.CONFIG_MAPPING[self.model_type].from_dict(_plain(settings))
        config.num_hidden_layers = n_layers
        with _quietly():
            self.network, report = self.network_class().from_pretrained(
                None,
                config=config,
                state_dict={name: tensor.float() for name, tensor in tensors.items()},
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
        missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])} - {"masked_spec_embed"}
        if missing:  # transformers would fill them with random numbers
            raise UserError(
                f"The encoder's weights do not fit its config.json, as with {min(missing)}. Fetch it again."
            )
        for module in self.network.modules():
            if type(module) is nn.Linear:
                module.__class__ = Linear
        self.eval().requires_grad_(False)
        self.prepare(config)

    def network_class(self) -> Any:
        raise NotImplementedError

    def prepare(self, config: Any) -> None:
        raise NotImplementedError


class Whisper(Encoder):
    model_type = "whisper"
    filters: Tensor
    window: Tensor

    def network_class(self) -> Any:
        return transformers.models.whisper.modeling_whisper.WhisperEncoder

    def prepare(self, config: Any) -> None:
        self.hop, self.shortest, self.longest = 2 * MEL_HOP, MEL_WINDOW, 2 * MEL_HOP * config.max_source_positions
        filters = melscale_fbanks(MEL_WINDOW // 2 + 1, 0, 8000, config.num_mel_bins, 16_000, "slaney", "slaney")
        self.register_buffer("filters", filters)
        self.register_buffer("window", torch.hann_window(MEL_WINDOW))

    def forward(self, waveforms: Tensor) -> Iterator[Tensor]:
        spectrum = torch.stft(waveforms, MEL_WINDOW, MEL_HOP, window=self.window, return_complex=True).mT[:, :-1]
        mel = ((spectrum.real.square() + spectrum.imag.square()) @ self.filters).clamp(min=1e-10).log10()
        mel = mel.maximum(mel.amax((1, 2), keepdim=True) - 8) / 4 + 1
        states = gelu(self.network.conv2(gelu(self.network.conv1(mel.mT)))).mT.contiguous()
        states = states + self.network.embed_positions.weight[: states.shape[1]]
        for layer in self.network.layers:
            yield (states := layer(states, None))[:, :, None]


class Wav2Vec2(Encoder):
    model_type = "wav2vec2"

    def network_class(self) -> Any:
        return transformers.Wav2Vec2Model

    def prepare(self, config: Any) -> None:
        self.hop, self.shortest, self.longest = 1, 1, torch.inf
        for kernel, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
            self.shortest, self.hop = self.shortest + (kernel - 1) * self.hop, self.hop * stride

    def forward(self, waveforms: Tensor) -> Iterator[Tensor]:
        if self.preprocessor.get("do_normalize", True):
            waveforms = layer_norm(waveforms, waveforms.shape[1:], eps=1e-7)
        encoder = self.network.encoder
        states = self.network.feature_projection(self.network.feature_extractor(waveforms).mT)[0]
        states = states + encoder.pos_conv_embed(states)
        states = states if self.network.config.do_stable_layer_norm else encoder.layer_norm(states)
        for layer in encoder.layers:
            yield (states := layer(states))[:, :, None]


class AST(Encoder):
    model_type = "audio-spectrogram-transformer"

    def network_class(self) -> Any:
        return transformers.ASTModel

    def prepare(self, config: Any) -> None:
        self.hop = MEL_HOP * config.time_stride
        self.shortest, self.longest = (MEL_WINDOW + MEL_HOP * (n - 1) for n in (config.patch_size, config.max_length))

    def forward(self, waveforms: Tensor) -> Iterator[Tensor]:
        embeddings, config = self.network.embeddings, self.network.config
        mel = torch.stack(
            [fbank(each[None], window_type="hanning", num_mel_bins=config.num_mel_bins) for each in waveforms]
        )
        if self.preprocessor.get("do_normalize", True):  # the defaults are AudioSet's
            mel = (mel - self.preprocessor.get("mean", -4.2677393)) / (2 * self.preprocessor.get("std", 4.5689974))
        grid, table = embeddings.get_shape(config), embeddings.position_embeddings
        patches = embeddings.patch_embeddings(mel).unflatten(1, (grid[0], -1))
        patches = patches + table[:, 2:].unflatten(1, grid)[:, :, : patches.shape[2]]
        tokens = torch.cat([embeddings.cls_token, embeddings.distillation_token], dim=1) + table[:, :2]
        states = torch.cat([tokens.expand(len(mel), -1, -1), patches.flatten(1, 2)], dim=1)
        for layer in self.network.layers:
            yield (states := layer(states))[:, 2:].view_as(patches).transpose(1, 2)


ENCODERS = {each.model_type: each for each in (Whisper, Wav2Vec2, AST)}


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the keys by which a config asks transformers to fetch or run other code."""
    asks = ("auto_map", "attn_implementation", "experts_implementation", "quantization", "transformers_weights")
    return {key: value for key, value in settings.items() if key[0] != "_" and not key.startswith(asks)}


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(_without_bar)
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def _without_bar(factory: Any, arguments: Any, options: dict[str, Any]) -> Any:
    return factory(*arguments, **options | {"disable": True})
