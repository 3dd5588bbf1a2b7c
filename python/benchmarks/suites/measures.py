"""The measures of the ReSi benchmark and of recent papers, against their plain definitions."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from figures import Row, faster, fits_in, within
from harness import Shape, in_turns, measure, once

SHAPE, HOMOLOGY_SHAPE, MANY_ROWS = (8, 2000, 256), (3, 500, 256), (2, 30_000, 32)
# Their definitions take seconds or minutes, and are timed once.
SLOW = [
    *("soft_matching", "soft_matching_distance", "eigenspace_overlap", "gulp"),
    *("linear_regression", "ridge_predictivity", "feature_corrected_cka", "rank_similarity"),
    *("cknna", "information_imbalance", "rsm_difference", "uniformity_difference"),
]
# With the call that takes most of a definition's time, if there is one.
QUICK = {
    "procrustes_size_and_shape": None,
    "orthogonal_procrustes": None,
    "angular_shape": None,
    "permutation_procrustes": None,
    "aligned_cosine": "SVDs",
    "hard_correlation": "assignments",
    "soft_correlation": "matrix products",
    "magnitude_difference": None,
    "concentricity_difference": None,
}
OF_PAIRS = [
    "rank_similarity",
    "cknna",
    "information_imbalance",
    "rsm_difference",
    "uniformity_difference",
]
TOGETHER = {
    "CCA-like": ["cca", "pwcca", "gulp", "lin_reg", "linear_regression", "eigenspace_overlap"],
    "neighbour": ["mutual_knn", "jaccard_knn", "rank_similarity", "second_order_cosine", "cknna"],
}


def _workload(shape: Shape) -> list[np.ndarray]:
    from definitions import workload

    warnings.simplefilter("ignore")  # these rows are too far apart for `uniformity_difference`
    return workload(*shape)


def ours(name: str, shape: Shape) -> Callable[[], Any]:
    import repcheck

    mats = _workload(shape)
    return lambda: getattr(repcheck, name)(mats).tolist()


def plain(name: str, shape: Shape) -> Callable[[], Any]:
    import definitions

    mats = _workload(shape)
    return lambda: getattr(definitions, name)(mats).tolist()


def calls(kind: str, shape: Shape) -> Callable[[], Any]:
    """One for each pair of different matrices, or two for homology."""
    from ripser import ripser
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    mats = _workload(shape)
    pairs, width = list(itertools.combinations(mats, 2)), shape[2]
    if kind == "matrix products":
        return lambda: [(a.T @ b).size for a, b in pairs]
    if kind == "SVDs":
        crosses = [a.T @ b for a, b in pairs]
        return lambda: [np.linalg.svd(cross).S.size for cross in crosses]
    if kind == "assignments":
        blocks = [np.corrcoef(a.T, b.T)[:width, width:] for a, b in pairs]
        return lambda: [len(linear_sum_assignment(block, maximize=True)) for block in blocks]
    graphs = []
    for a, b in itertools.permutations(
        [d / np.quantile(d, 0.9) for d in map(cdist, mats, mats)], 2
    ):
        link = np.where(np.tri(len(a), k=-1, dtype=bool), np.inf, a)
        graphs.append(np.block([[0 * a, link.T], [link, np.minimum(a, b)]]))
    return lambda: [len(ripser(graph, distance_matrix=True)) for graph in graphs]


def several(names: list[str], at_once: bool) -> Callable[[], Any]:
    from repcheck import similarity

    mats = _workload(SHAPE)
    return lambda: [len(str(similarity(mats, measure=m))) for m in ([names] if at_once else names)]


def race(name: str, shape: Shape = SHAPE, floor: str | None = None) -> Row:
    if name in QUICK:
        contenders = [
            (ours, name, shape),
            (plain, name, shape),
            *[(calls, floor, shape)] * bool(floor),
        ]
        timing, theirs, *floors = in_turns(*contenders, least=3)
    else:
        timing, theirs = measure(ours, name, shape), once(plain, name, shape)
        floors = [once(calls, floor, shape)] if floor else []
    np.testing.assert_allclose(timing.result, theirs.result, rtol=1e-8, atol=1e-8)
    row = faster("One measure", timing, "the definition", theirs, 3)
    if row.met or not floor:
        return row.in_case(f"`{name}`")
    floored = within(f"`{name}`", timing, f"its {floor}", floors[0].seconds, 1.2)
    floored = replace(floored, detail=f"{floored.detail}; {row.detail}")
    return floored.beside("To the definition", str(row.cells["Ratio"]))


def run() -> Iterator[Row]:
    yield from (race(name, floor=floor) for name, floor in QUICK.items())
    yield from map(race, SLOW)
    yield race("rtd", HOMOLOGY_SHAPE, "calls of ripser")
    for name in OF_PAIRS:
        yield fits_in(str(MANY_ROWS), once(ours, name, MANY_ROWS), 1).in_case(f"`{name}`")
    for kind, names in TOGETHER.items():
        together, apart = in_turns((several, names, True), (several, names, False), least=3)
        work = f"{len(names)} {kind} measures in one `similarity`"
        yield faster(work, together, "a call for each", apart)
