"""Clips of 5 s through the default encoder. Its first use downloads it."""

import torch
import transformers

from asc.features.pretrained import Pretrained
from benchmarks.harness import Row, best_seconds

CLIPS = 6


@torch.no_grad()
def run() -> list[Row]:
    clips, default = 0.1 * torch.randn(CLIPS, 80_000), Pretrained()
    extractor = transformers.AutoFeatureExtractor.from_pretrained(default.encoder)
    encoder = transformers.AutoModel.from_pretrained(default.encoder, dtype=torch.float32).encoder

    def usual():
        inputs = extractor(list(clips.numpy()), sampling_rate=16_000, return_tensors="pt")
        return encoder(inputs.input_features, output_hidden_states=True)

    peer, rows = best_seconds(usual, 2) / CLIPS, []
    for layers in (None, len(encoder.layers)):
        own = Pretrained(layers=layers).fitted(None)
        seconds = best_seconds(lambda own=own: own(clips)) / CLIPS
        rows.append(
            Row(f"A 5 s clip, {own.layers} layers", "transformers, padded to 30 s", peer, seconds, 6, own.encoder)
        )
    return rows
