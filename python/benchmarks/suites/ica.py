"""ICA of mixed Laplace sources beside scikit-learn and Picard, with the Amari index of each."""

import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from harness import PEERS, Row, Timing, beside, duration, faster, in_turns, measure

ROWS, WIDTH, TOLERANCE = 180_000, 32, 1e-8
MANY = 128
SYMMETRIC = {"algorithm": "symmetric", "contrast": "logcosh"}
Run = Callable[[], float]


def mixture(rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((width, width))
    return rng.laplace(size=(rows, width)) @ mixing.T, mixing


def amari(product: np.ndarray) -> float:
    """From 0, where unmixing times mixing is a scaled permutation, to 1."""
    sizes, width = np.abs(product), len(product)
    excess = sum((sizes.sum(axis) / sizes.max(axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * width * (width - 1)))


def ours(rows: int, width: int, options: dict[str, Any]) -> Run:
    from repcheck import ICA

    x, mixing = mixture(rows, width)
    return lambda: amari(ICA(width, tolerance=TOLERANCE, **options).fit(x).components_ @ mixing)


def scikit_learn(rows: int, width: int, options: dict[str, Any]) -> Run:
    from sklearn.decomposition import FastICA

    x, mixing = mixture(rows, width)
    model = FastICA(width, tol=TOLERANCE, max_iter=1000, random_state=0, **options)
    return lambda: amari(model.fit(x).components_ @ mixing)


def picard(rows: int, width: int) -> Run:
    """Its tolerance bounds a gradient. 1e-4 of that is about as strict as 1e-8 of 1 - |w.w'|."""
    import picard

    x, mixing = mixture(rows, width)

    def fit() -> float:
        whitening, rotation, _ = picard.picard(x.T, tol=TOLERANCE**0.5, random_state=0)
        return amari(rotation @ whitening @ mixing)

    return fit


def extra_memory(x: np.ndarray, count: int, options: dict[str, Any]) -> float:
    """The most that a fit holds at once, as a multiple of the input."""
    from repcheck import ICA

    ICA(count, **options).fit(x)
    tracemalloc.start()
    ICA(count, **options).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / x.nbytes


def memory_row(work: str, x: np.ndarray, count: int, options: dict[str, Any]) -> Row:
    double, single = (extra_memory(x.astype(dtype), count, options) for dtype in ("f8", "f4"))
    measured = f"{double:.2f} times float64 input; {single:.2f} times float32 input"
    return Row(f"{work}, extra memory", measured, "at most 2", max(double, single) <= 2)


def race(work: str, mine: Timing, peer: str, theirs: Timing, target: float | None = None) -> Row:
    row = faster(work, mine, peer, theirs, target)
    separation = f"Amari index {mine.result:.5f} against {theirs.result:.5f}"
    return beside(row, separation)


def comparisons(rows: int, width: int, targets: tuple[float | None, float | None]) -> Iterator[Row]:
    size = f"{rows:,} x {width}"
    cube = measure(
        scikit_learn, rows, width, {"algorithm": "deflation", "fun": "cube"}, python=PEERS
    )
    default = measure(ours, rows, width, {})
    yield race(f"Default, {size}", default, "scikit-learn's deflation, cube", cube, targets[0])
    work, symmetric = f"Symmetric logcosh, {size}", measure(ours, rows, width, SYMMETRIC)
    parallel = measure(scikit_learn, rows, width, {}, python=PEERS)
    yield race(work, symmetric, "scikit-learn's default", parallel, targets[1])
    yield race(work, symmetric, "Picard", measure(picard, rows, width, python=PEERS))


def run() -> Iterator[Row]:
    yield from comparisons(ROWS, WIDTH, (4, 3))
    for name, options in {"Default": {}, "Symmetric logcosh": SYMMETRIC}.items():
        calls = [(ours, rows, WIDTH, options) for rows in (ROWS, 4 * ROWS)]
        short, long = (t.seconds for t in in_turns(*calls))
        measured = f"{duration(long)}; {long / short:.1f} times as long"
        yield Row(f"{name}, 4 times the rows", measured, "at most about 4", long / short <= 4.4)
        yield memory_row(name, mixture(ROWS, WIDTH)[0], WIDTH, options)
    rng = np.random.default_rng(0)
    for rows, width in [(500, 20_000), (1000, 1000)]:
        x = mixture(rows, 5)[0] @ rng.normal(size=(5, width)) + rng.normal(size=(rows, width))
        yield memory_row(f"5 components of {rows:,} x {width:,}", x, 5, {})
    yield from comparisons(ROWS * WIDTH // MANY, MANY, (None, None))
