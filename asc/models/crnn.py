"""The network for detection: it reads a whole window, and scores each of its slices."""

import torch
from torch import Tensor, nn

from asc.features.frames import band_floors
from asc.models.classifier import Classifier
from asc.models.cnn import SHRINKAGE, Residual, convolution_block
from asc.nn.linear import Linear
from asc.nn.normaliser import RunningNormaliser

BACKGROUND_SHARE = 0.2  # a band's background is what it stays below for this share of a window
INPUT_DROPOUT = 0.5  # of other slices, such as an encoder's thousands of features
CENTRING = 0.5  # the share of a window's mean, mostly its background, that is taken from such slices
PRIOR_LOG_ODDS = -3.0  # a class is absent most of the time


class CRNN(Classifier):
    """Convolutions on log-mel frames, then a bidirectional GRU. Without `n_bands`, the GRU reads any other slices."""

    kind = "crnn"
    reads_windows = True

    def __init__(
        self, n_features: int, n_classes: int, n_bands: int | None, width: int, hidden: int, dropout: float
    ) -> None:
        sizes = {"n_bands": n_bands, "width": width, "hidden": hidden}
        super().__init__(n_features=n_features, n_classes=n_classes, dropout=dropout, **sizes)
        self.n_bands = n_bands
        if n_bands:
            self.convolutions = nn.Sequential(
                convolution_block(4, width, kernel=5, stride=2),
                convolution_block(width, 2 * width),
                convolution_block(2 * width, 3 * width, pool=False),
                Residual(convolution_block(3 * width, 3 * width, pool=False)),
            ).to(memory_format=torch.channels_last)
            n_features = 3 * width * -(-n_bands // SHRINKAGE)
        else:
            self.scaler = RunningNormaliser(n_features, shrinkage=0.1)
        self.projection = nn.Sequential(
            nn.Dropout(0 if n_bands else INPUT_DROPOUT),
            Linear(n_features, 2 * hidden, bias=False),
            nn.BatchNorm1d(2 * hidden),
            nn.ReLU(inplace=True),
        )
        self.recurrent = nn.GRU(2 * hidden, hidden, batch_first=True, bidirectional=True)
        self.dropout, self.output = nn.Dropout(dropout), nn.Linear(2 * hidden, n_classes)
        nn.init.constant_(self.output.bias, PRIOR_LOG_ODDS)

    def forward(self, windows: Tensor) -> Tensor:
        """(windows, slices, features) -> (windows, slices, classes)."""
        if self.n_bands:
            channels = against_background(windows.reshape(len(windows), -1, self.n_bands))
            slices = self.convolutions(channels.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)
        else:
            slices = self.scaler(windows)
            slices = slices - CENTRING * slices.mean(1, keepdim=True)
        projected = self.projection(slices.flatten(0, 1)).unflatten(0, slices.shape[:2])
        return self.output(self.dropout(self.recurrent(projected)[0]))


def against_background(frames: Tensor) -> Tensor:
    """(windows, frames, bands) -> 4 channels: less the mean, each band's background, the last frame and the band below.

    The divisors bring them to about one scale.
    """
    levels = (frames - frames.mean((1, 2), keepdim=True)) / 3, (frames - band_floors(frames, BACKGROUND_SHARE)) / 2
    return torch.stack([*levels, *(frames.diff(dim=axis, prepend=frames.narrow(axis, 0, 1)) for axis in (1, 2))], 3)
