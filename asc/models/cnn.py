"""A compact convolutional network on a few seconds of log-mel frames."""

import torch
from torch import Tensor, nn

from asc.models.classifier import Classifier

CHUNK_ROWS = 64  # keeps the feature maps in the processor's cache
SHRINKAGE = 8  # of the frames and of the bands, by the convolutions


def _block(n_inputs: int, n_outputs: int, kernel: int = 3, stride: int = 1, pool: bool = True) -> nn.Sequential:
    # Pooling first leaves a quarter of the values to normalise and rectify.
    return nn.Sequential(
        nn.Conv2d(n_inputs, n_outputs, kernel, stride, kernel // 2, bias=False),
        nn.MaxPool2d(2, ceil_mode=True) if pool else nn.Identity(),
        nn.BatchNorm2d(n_outputs),
        nn.ReLU(inplace=True),
    )


class CNN(Classifier):
    """Convolutions over time and frequency, a layer across all bands, then the mean and the maximum over time."""

    kind = "cnn"

    def __init__(self, n_bands: int, n_classes: int, context: int, width: int, dropout: float) -> None:
        super().__init__(n_bands=n_bands, n_classes=n_classes, context=context, width=width, dropout=dropout)
        self.n_bands, self.context = n_bands, context
        self.scaler = nn.BatchNorm1d(n_bands, affine=False)
        self.convolutions = nn.Sequential(
            _block(1, width, kernel=5, stride=2),
            _block(width, 2 * width),
            _block(2 * width, 3 * width, pool=False),
        ).to(memory_format=torch.channels_last)
        self.across_bands = nn.Sequential(
            nn.Linear(3 * width * -(-n_bands // SHRINKAGE), 12 * width, bias=False),
            nn.BatchNorm1d(12 * width),
            nn.ReLU(inplace=True),
        )
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(24 * width, n_classes))

    def summarise(self, frames: Tensor) -> Tensor:
        """(rows, frames, bands) -> (rows, 24 * width)."""
        scaled = self.scaler(frames.flatten(0, 1)).view(*frames.shape, 1).permute(0, 3, 1, 2)
        maps = self.convolutions(scaled).permute(0, 2, 3, 1).flatten(2)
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
