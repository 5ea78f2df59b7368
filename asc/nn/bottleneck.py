"""The networks of the bottleneck paper: an MLP on a frame among its neighbours, with one layer read out."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from asc.nn.linear import Linear
from asc.nn.mlp import glorot_linear
from asc.nn.normaliser import RunningNormaliser

STARTING_ROWS = 2048


class WindowScaler(nn.Module):
    """(rows, frames, features): take `centring` times the window's mean from each feature, then standardise it.

    The mean holds the level and the colour of a recording. At full strength it dwarfs what changes within a window.
    """

    def __init__(self, n_features: int, centring: float) -> None:
        super().__init__()
        self.centring = centring
        self.normaliser = RunningNormaliser(n_features)

    def reset(self, windows: Tensor) -> None:
        self.normaliser.reset(self._centred(windows).flatten(0, 1))

    def forward(self, windows: Tensor) -> Tensor:
        return self.normaliser(self._centred(windows))

    def _centred(self, windows: Tensor) -> Tensor:
        return windows - self.centring * windows.mean(1, keepdim=True)


class RangeScaler(nn.Module):
    """(rows, frames, features): map each feature's training range onto 0 to 1."""

    lowest: Tensor
    span: Tensor

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.register_buffer("lowest", torch.zeros(n_features))
        self.register_buffer("span", torch.ones(n_features))

    def reset(self, windows: Tensor) -> None:
        lowest, highest = windows.flatten(0, 1).aminmax(dim=0)
        self.lowest.copy_(lowest)
        self.span.copy_(torch.where(highest > lowest, highest - lowest, 1))

    def forward(self, windows: Tensor) -> Tensor:
        return (windows - self.lowest) / self.span


class CentredLinear(Linear):
    """W (x - centre) + b, for a fixed centre: an ordinary layer whose bias is b - W centre.

    Sigmoids and 0-1 inputs are all positive. Written plainly, each step would move all of a unit's weights one way.
    """

    centre: Tensor

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__(n_inputs, n_outputs)
        self.register_buffer("centre", torch.zeros(n_inputs))

    @torch.no_grad()
    def reset(self, rows: Tensor) -> None:
        """Start so that the weighted sums of these rows have a mean of 0 and a variance of 1."""
        self.centre.copy_(rows.mean(0))
        self.bias.zero_()
        if (deviation := self(rows).std()) > 1e-4:
            self.weight /= deviation

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input - self.centre.to(input.dtype))


class FrameNetwork(nn.Module):
    """Scaled windows -> layers of `sizes`, the last of them linear. `bottleneck` is the index of the one to read out.

    Rows hold 2 * context + 1 frames, of which it reads the first `n_features` columns.
    With `paper` it has sigmoids on 0-1 inputs, and otherwise rectifiers on a `WindowScaler`'s.
    """

    def __init__(
        self, n_features: int, context: int, sizes: list[int], bottleneck: int | None, paper: bool, centring: float
    ) -> None:
        super().__init__()
        self.n_features, self.context, self.n_inputs = n_features, context, (2 * context + 1) * n_features
        self.scaler = RangeScaler(n_features) if paper else WindowScaler(n_features, centring)
        layers: list[nn.Module] = []
        for before, after in pairwise([self.n_inputs, *sizes]):
            if paper:
                layers += [CentredLinear(before, after), nn.Sigmoid()]
            else:
                layers += [glorot_linear(before, after), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers[:-1])
        self.encoder_end = None if bottleneck is None else 2 * bottleneck + 1

    def windows(self, rows: Tensor) -> Tensor:
        """(rows, frames, features)."""
        return rows.unflatten(1, (2 * self.context + 1, -1))[:, :, : self.n_features]

    def scaled(self, rows: Tensor) -> Tensor:
        return self.scaler(self.windows(rows)).flatten(1)

    @torch.no_grad()
    def reset(self, frames: Tensor, rows: Tensor) -> None:
        """Fit the scaler and start the sigmoid layers, given all training frames and a sample of rows."""
        needs_all = isinstance(self.scaler, RangeScaler)
        self.scaler.reset(frames[:, None, : self.n_features] if needs_all else self.windows(rows))
        for index, layer in enumerate(self.layers):
            if isinstance(layer, CentredLinear):
                layer.reset(self.layers[:index](self.scaled(rows[:STARTING_ROWS])))
        if isinstance(output := self.layers[-1], CentredLinear):
            output.weight.zero_()

    def embed(self, rows: Tensor) -> Tensor:
        """The bottleneck's weighted sums, before its nonlinearity."""
        return self.layers[: self.encoder_end](self.scaled(rows))

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(self.scaled(rows)).float()
