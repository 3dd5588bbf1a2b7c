"""Time contenders side by side, each in a fresh process.

A contender is a top-level function of a suite. It imports what it needs, builds its data, and
returns the function to time. Suites import only NumPy at the top, since peers load them too.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ORACLE = ROOT / "python" / "tests" / "support"
PEERS = ROOT / ".toolchain" / "peers" / "bin" / "python"
TORCH = ROOT / ".toolchain" / "torch" / "bin" / "python"

# Matrices, rows and columns.
Shape = tuple[int, int, int]

# These hold OpenBLAS to older kernels. It reads them as NumPy loads; child processes inherit this.
for _variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_variable, None)

_SLOW_SECONDS = 3.0
_LONG_SECONDS = 10.0
_ENOUGH_SECONDS = 3.0
_MOST_RUNS = 25
# Idle threads of BLAS and OpenMP spin for this long, on the cores of the next contender.
SPIN_SECONDS = 0.2


@dataclass(frozen=True)
class Timing:
    """The median time, the whole process's peak memory, and the result if it is plain data."""

    seconds: float
    peak_bytes: int
    result: Any


def measure(
    contender: Callable[..., Callable[[], Any]],
    *arguments: Any,
    python: Path | str = sys.executable,
) -> Timing:
    """After a warm-up, the median of 3 to 25 runs, or of fewer slow ones."""
    process = _Process(python, contender, *arguments)
    # Other tools compile nothing, so a long first run of theirs needs no repeat.
    if process.run() <= _LONG_SECONDS or python != PEERS:
        while not has_enough(process.times, 3):
            process.run()
    return process.finish()


def once(contender: Callable[..., Callable[[], Any]], *arguments: Any) -> Timing:
    """One run with no warm-up, for work that takes long."""
    process = _Process(sys.executable, contender, *arguments)
    process.run()
    return process.finish()


def in_turns(
    *calls: tuple[Any, ...],
    python: Path | str | Sequence[Path | str] = sys.executable,
    least: int = 5,
) -> list[Timing]:
    """Each call is a contender and its arguments. Taking turns, they meet the same drift in speed.

    For ratios near 1, which a virtual machine's drift would otherwise decide. `python` is one
    interpreter for all, or one for each call.
    """
    pythons = [python] * len(calls) if isinstance(python, Path | str) else python
    processes = [_Process(each, *call) for each, call in zip(pythons, calls, strict=True)]
    while waiting := [process for process in processes if not has_enough(process.times, least)]:
        for process in waiting:
            time.sleep(SPIN_SECONDS)
            process.run()
    return [process.finish() for process in processes]


def has_enough(times: list[float], least: int, seconds: float = _ENOUGH_SECONDS) -> bool:
    """The first of `times` is the warm-up. Slow work needs half the runs, and long work one."""
    if not (timed := times[1:]):
        return False
    if min(timed) > _SLOW_SECONDS:
        return min(timed) > _LONG_SECONDS or len(timed) >= least / 2
    return len(timed) >= least and (len(timed) >= _MOST_RUNS or sum(timed) >= seconds)


class _Process:
    """A contender with its data built, which runs once for each line that it is sent."""

    def __init__(self, python: Path | str, contender: Callable[..., Any], *arguments: Any) -> None:
        folders = [Path(__file__).parent, ORACLE]
        if python == TORCH:  # repcheck is not installed there
            folders.append(ROOT / "python" / "src")
        self._child = subprocess.Popen(
            [python, __file__, json.dumps([contender.__module__, contender.__name__, arguments])],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.times: list[float] = []
        self._reply()

    def run(self) -> float:
        print(file=self._child.stdin, flush=True)
        self.times.append(self._reply())
        return self.times[-1]

    def finish(self) -> Timing:
        last_reply = json.loads(self._child.communicate()[0])
        return Timing(statistics.median(self.times[1:] or self.times), *last_reply)

    def _reply(self) -> Any:
        assert self._child.stdout is not None
        if not (line := self._child.stdout.readline()):
            raise subprocess.CalledProcessError(self._child.wait(), self._child.args)
        return json.loads(line)


def repeated(timing: Timing, count: int) -> Timing:
    return replace(timing, seconds=count * timing.seconds)


def peak_allocated(call: Callable[[], Any]) -> int:
    """The most bytes that the call holds at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _serve(module: str, name: str, arguments: list[Any]) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print

    def reply(value: Any) -> None:
        print(json.dumps(value, default=lambda _: None), file=replies, flush=True)

    run = getattr(importlib.import_module(module), name)(*arguments)
    reply("ready")
    for _ in sys.stdin:
        result = None
        started = time.perf_counter()
        result = run()
        reply(time.perf_counter() - started)
    # Not getrusage, whose peak includes the parent's.
    peak_bytes = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    reply([peak_bytes, result])


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
