"""Searchlights and Mantel tests against rsatoolbox and vegan, and the partial test's errors."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from figures import Row, faster, figure, percent
from harness import PEERS, Shape, Timing, measure, repeated

TRIALS, PERMUTATIONS = 500, 99
# Numbers of rows, each with the size of a shared part that is found about half of the time.
SHARED = {24: 0.9, 92: 0.65}
# Ours, then rsatoolbox's names.
METHODS = {
    "spearman": "spearman",
    "pearson": "corr",
    "rho_a": "rho-a",
    "kendall": "tau-a",
    "cosine": "cosine",
    "whitened_cosine": "cosine_cov",
    "whitened_correlation": "corr_cov",
}
MANTEL = """
given <- commandArgs(TRUE)
sites <- as.integer(given[1])
set.seed(0)
soil <- matrix(rnorm(sites * 8), sites)
plants <- matrix(rexp(sites * 30) * exp(0.3 * soil[, 1]), sites)
both <- list(vegan::vegdist(plants), dist(soil))
test <- function(count) {
  if (given[4] == "vegan") {
    return(vegan::mantel(both[[1]], both[[2]], given[3], count)$statistic)
  }
  repcheck::similarity(both, measure = "rsa", method = given[3], permutations = count)$values[1, 2]
}
invisible(test(19))
started <- Sys.time()
statistic <- test(as.integer(given[2]))
cat(format(c(as.numeric(Sys.time()) - as.numeric(started), statistic), digits = 15))
"""


def _searchlight(count: int, rows: int, width: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Spheres, of which some hold one model's features, and the models' dissimilarities."""
    from scipy.spatial.distance import pdist

    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, rows, width))
    spheres = [
        rng.random() ** 4 * features[i % 3] + rng.normal(size=(rows, width)) for i in range(count)
    ]
    return spheres, np.array([pdist(x, "correlation") for x in features])


def ours(shape: list[int], method: str, tested: bool = False) -> Callable[[], Any]:
    import repcheck

    spheres, condensed = _searchlight(*shape)
    models = list(map(repcheck.Dissimilarity, condensed))
    if tested:
        return lambda: repcheck.similarity(spheres, models, measure="rsa").values.tolist()
    return lambda: repcheck.rsa(spheres, other=models, method=method).tolist()


def theirs(shape: list[int], method: str) -> Callable[[], Any]:
    from rsatoolbox.data import Dataset
    from rsatoolbox.rdm import RDMs, calc_rdm, compare

    spheres, condensed = _searchlight(*shape)

    def run() -> Any:
        rdms = calc_rdm([Dataset(x) for x in spheres], method="correlation")
        return compare(rdms, RDMs(condensed), method=METHODS[method]).tolist()

    return run


def searchlight(
    shape: Shape, method: str = "spearman", target: float | None = None
) -> Iterator[Row]:
    peer, timing = measure(theirs, shape, method, python=PEERS), measure(ours, shape, method)
    np.testing.assert_allclose(timing.result, peer.result, rtol=0, atol=1e-9)
    row = faster(f"`rsa` {shape}", timing, "rsatoolbox", peer, target)
    yield row if method == "spearman" else row.in_case(f'"{method}"')
    if target:
        work = "The same, tested by `similarity`"
        yield faster(work, measure(ours, shape, method, True), "rsatoolbox, untested", peer)


def mantel_in_r(sites: int, permutations: int, method: str, package: str) -> Timing:
    rscript = Path(sys.executable).with_name("Rscript")
    command = [rscript, "-e", MANTEL, str(sites), str(permutations), method, package]
    seconds, statistic = map(float, subprocess.check_output(command, text=True).split())
    return Timing(seconds, 0, statistic)


def mantel(
    sites: int, permutations: int, method: str, target: float | None = None, parts: int = 1
) -> Row:
    """vegan runs one of so many `parts` of the permutations, where all would take minutes."""
    timing = mantel_in_r(sites, permutations, method, "repcheck")
    peer = repeated(mantel_in_r(sites, permutations // parts, method, "vegan"), parts)
    np.testing.assert_allclose(timing.result, peer.result, rtol=0, atol=1e-9)
    work = f"Mantel {sites, permutations}, {method.title()}"
    return faster(work, timing, "vegan" + ", scaled up" * (parts > 1), peer, target)


def our_p(x: Any, y: Any, z: Any, rng: np.random.Generator, method: str = "spearman") -> float:
    from repcheck import similarity

    asked = {"measure": "rsa", "method": method, "permutations": PERMUTATIONS, "random_state": rng}
    return similarity([x], [y], partial=z, **asked).p_value.item()


def free_p(x: Any, y: Any, z: Any, rng: np.random.Generator) -> float:
    """By Spearman, with x shuffled freely, as vegan's mantel.partial does it."""
    from scipy.spatial.distance import squareform
    from scipy.stats import rankdata, zscore

    count, (i, j) = len(x), np.triu_indices(len(x), 1)
    x, y, z = (zscore(rankdata(one.condensed)) / np.sqrt(len(i)) for one in (x, y, z))
    orders = np.array([np.arange(count), *(rng.permutation(count) for _ in range(PERMUTATIONS))])
    moved = squareform(x)[orders[:, i], orders[:, j]]
    scores = moved @ (y - (y @ z) * z) / np.sqrt(1 - np.square(moved @ z))
    return float(np.mean(scores >= scores[0]))


def rejected(
    test: Callable[..., float], kind: str, rows: int, trials: int, shared: float = 0
) -> float:
    from confounded import with_a_confound

    data, rng = np.random.default_rng(0).spawn(2)
    draws = (with_a_confound(kind, rows, data, shared) for _ in range(trials))
    return float(np.mean([test(*drawn, rng) <= 0.05 for drawn in draws]))


def levels(trials: int = TRIALS) -> Iterator[Row]:
    from confounded import KINDS

    for kind in KINDS:
        for rows in SHARED:
            tests = our_p, partial(our_p, method="pearson"), free_p
            spearman, pearson, free = (rejected(test, kind, rows, trials) for test in tests)
            cells = {
                "Spearman": percent(spearman, "highest"),
                "Pearson": percent(pearson, "highest"),
                "Free shuffles": figure(free, "{:.0%}"),
            }
            met = max(spearman, pearson) <= 0.07
            yield Row(f"False positives, {rows} rows", cells, "≤7%", met, kind)


def powers(trials: int = TRIALS // 2) -> Iterator[Row]:
    """Where free shuffles are near their level, so that the two can be compared."""
    from confounded import KINDS

    for kind in KINDS[:3]:
        cells = {
            column: " and ".join(
                f"{rejected(test, kind, rows, trials, shared):.0%}"
                for rows, shared in SHARED.items()
            )
            for column, test in {"24 and 92 rows": our_p, "Free shuffles": free_p}.items()
        }
        yield Row(f"Power, {kind}", cells)


def run() -> Iterator[Row]:
    yield from searchlight((2000, 92, 100), target=5)
    for shape in (10, 12, 30), (20000, 16, 33), (40, 700, 400):
        yield from searchlight(shape)
    for method in list(METHODS)[1:]:
        yield from searchlight((200, 92, 100), method)
    yield mantel(500, 9999, "pearson", 5)
    yield mantel(500, 9999, "spearman", 5, parts=20)
    yield mantel(24, 999, "spearman")
    yield mantel(2000, 199, "pearson")
    yield from levels()
    yield from powers()
