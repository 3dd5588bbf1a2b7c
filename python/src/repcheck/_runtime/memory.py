"""Refuse a job that cannot fit in memory before allocating it, and reuse buffers."""

import math
import re
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .arrays import Floats
from .errors import TooLargeError

_ALWAYS_FITS = 64 * 2**20
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Versions 2 and 1: the files of the limit and the usage, and the prefix of the statistics.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_bytes() -> int:
    """The least room that the machine, this process's limits and its control groups leave."""
    import psutil

    process = psutil.Process()
    rooms = [psutil.virtual_memory().available, *_cgroup_rooms()]
    for name, field in (("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")):
        if hasattr(psutil, name) and (limit := process.rlimit(getattr(psutil, name))[0]) >= 0:
            rooms.append(limit - getattr(process.memory_info(), field))
    return max(0, min(rooms))


def _cgroup_rooms() -> Iterator[int]:
    """A limit may stand on any ancestor, as under SLURM. Cached files make way, so do not count."""
    for line in _text(_OWN_CGROUPS).splitlines():
        _, controllers, own = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        limit_file, usage_file, prefix = _CGROUP_FILES[controllers]
        for group in (Path(own), *Path(own).parents):
            folder = _CGROUP_ROOT / controllers / group.relative_to("/")
            if (limit := _text(folder / limit_file).strip()).isdecimal() and int(limit) < 2**62:
                stats = re.findall(
                    rf"(?m)^{prefix}(?:in)?active_file (\d+)", _text(folder / "memory.stat")
                )
                yield int(limit) - int(_text(folder / usage_file) or 0) + sum(map(int, stats))


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def require_memory(needed_bytes: float, job: str, way_out: str) -> None:
    """`job` begins the sentence ("Ranking all pairs"); `way_out` is a whole sentence."""
    if needed_bytes > _ALWAYS_FITS and needed_bytes > (available := available_bytes()):
        raise TooLargeError(
            f"{job} needs {needed_bytes / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is available. {way_out}"
        )


def spare_bytes(wanted: int) -> int:
    """How much of that to take for what only saves time."""
    return wanted if wanted <= _ALWAYS_FITS else min(wanted, available_bytes() // 4)


def can_spare(needed: int, most: float = math.inf) -> bool:
    """For what only saves time, and is of no use in part."""
    return needed <= most and spare_bytes(needed) == needed


class Scratch(threading.local):
    """One reusable buffer for each thread: fresh memory would cost a page fault per 512 values."""

    def __init__(self) -> None:
        self._buffer = np.empty(0)

    def shaped(self, *shape: int) -> Floats:
        size = math.prod(shape)
        if size > len(self._buffer):
            self._buffer = np.empty(size)
        return self._buffer[:size].reshape(shape)


def require_room_for_pairs(count: int, bytes_per_pair: int, things: str = "matrices") -> None:
    job = f"Keeping track of all pairs of {count:,} {things}"
    require_memory(bytes_per_pair * min(count, 2**100) ** 2, job, f"Use fewer {things} at a time.")
