"""An epoch of the paper's largest network, beside a plain PyTorch loop with a per-item DataLoader."""

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from asc.training.bottleneck import FrameModule
from asc.training.datamodule import SliceDataModule
from asc.training.supervised import HAS_BFLOAT16
from benchmarks.frames import corpus
from benchmarks.harness import Row, best_seconds

HIDDEN = [1024, 512, 256, 150]
CONTEXT = 5


class Windows(Dataset):
    """As light as an item can be: a view of frames that were standardised beforehand."""

    def __init__(self, data: SliceDataModule) -> None:
        frames = data.train.values
        self.frames = nn.functional.pad((frames - frames.mean(0)) / frames.std(0), (0, 0, CONTEXT, CONTEXT))
        self.labels = data.labels.tolist()

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.frames[index : index + 2 * CONTEXT + 1].flatten(), self.labels[index]


def plain_epoch(windows: Windows, sizes: list[int], batch_size: int) -> None:
    layers = [part for before, after in pairwise(sizes) for part in (nn.Linear(before, after), nn.ReLU())]
    network = nn.Sequential(*layers[:-1])
    optimiser = torch.optim.AdamW(network.parameters())
    for rows, labels in DataLoader(windows, batch_size, shuffle=True):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(rows), labels).backward()
        optimiser.step()


def run() -> list[Row]:
    data, recipe, job, source = corpus()
    recipe = replace(recipe, context=CONTEXT, optimiser=replace(recipe.optimiser, epochs=1, least_steps=0))
    sizes, windows = [*HIDDEN, len(data.classes)], Windows(data)
    arguments, all_sizes = recipe.network_arguments(data, sizes), [len(windows[0][0]), *sizes]
    return [
        Row(
            f"an epoch of {'-'.join(map(str, all_sizes))}",
            "a float32 PyTorch loop with a per-item DataLoader",
            best_seconds(lambda: plain_epoch(windows, all_sizes, recipe.optimiser.batch_size), 2),
            best_seconds(lambda: recipe.fit_network(FrameModule, arguments, data, job), 2),
            2,
            f"{source}; asc also augments, and multiplies in {'bfloat16' if HAS_BFLOAT16 else 'float32'}",
        )
    ]
