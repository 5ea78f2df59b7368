"""Runs each line of its input as `asc train`, on a simulated accelerator, and prints what ran and moved there.

The device computes on the CPU, but like CUDA it refuses NumPy and operations that mix devices.
It cannot be unregistered, so it needs a process of its own.
"""

import json
import shlex
import sys
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from functools import partial

import torch
from lightning import Trainer
from lightning.pytorch.accelerators import CPUAccelerator
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

import asc.training.job
import asc.training.trainer.stage
from asc.cli.main import main

aten = torch.ops.aten
_setup_privateuseone_for_python_backend("simulated")
torch.simulated.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
DEVICE = torch.device("simulated", 0)
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)  # these take indices from the CPU
counts, stages = Counter(), ["other"]


class Held(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        held = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=DEVICE, **layout)
        held.real_values = values
        return held

    def numpy(self, force=False):
        if not force:
            raise TypeError("A tensor on a GPU cannot be converted to NumPy.")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), keywords=None):
        return run(operation, *arguments, **(keywords or {}))


def run(operation, *arguments, **keywords):
    kind = operation.overloadpacket
    tensors = [each for each in tree_leaves((arguments, keywords)) if isinstance(each, torch.Tensor)]
    if kind is aten.copy_ and arguments[0].device != arguments[1].device:
        counts[f"{stages[-1]} moved"] += arguments[1].numel()
    elif kind in INDEXING and not isinstance(arguments[0], Held):
        raise RuntimeError(f"{operation} indexes a tensor on the CPU with one on the GPU.")
    elif kind not in INDEXING and any(not isinstance(each, Held) and each.ndim for each in tensors):
        raise RuntimeError(f"{operation} mixes tensors on the CPU and on the GPU.")
    leaves = keywords.get("device") not in (None, DEVICE, torch.device(DEVICE.type))
    counts[f"{stages[-1]} moved"] += arguments[0].numel() if leaves and kind is aten._to_copy else 0
    counts[f"{stages[-1]} operations"] += 1
    if "device" in keywords:
        keywords["device"] = "cpu"
    given = {id(each.real_values): each for each in tensors if isinstance(each, Held)}
    given |= {id(each): each for each in tensors if not isinstance(each, Held)}
    plain, plain_keywords = tree_map_only(Held, lambda each: each.real_values, (arguments, keywords))
    result = operation(*plain, **plain_keywords)

    def wrapped(each):
        if leaves or not isinstance(each, torch.Tensor):
            return each
        return given[id(each)] if operation._schema.is_mutable and id(each) in given else Held(each)

    return tree_map(wrapped, result)


library = torch.library.Library("aten", "IMPL")
for factory in (aten.empty.memory_format, aten.empty_strided.default, aten.eye.default, *(
    getattr(aten.arange, overload) for overload in ("default", "start", "start_step")
)):  # fmt: skip
    library.impl(factory, partial(run, factory), "PrivateUse1")
library.impl("_copy_from", lambda source, target, _=False: run(aten.copy_.default, target, source), "PrivateUse1")


def gru(layer, inputs):
    """torch would call a fused kernel that only real GPUs have."""
    assert inputs.device == layer.weight_ih_l0.device
    start, weights = torch.zeros(2, len(inputs), layer.hidden_size), [each.cpu() for each in layer.parameters()]
    outputs = torch.gru(inputs.cpu(), start, weights, True, 1, 0.0, layer.training, True, True)
    return [each.to(inputs.device) for each in outputs]


torch.nn.GRU.forward = gru


class Simulated(CPUAccelerator):
    def setup_device(self, device):
        assert device == DEVICE


def trainer(accelerator, devices, **settings):
    assert (accelerator, devices) == (DEVICE.type, [0])
    return Trainer(strategy=SingleDeviceStrategy(DEVICE, Simulated()), **settings)


@contextmanager
def counted(job, name, stage=asc.training.job.Job.stage):
    stages.append(name)
    with stage(job, name):
        yield
    stages.pop()


if __name__ == "__main__":
    asc.training.trainer.stage.Trainer = trainer
    asc.training.job.Job.device, asc.training.job.Job.stage = DEVICE, counted
    for line in sys.stdin:
        counts.clear()
        with redirect_stdout(sys.stderr):
            assert main(["train", *shlex.split(line)]) == 0, line
        print(json.dumps(counts))
