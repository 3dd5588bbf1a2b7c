"""A progress bar for nested loops, shown on a terminal once work has taken two seconds."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 2.0
_SHARE_DONE = "{l_bar}{bar}| {elapsed}<{remaining}"


@dataclass
class _Loop:
    description: str
    total: int | None
    done: int = 0


class Meter:
    """The bar counts the outermost loop. Inner loops move it within that loop's current step."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._loops: list[_Loop] = []
        self._bar: Any = None

    def follow(self, items: Iterable[Item], total: int | None, description: str) -> Iterator[Item]:
        loop, depth = _Loop(description, total), len(self._loops)
        self._loops.append(loop)
        try:
            for item in items:
                if time.monotonic() - self._started > _QUIET_SECONDS:
                    self._show()
                yield item
                loop.done += 1
        finally:
            del self._loops[depth:]
            if not self._loops:
                self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _show(self) -> None:
        outer, *inner = self._loops
        done, step = float(outer.done), 1.0
        for loop in inner:
            if outer.total and loop.total:
                step /= loop.total
                done += step * loop.done
        if self._bar is None:
            from tqdm import tqdm

            layout = _SHARE_DONE if outer.total else None
            self._bar = tqdm(
                None, outer.description, outer.total, leave=False, disable=None, initial=done,
                bar_format=layout,
            )  # fmt: skip
        self._bar.update(max(0, done - self._bar.n))
