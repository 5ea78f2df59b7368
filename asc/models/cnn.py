"""Compact convolutional networks on a few seconds of log-mel frames."""

from typing import Any

import torch
from torch import Tensor, nn

from asc.models.classifier import Classifier

CHUNK_ROWS = 64  # keeps the feature maps in the processor's cache
SHRINKAGE = 8  # of the frames and of the bands, by the convolutions


def convolution_block(
    n_inputs: int, n_outputs: int, kernel: int = 3, stride: int = 1, pool: bool = True
) -> nn.Sequential:
    # Pooling first leaves a quarter of the values to normalise and rectify.
    return nn.Sequential(
        nn.Conv2d(n_inputs, n_outputs, kernel, stride, kernel // 2, bias=False),
        nn.MaxPool2d(2, ceil_mode=True) if pool else nn.Identity(),
        nn.BatchNorm2d(n_outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def with_contrasts(frames: Tensor) -> Tensor:
    """(rows, frames, bands, 1) -> 4 channels: each value, then less its band's mean, the last frame and the band below.

    The factors bring them to about one scale.
    """
    steps = (3 * frames.diff(dim=axis, prepend=frames.narrow(axis, 0, 1)) for axis in (1, 2))
    return torch.cat([frames, 2 * (frames - frames.mean(1, keepdim=True)), *steps], dim=3)


class CNN(Classifier):
    """Convolutions over time and frequency, a layer across all bands, then the mean and the maximum over time."""

    kind = "cnn"

    def __init__(
        self,
        n_bands: int,
        n_classes: int,
        context: int,
        width: int,
        dropout: float,
        blocks: int = 0,
        contrasts: bool = False,
    ) -> None:
        sizes = {"context": context, "width": width, "blocks": blocks}
        super().__init__(n_bands=n_bands, n_classes=n_classes, dropout=dropout, contrasts=contrasts, **sizes)
        self.n_bands, self.context, self.contrasts = n_bands, context, contrasts
        self.scaler = nn.BatchNorm1d(n_bands, affine=False)
        self.convolutions = nn.Sequential(
            convolution_block(4 if contrasts else 1, width, kernel=5, stride=2),
            convolution_block(width, 2 * width),
            convolution_block(2 * width, 3 * width, pool=False),
            *(Residual(convolution_block(3 * width, 3 * width, pool=False)) for _ in range(blocks)),
        ).to(memory_format=torch.channels_last)
        self.across_bands = nn.Sequential(
            nn.Linear(3 * width * -(-n_bands // SHRINKAGE), 12 * width, bias=False),
            nn.BatchNorm1d(12 * width),
            nn.ReLU(inplace=True),
        )
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(24 * width, n_classes))

    def summarise(self, frames: Tensor) -> Tensor:
        """(rows, frames, bands) -> (rows, 24 * width)."""
        scaled = self.scaler(frames.flatten(0, 1)).view(*frames.shape, 1)
        channels = with_contrasts(scaled) if self.contrasts else scaled
        maps = self.convolutions(channels.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)
        timeline = self.across_bands(maps.flatten(0, 1)).unflatten(0, maps.shape[:2])
        return torch.cat([timeline.mean(1), timeline.max(1).values], dim=1)

    def classify(self, frames: Tensor) -> Tensor:
        return self.output(self.summarise(frames))

    def embed(self, rows: Tensor) -> Tensor:
        return torch.cat([self.summarise(chunk.unflatten(1, (-1, self.n_bands))) for chunk in rows.split(CHUNK_ROWS)])

    def scores_and_features(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.output(features := self.embed(rows)), features

    def forward(self, rows: Tensor) -> Tensor:
        return self.scores_and_features(rows)[0]


class CNNEnsemble(Classifier):
    """The mean of several networks' logits. Their features stand side by side."""

    kind = "cnn_ensemble"

    def __init__(self, count: int, **arguments: Any) -> None:
        super().__init__(count=count, **arguments)
        self.context = arguments["context"]
        self.networks: Any = nn.ModuleList(CNN(**arguments) for _ in range(count))

    def embed(self, rows: Tensor) -> Tensor:
        return self.scores_and_features(rows)[1]

    def scores_and_features(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        scores, features = zip(*(each.scores_and_features(rows) for each in self.networks), strict=True)
        return torch.stack(scores).mean(0), torch.cat(features, dim=1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.scores_and_features(rows)[0]
