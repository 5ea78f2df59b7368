"""Chooses the device that a job trains on."""

import logging
import warnings
from functools import cache

import torch

from asc.errors import UserError
from asc.features.extractor import CPU

log = logging.getLogger(__name__)


def choose_device(accelerator: str, number: int) -> torch.device:
    """The jobs of a sweep take the GPUs in turn, by their `number`, and pass over those that torch cannot use."""
    count = torch.cuda.device_count() if accelerator != "cpu" and torch.cuda.is_available() else 0
    for step in range(count):
        if gpu_works(index := (number + step) % count):
            return torch.device("cuda", index)
    if accelerator in ("gpu", "cuda"):
        raise UserError(
            "torch finds no CUDA GPU here that it can use. Install a build of torch for your GPU, "
            "or use trainer.accelerator=cpu."
        )
    return CPU


@cache
def gpu_works(index: int) -> bool:
    """torch calls a GPU available even when it has no kernels for it. Only running one shows that."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=torch.device("cuda", index)).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        log.warning("GPU %d is not used, as torch %s cannot run on it: %s", index, torch.__version__, cause)
        return False
    return True
