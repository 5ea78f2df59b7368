"""The processes of a job with several devices.

Rank 0 runs the job. The other ranks only wait for its gradient-descent stages, and train those with it. So features,
closed-form fits, scores and files are each made once, and a sweep is not repeated.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path
from pickle import PicklingError
from tempfile import TemporaryDirectory
from typing import Self

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from torch import distributed

from asc.errors import UserError
from asc.models.saved import save_tensors
from asc.training.trainer.devices import choose_device
from asc.training.trainer.settings import TrainerSettings
from asc.training.trainer.stage import Stage

WAITING = timedelta(days=30)  # rank 0 may work alone for long. A rank that dies closes its connections
_job_numbers = count()


class Ranks:
    """Within its block, `is_first` tells rank 0 from the others, which must `serve`."""

    def __init__(self, settings: TrainerSettings) -> None:
        self.settings, self.rank, self.stack = settings, 0, ExitStack()
        self.cluster = SLURMEnvironment(auto_requeue=False) if _in_slurm(settings) else LightningEnvironment()
        by_srun = _in_slurm(settings) and self.cluster.world_size() == settings.world_size
        self.all_were_started = by_srun or ("LOCAL_RANK" in os.environ and settings.world_size > 1)
        self.has_peers = self.all_were_started or settings.num_nodes > 1  # whether other processes run this command

    def __enter__(self) -> Self:
        if self.has_peers:
            self._connect()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        with self.stack:
            if self.is_first and error is None and distributed.is_initialized():
                distributed.broadcast_object_list([None], device=torch.device("cpu"))
        if isinstance(error, RuntimeError) and self.settings.world_size > 1 and "by peer" in str(error):
            raise UserError("Another process of this job has ended. Its own output may say why.") from error

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def serve(self) -> None:
        _serve(self.settings.accelerator, self.settings.local_size)

    @contextmanager
    def sharing(self, stage: Stage) -> Iterator[None]:
        """Have the other ranks train the stage too. They map its module and data from one file."""
        if not distributed.is_initialized():
            self._connect()
        assert stage.checkpoint is not None  # it lies in the run's folder, which all nodes see
        try:
            save_tensors(stage, path := stage.checkpoint.with_name("stage.pt"))
        except (PicklingError, AttributeError, TypeError) as error:
            raise UserError(
                f"The {stage.name} stage cannot be sent to the other ranks: {error}. Define its classes and "
                "functions at the top of a module, or use trainer.devices=1."
            ) from error
        try:
            with _sharing_cores(self.settings.local_size):
                distributed.broadcast_object_list([path], device=torch.device("cpu"))
                yield
                distributed.barrier()
        finally:
            path.unlink()

    def _connect(self) -> None:
        settings, local_rank = self.settings, self.cluster.local_rank() if self.all_were_started else 0
        scratch = self.stack.enter_context(TemporaryDirectory())
        address = Path(scratch, "store").as_uri()
        if self.has_peers:
            if "MASTER_PORT" not in os.environ and not _in_slurm(settings):
                raise UserError("Several nodes need MASTER_ADDR, MASTER_PORT and NODE_RANK on each, torchrun or Slurm.")
            self.rank = self.cluster.node_rank() * settings.local_size + local_rank
            os.environ.update(MASTER_ADDR=self.cluster.main_address, MASTER_PORT=str(self.cluster.main_port))
            address = "env://"
        # A sweep's jobs meet at one address, each under a number of its own.
        meeting = address, str(next(_job_numbers)), str(settings.world_size), settings.accelerator
        for rank in range(self.rank + 1, self.rank + (1 if self.all_were_started else settings.local_size)):
            command = [sys.executable, "-m", __name__, *meeting, str(rank), str(settings.local_size)]
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
            self.stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))
        _join(*meeting, str(self.rank))
        self.stack.callback(distributed.destroy_process_group)


def _serve(accelerator: str, local_size: int) -> None:
    """Train each stage that rank 0 sends, until its job ends."""
    device = choose_device(accelerator, distributed.get_rank() % local_size)
    torch.set_flush_denormal(True)
    while True:
        distributed.broadcast_object_list(message := [None], device=torch.device("cpu"))
        if message[0] is None:
            return
        stage = torch.load(message[0], {"cuda:0": str(device)}, weights_only=False, mmap=True)
        with _sharing_cores(local_size):
            stage.fit([])
        del stage
        distributed.barrier()


def _join(address: str, job: str, world_size: str, accelerator: str, rank: str) -> None:
    store = distributed.PrefixStore(job, _store(address, int(rank), int(world_size)))
    backend = "gloo" if choose_device(accelerator, 0).type == "cpu" else "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, store=store, rank=int(rank), world_size=int(world_size), timeout=WAITING)


@cache
def _store(address: str, rank: int, world_size: int) -> distributed.Store:
    return next(distributed.rendezvous(address, rank, world_size))[0]


def _in_slurm(settings: TrainerSettings) -> bool:
    """Whether srun has started this job's processes, or one for each of its nodes."""
    tasks = int(os.environ.get("SLURM_NTASKS", 1)) if "SLURM_STEP_ID" in os.environ else 1
    return "LOCAL_RANK" not in os.environ and tasks > 1 and tasks in (settings.world_size, settings.num_nodes)


@contextmanager
def _sharing_cores(n_processes: int) -> Iterator[None]:
    """Processes that each take every core run many times slower."""
    usual = torch.get_num_threads()
    own = max(1, min(usual, (os.cpu_count() or 1) // n_processes))
    os.environ.setdefault("OMP_NUM_THREADS", str(usual))  # or Lightning would set the number for good
    torch.set_num_threads(own)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


if __name__ == "__main__":
    # The pipe closes when the process that started this one ends its job, or is killed.
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    *arguments, size = sys.argv[1:]
    with suppress(UserError, KeyboardInterrupt):  # rank 0 meets the same, and reports it
        _join(*arguments)
        _serve(arguments[3], int(size))
