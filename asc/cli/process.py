"""Settings of the whole process, which a command may make and a library may not."""

import atexit
import ctypes
import gc
import platform
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

from asc.cli.output.terminal import prepare_terminal

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@cache
def tune_process() -> None:
    from tqdm import tqdm

    prepare_terminal()
    tqdm.set_lock(threading.RLock())  # its usual lock is a semaphore, which a stopped worker leaks with a warning
    # Importing Lightning makes a million objects. Searching them for garbage, then and at exit, took a third of it.
    gc.set_threshold(200_000, 20, 50)
    atexit.register(_skip_last_collection)
    if platform.libc_ver()[0] == "glibc":
        # glibc hands each freed tensor back to the system, and the next step then pays for its pages again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)


def import_torchmetrics() -> None:
    """Left alone it imports transformers, for a text metric. Only a model with an encoder should wait for that."""
    if "transformers" not in sys.modules:
        sys.modules["transformers"] = stand_in = ModuleType("transformers")
        vars(stand_in).update(AutoModel=None, AutoTokenizer=None)
        with suppress(ImportError):  # a later release may ask for more, and is then imported as usual
            import_module("torchmetrics")
        del sys.modules["transformers"]


def _skip_last_collection() -> None:
    # Training makes torch import Triton, which since 3.9 prints a report of leaks unless its objects are collected.
    if "triton" not in sys.modules:
        gc.freeze()
