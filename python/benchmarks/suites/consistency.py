"""Consistency against ituna 0.1.0, match_features against SciPy, and simulations of chance."""

import importlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from figures import Row, faster, figure, fits_in, within
from harness import PEERS, measure, once

WORK = [("Permutation", False, 80), ("Linear", False, 30), ("Linear", True, None)]


def embeddings(count: int, rows: int) -> list[np.ndarray]:
    """Noisy copies of 32 sources, reordered and flipped."""
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(rows, 32))
    return [
        np.ascontiguousarray(sources[:, rng.permutation(32)]) * rng.choice([-1, 1], 32)
        + 0.1 * rng.normal(size=sources.shape)
        for _ in range(count)
    ]


def fit_and_score(package: str, indeterminacy: str, held_out: bool) -> Callable[[], float]:
    with warnings.catch_warnings(action="ignore"):  # ituna lists its missing extras
        metrics = importlib.import_module(f"{package}.metrics")
    pairwise = metrics.PairwiseConsistency(
        getattr(metrics, indeterminacy)(), include_diagonal=False
    )
    runs = embeddings(10, 18_000)
    fitted = [run[:9000] for run in runs]
    scored = [run[9000:] if held_out else run[:9000].copy() for run in runs]
    return lambda: float(pairwise.fit(fitted).score(scored))


def many_runs() -> Callable[[], Any]:
    from repcheck import metrics

    runs = embeddings(100, 10_000)

    def everything() -> Any:
        result = metrics.PairwiseConsistency(metrics.Linear()).fit_transform(runs)
        return result.scores, result.aligned_to_reference, result.aligned_embeddings[1][-2]

    return everything


def whole_report() -> Callable[[], float]:
    from repcheck import consistency

    runs = embeddings(10, 9000)
    return lambda: consistency(runs, "permutation").chance


def sparse_codes() -> list[Any]:
    """The second has the first's features, reordered and with noise: SciPy's easiest case."""
    from scipy import sparse

    rng, shape = np.random.default_rng(0), (200_000, 16_384)
    rows = np.repeat(np.arange(shape[0]), 32)
    columns, values = rng.integers(shape[1], size=len(rows)), rng.exponential(size=len(rows))
    others = rng.permutation(shape[1])[columns], values * rng.uniform(0.5, 1.5, len(rows))
    return [sparse.csr_array((v, (rows, c)), shape) for c, v in ((columns, values), others)]


def matched_features(one_to_one: bool) -> Callable[[], float]:
    from repcheck import match_features

    a, b = sparse_codes()
    match_features(a[:5000, :3000], b[:5000, :3000])  # loads all that it needs
    return lambda: match_features(a, b, one_to_one).share


def product_and_assignment() -> Callable[[], Any]:
    from scipy.optimize import linear_sum_assignment

    a, b = sparse_codes()
    return lambda: linear_sum_assignment((a.T @ b).toarray(), maximize=True)


def chance_against_truth() -> Iterator[Row]:
    from dependent_rows import autoregressive, subjects
    from repcheck import consistency, metrics

    rng, labels = np.random.default_rng(0), np.repeat(np.arange(25), 20)
    draws: dict[str, Callable[[], np.ndarray]] = {
        "independent rows": lambda: rng.normal(size=(500, 10)),
        "AR(1) at 0.9": lambda: autoregressive(rng, 0.9),
        "random walks": lambda: rng.normal(size=(500, 10)).cumsum(axis=0),
        "25 subjects as `clusters`": lambda: subjects(rng, labels, 10),
    }
    for kind, draw in draws.items():
        clusters, cells = labels if "clusters" in kind else None, {}
        for name in ("permutation", "linear", "affine"):
            pairs, scorer = (
                [[draw(), draw()] for _ in range(400)],
                metrics.PairwiseConsistency(name),
            )
            truth = np.mean([scorer.fit(pair).score(pair) for pair in pairs])
            chance = np.mean([consistency(p, name, clusters=clusters).chance for p in pairs[:40]])
            cells[name.title()] = f"{chance:z.2f} ({truth:z.2f})"
        yield Row(f"`chance`, {kind}", cells)


def bootstrap_against_truth() -> Row:
    from sklearn.decomposition import PCA

    from dependent_rows import autoregressive
    from repcheck import ConsistencyEnsemble, consistency

    rng, scores = np.random.default_rng(0), []
    for _ in range(20):
        x, *others = (autoregressive(rng, 0.95, 4000, 6) * 0.8 ** np.arange(6) for _ in range(6))
        fresh = consistency([PCA(3).fit(other).transform(x) for other in others], "permutation")
        ensemble = ConsistencyEnsemble(PCA(3), "permutation", resample="bootstrap")
        drawn = [ensemble.set_params(series=series).fit(x).score(x) for series in (None, False)]
        scores.append([fresh.score, *drawn])
    columns = ["New recordings", "The bootstrap", "A bootstrap of single rows"]
    means = [figure(mean, "{:.3f}") for mean in np.mean(scores, axis=0)]
    return Row("Score of PCA", dict(zip(columns, means, strict=True)))


def run() -> Iterator[Row]:
    for name, held_out, target in WORK:
        ours = measure(fit_and_score, "repcheck", name, held_out)
        theirs = measure(fit_and_score, "ituna", name, held_out, python=PEERS)
        if abs(ours.result - theirs.result) > 1e-9:
            raise SystemExit(f"{name} scores {ours.result} here and {theirs.result} in ituna.")
        yield faster(name + ", held-out rows" * held_out, ours, "iTuna", theirs, target)
    yield fits_in("Linear, with `transform` (100, 10000, 32)", measure(many_runs), 1.5)
    yield fits_in("`consistency`, with chance and stability", measure(whole_report))
    work = "`match_features`"
    ours, floor = once(matched_features, True), once(product_and_assignment)
    if ours.result != 1:
        raise SystemExit(f"Only {ours.result} of the copied features were matched.")
    yield within(work, ours, "SciPy's product and assignment", floor.seconds, 3)
    yield fits_in(work, ours, 6)
    yield fits_in(f"{work}, `one_to_one=False`", once(matched_features, False))
    yield from chance_against_truth()
    yield bootstrap_against_truth()
