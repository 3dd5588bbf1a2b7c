"""ICA of mixed Laplace sources beside scikit-learn and Picard, with the Amari index of each."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from figures import Row, faster, figure, within
from harness import PEERS, Timing, in_turns, measure, peak_allocated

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
    return peak_allocated(lambda: ICA(count, **options).fit(x)) / x.nbytes


def memory_row(work: str, x: np.ndarray, count: int, options: dict[str, Any]) -> Row:
    shares = {name: extra_memory(x.astype(name), count, options) for name in ("float64", "float32")}
    cells = {f"Memory, {name}": figure(share, "{:.2f}") for name, share in shares.items()}
    return Row(work, cells, "≤2", max(shares.values()) <= 2)


def race(work: str, mine: Timing, peer: str, theirs: Timing, target: float | None = None) -> Row:
    row = faster(work, mine, peer, theirs, target)
    return row.beside("Amari index", f"{mine.result:.5f} ({theirs.result:.5f})")


def comparisons(rows: int, width: int, targets: tuple[float | None, float | None]) -> Iterator[Row]:
    size = rows, width
    cube = measure(
        scikit_learn, rows, width, {"algorithm": "deflation", "fun": "cube"}, python=PEERS
    )
    default = measure(ours, rows, width, {})
    yield race(f"Default {size}", default, "scikit-learn", cube, targets[0])
    work, symmetric = f"Symmetric {size}", measure(ours, rows, width, SYMMETRIC)
    parallel = measure(scikit_learn, rows, width, {}, python=PEERS)
    yield race(work, symmetric, "scikit-learn", parallel, targets[1])
    yield race(work, symmetric, "Picard", measure(picard, rows, width, python=PEERS))


def run() -> Iterator[Row]:
    yield from comparisons(ROWS, WIDTH, (4, 3))
    for name, options in {"Default": {}, "Symmetric": SYMMETRIC}.items():
        calls = [(ours, rows, WIDTH, options) for rows in (ROWS, 4 * ROWS)]
        short, long = in_turns(*calls)
        work = str((4 * ROWS, WIDTH))
        yield within(work, long, "a quarter of the rows", short.seconds, 4.4).in_case(name)
        yield memory_row(f"{name} {ROWS, WIDTH}", mixture(ROWS, WIDTH)[0], WIDTH, options)
    rng = np.random.default_rng(0)
    for rows, width in [(500, 20_000), (1000, 1000)]:
        x = mixture(rows, 5)[0] @ rng.normal(size=(5, width)) + rng.normal(size=(rows, width))
        yield memory_row(f"5 components of {rows, width}", x, 5, {})
    yield from comparisons(ROWS * WIDTH // MANY, MANY, (None, None))
