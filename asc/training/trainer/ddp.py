"""What a Trainer needs to share a stage between ranks that are running already."""

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed

from asc.files import derived_seed


class RunningRanks(LightningEnvironment):
    def __init__(self, devices: int) -> None:
        super().__init__()
        self.devices = devices

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return distributed.get_rank() % self.devices

    def node_rank(self) -> int:
        return distributed.get_rank() // self.devices


def ddp_strategy(devices: int) -> DDPStrategy:
    """By default DDP would copy the buffers of rank 0. `Synchronisation` averages them instead."""
    return DDPStrategy(cluster_environment=RunningRanks(devices), forward_sync_buffers=False)


class Synchronisation(Callback):
    """Averages the ranks' running statistics, and gives the other ranks random numbers of their own."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.global_rank:  # a checkpoint then needs only the random state of rank 0
            torch.manual_seed(derived_seed(self.seed, trainer.global_rank, trainer.current_epoch))

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.on_train_epoch_end(trainer, pl_module)

    @torch.no_grad()
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for buffer in filter(torch.is_floating_point, pl_module.buffers()):
            buffer.copy_(trainer.strategy.reduce(buffer.clone()))
