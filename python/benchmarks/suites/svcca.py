"""svcca against repsim, plain NumPy and the machine's own limits."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from figures import Row, faster, figure, timed, within
from harness import PEERS, Shape, in_turns, measure, peak_allocated
from in_r import RProcess

LARGE = (12, 10_000, 512)


def svcca(module: str, shape: Shape, summary: str = "yanai") -> Callable[[], Any]:
    from definitions import workload

    mats, function = workload(*shape), __import__(module).svcca
    return lambda: function(mats, summary)


def dgemm(size: int) -> Callable[[], Any]:
    left, right, out = np.random.default_rng(0).normal(size=(3, size, size))
    return lambda: np.matmul(left, right, out=out)


def extra_memory(shape: Shape) -> Callable[[], Any]:
    run = svcca("repcheck", shape)
    return lambda: peak_allocated(run) / (8 * np.prod(shape, dtype=float))


def extreme(shape: Shape) -> Callable[[], Any]:
    import warnings

    import repcheck

    warnings.simplefilter("ignore", repcheck.RepcheckWarning)
    mats = list(np.random.default_rng(0).normal(size=shape))
    return lambda: repcheck.svcca(mats)


def least_flops(shape: Shape) -> float:
    """The cheaper of: all cross-products at once, or projecting onto the kept components first."""
    from definitions import workload

    count, rows, width = shape
    kept = []
    for matrix in workload(*shape):
        variances = np.linalg.eigvalsh(np.cov(matrix.T))[::-1]
        kept.append(np.searchsorted(np.cumsum(variances) / variances.sum(), 0.99) + 1.0)
    between = sum(kept) ** 2 - np.dot(kept, kept)
    return rows * min((count * width) ** 2, count * width**2 + 2 * width * sum(kept) + between)


def svcca_in_r(shape: Shape) -> Callable[[], Any]:
    from definitions import workload

    return RProcess().prepare("svcca", workload(*shape))


def run() -> Iterator[Row]:
    def against(module: str, shape: Shape, summary: str, target: float) -> Row:
        mine, other = (svcca, "repcheck", shape, summary), (svcca, module, shape, summary)
        if module == "definitions":
            name, (ours, theirs) = "plain NumPy", in_turns(mine, other)
        else:
            name, ours, theirs = module, measure(*mine), measure(*other, python=PEERS)
        return faster(str(shape) + ", Pillai" * (summary == "pillai"), ours, name, theirs, target)

    yield against("repsim", (6, 3000, 128), "yanai", 80)
    for summary in ("yanai", "pillai"):
        yield against("definitions", (7, 9000, 224), summary, 2.5)
    for module in ("repsim", "definitions"):
        yield against(module, (200, 500, 16), "yanai", 4)

    large, in_r, product = in_turns((svcca, "repcheck", LARGE), (svcca_in_r, LARGE), (dgemm, 3000))
    rate, flops = 2 * 3000**3 / product.seconds, least_flops(LARGE)
    floor = f"{flops / 1e9:.0f} GFLOP at DGEMM's {rate / 1e9:.0f} GFLOP/s"
    yield within(str(LARGE), large, floor, flops / rate, 1.4)
    yield within("The same from R", in_r, "Python", large.seconds, 1.1)

    few, many = (6, 30_000, 128), (6, 300_000, 128)
    short, long = in_turns((svcca, "repcheck", few), (svcca, "repcheck", many))
    yield within(str(many), long, "a tenth of the rows", short.seconds, 11)
    for shape in (few, many):
        share = measure(extra_memory, shape).result
        cells = {"Memory": figure(share, "{:.2f}")}
        yield Row("(6, n, 128)", cells, "≤1", share <= 1, case=f"{shape[1]:,}")
    for shape in [(2, 64, 200_000), (2, 2_000_000, 16)]:
        yield timed("Normal data", measure(extreme, shape).seconds).in_case(str(shape))
