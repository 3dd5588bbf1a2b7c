"""Refuse a job that cannot fit in memory before allocating it, and reuse buffers."""

import math
import threading

import numpy as np

from .arrays import Floats
from .errors import TooLargeError

_ALWAYS_FITS = 64 * 2**20


def available_bytes() -> int:
    import psutil

    return int(psutil.virtual_memory().available)


def require_memory(needed_bytes: float, job: str, way_out: str) -> None:
    """`job` begins the sentence ("Ranking all pairs"); `way_out` is a whole sentence."""
    if needed_bytes > _ALWAYS_FITS and needed_bytes > (available := available_bytes()):
        raise TooLargeError(
            f"{job} needs {needed_bytes / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is available. {way_out}"
        )


class Scratch(threading.local):
    """One reusable buffer for each thread: fresh memory would cost a page fault per 512 values."""

    def __init__(self) -> None:
        self._buffer = np.empty(0)

    def shaped(self, *shape: int) -> Floats:
        size = math.prod(shape)
        if size > len(self._buffer):
            self._buffer = np.empty(size)
        return self._buffer[:size].reshape(shape)
