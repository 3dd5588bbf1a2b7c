"""Kernel, distance and neighbour measures."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from figures import Row, faster, fits_in, within
from harness import PEERS, Shape, Timing, in_turns, measure
from suites.measures import ours, plain

BOUNDED = ["cka", "distance_correlation", "mutual_knn", "jaccard_knn", "second_order_cosine"]
# Four times the rows may take this many times as long, and still count as linear.
LINEAR_GROWTH = 5.0


def ours_wide(shape: Shape) -> Callable[[], Any]:
    import repcheck

    mats = list(np.random.default_rng(0).standard_normal(shape, np.float32))
    return lambda: repcheck.linear_cka(mats).tolist()


def plain_wide(shape: Shape) -> Callable[[], Any]:
    import definitions

    mats = np.random.default_rng(0).standard_normal(shape, np.float32)
    return lambda: definitions.linear_cka([x.astype(float) for x in mats]).tolist()


def repsim_cka(shape: Shape) -> Callable[[], Any]:
    import repsim

    from definitions import workload

    mats = workload(*shape)
    return lambda: repsim.cka(mats).tolist()


def rsatoolbox_rsa(shape: Shape) -> Callable[[], Any]:
    from rsatoolbox.data import Dataset
    from rsatoolbox.rdm import calc_rdm, compare

    from definitions import workload

    mats = workload(*shape)

    def run() -> Any:
        rdms = calc_rdm([Dataset(x) for x in mats], method="correlation")
        return compare(rdms, rdms, method="spearman").tolist()

    return run


def _race(name: str, shape: Shape, peer: str, theirs: Timing, target: float) -> Row:
    timing = measure(ours, name, shape)
    np.testing.assert_allclose(timing.result, theirs.result, rtol=0, atol=1e-9)
    return faster(f"`{name}` {shape}", timing, peer, theirs, target)


def races() -> Iterator[Row]:
    shape = 8, 1000, 64
    yield _race("cka", shape, "repsim", measure(repsim_cka, shape, python=PEERS), 100)
    shape = 8, 3700, 128
    yield _race("cka", shape, "plain NumPy", measure(plain, "cka", shape), 8)
    shape = 8, 1900, 128
    yield _race("rsa", shape, "rsatoolbox", measure(rsatoolbox_rsa, shape, python=PEERS), 6)
    yield _race("mutual_knn", shape, "plain NumPy", measure(plain, "mutual_knn", shape), 10)


def many_rows() -> Iterator[Row]:
    shape = 3, 30000, 32
    for name in BOUNDED:
        yield fits_in(str(shape), measure(ours, name, shape), 1).in_case(f"`{name}`")


def linear() -> Iterator[Row]:
    few, many = in_turns(*((ours, "linear_cka", (4, rows, 64)) for rows in (250_000, 1_000_000)))
    work = "`linear_cka` (4, 1000000, 64)"
    yield within(work, many, "a quarter of the rows", few.seconds, LINEAR_GROWTH)
    shape = 4, 500, 100_000
    timing, theirs = measure(ours_wide, shape), measure(plain_wide, shape)
    np.testing.assert_allclose(timing.result, theirs.result, rtol=0, atol=1e-7)
    yield faster(f"`linear_cka` {shape}, float32", timing, "plain NumPy", theirs)


def run() -> Iterator[Row]:
    yield from races()
    yield from many_rows()
    yield from linear()
