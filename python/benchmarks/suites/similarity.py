"""What chance levels and permutations cost, and how long the library takes to start."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from figures import Row, faster, within
from harness import in_turns, measure, repeated

SHAPE = (6, 2000, 96)
CLOSED_FORMS = [
    ("linear_cka", {}),
    ("svcca", {}),
    ("mutual_knn", {}),
    ("cka", {"estimator": "song"}),
]


def front_door(name: str, options: dict[str, Any]) -> Callable[[], Any]:
    import repcheck
    from definitions import workload

    mats = workload(*SHAPE)
    return lambda: repcheck.similarity(mats, measure=name, **options)


def bare(name: str, options: dict[str, Any]) -> Callable[[], Any]:
    import repcheck
    from definitions import workload

    mats = workload(*SHAPE)
    return lambda: getattr(repcheck, name)(mats, **options)


def one_shuffle() -> Callable[[], Any]:
    from definitions import svcca, workload

    mats, rng = workload(*SHAPE), np.random.default_rng(0)
    shuffled = [rng.permutation(matrix) for matrix in mats]
    return lambda: svcca(shuffled)


def fresh_process(code: str) -> Callable[[], Any]:
    return lambda: subprocess.run([sys.executable, "-c", code], check=True)


def run() -> Iterator[Row]:
    ours = measure(front_door, "svcca", {"permutations": 100})
    shuffles = repeated(measure(one_shuffle), 100)
    yield faster("100 permutations of `svcca`", ours, "100 times plain NumPy", shuffles, 8)
    for name, options in CLOSED_FORMS:
        ours, floor = in_turns((front_door, name, options), (bare, name, options))
        row = within("Chance in closed form", ours, "the bare measure", floor.seconds, 1.3)
        yield row.in_case(" ".join([f"`{name}`", *options.values()]))
    small = "import numpy, repcheck; repcheck.svcca(list(numpy.random.rand(2, 100, 10)))"
    ours, floor = in_turns((fresh_process, small), (fresh_process, "import scipy.linalg"))
    work = "Start, import and a small `svcca`"
    yield within(work, ours, "`import scipy.linalg`", floor.seconds, 1.5)
