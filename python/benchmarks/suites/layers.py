"""Float32 layers as wide as those of networks, beside pytorch-cka, PyTorch and SciPy."""

import inspect
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from figures import Row, duration, faster, fits_in, timed, within
from harness import ROOT, TORCH, Shape, Timing, in_turns, measure, once, repeated

# Compared as two sets, each model has half of a shape's matrices.
TALL = (12, 4000, 768)
SPEED_UPS = {(16, 1000, 768): 2, TALL: 4, (16, 256, 16384): 1.5}
ONE_SET, TWO_SETS, WIDE = (4, 4000, 768), (6, 4000, 768), (8, 1024, 4096)
SHUFFLED_FOR_CHANCE = ["procrustes", "pwcca", "matched_correlation", "distance_correlation"]
SPARSE, LARGE_SPARSE, VALUES_IN_ROW = (50_000, 2048), (1_000_000, 8192), 32
NEIGHBOURS = 10


def layers(shape: Shape) -> np.ndarray:
    """Kept on disk, since the widest take far longer to make than to compare."""
    from definitions import workload

    recipe = zlib.crc32(inspect.getsource(workload).encode())
    path = ROOT / "build" / "benchmarks" / f"{'x'.join(map(str, shape))}-{recipe:x}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part.npy")
        np.save(unfinished, np.array(workload(*shape), np.float32))
        unfinished.replace(path)
    return np.load(path)


def label(shape: Shape) -> str:
    count, rows, columns = shape
    return f"({count // 2} x {count // 2}, {rows}, {columns})"


def two_sets(shape: Shape, options: dict[str, Any]) -> Callable[[], Any]:
    import repcheck

    a, b = map(list, np.split(layers(shape), 2))
    return lambda: repcheck.similarity(a, b, **options).values.tolist()


def one_set(shape: Shape, options: dict[str, Any]) -> Callable[[], Any]:
    import repcheck

    mats = list(layers(shape))
    return lambda: repcheck.similarity(mats, **options)


def bare(shape: Shape, name: str) -> Callable[[], Any]:
    import repcheck

    mats = list(layers(shape))
    return lambda: getattr(repcheck, name)(mats)


def pytorch_cka(shape: Shape, stacked: bool) -> Callable[[], Any]:
    import torch
    from cka import cka_from_features

    a, b = (half if stacked else list(half) for half in torch.from_numpy(layers(shape)).chunk(2))
    return lambda: cka_from_features(a, b).tolist()


def torch_knn(shape: Shape) -> Callable[[], Any]:
    import torch

    mats = torch.from_numpy(layers(shape))

    def nearest(matrix: Any) -> Any:
        units = torch.nn.functional.normalize(matrix)
        return (units @ units.T).fill_diagonal_(-2).topk(NEIGHBOURS, sorted=False).indices

    def run() -> Any:
        first, second = torch.stack([nearest(matrix) for matrix in mats]).chunk(2)
        shared = [[(a[:, :, None] == b[:, None]).count_nonzero() for b in second] for a in first]
        return (torch.tensor(shared) / first[0].numel()).tolist()

    return run


def sparse_pair(rows: int, columns: int) -> list[Any]:
    """Two codes that share half of each row's active units, with their columns in random orders."""
    from scipy.sparse import csr_array

    rng, band, size = np.random.default_rng(0), columns // VALUES_IN_ROW, (rows, VALUES_IN_ROW)
    # One unit from each band of columns, so that a row repeats none.
    bands = band * np.arange(VALUES_IN_ROW, dtype=np.int32)
    first = rng.integers(band, size=size, dtype=np.int32)
    shared = rng.integers(2, size=size, dtype=bool)
    second = np.where(shared, first, rng.integers(band, size=size, dtype=np.int32))
    starts = VALUES_IN_ROW * np.arange(rows + 1, dtype=np.int32)
    pair = []
    for units in (first, second):
        indices = np.sort(rng.permutation(columns).astype(np.int32)[bands + units]).ravel()
        values = rng.standard_exponential(indices.size, np.float32)
        pair.append(csr_array((values, indices, starts), (rows, columns)))
    return pair


def sparse_measure(size: tuple[int, int], name: str) -> Callable[[], Any]:
    import repcheck

    pair = sparse_pair(*size)
    return lambda: getattr(repcheck, name)(pair)


def sparse_products(size: tuple[int, int], count: int) -> Callable[[], Any]:
    a, b = sparse_pair(*size)
    return lambda: [left.T @ right for left, right in [(a, b), (a, a), (b, b)][:count]]


def assignment(size: tuple[int, int]) -> Callable[[], Any]:
    from scipy.optimize import linear_sum_assignment

    a, b = sparse_pair(*size)
    covariances = (a.T @ b).toarray() / size[0] - np.outer(a.mean(0), b.mean(0))
    deviations = [np.sqrt((x * x).mean(0) - x.mean(0) ** 2) for x in (a, b)]
    strengths = np.abs(covariances / np.outer(*deviations), dtype=float)
    return lambda: linear_sum_assignment(strengths, maximize=True)


def against_exact(shape: Shape, ours: Timing, peer: Timing, exact: Any, target: float) -> Row:
    errors = [np.abs(timing.result - exact).max() for timing in (ours, peer)]
    row = faster(f"Linear CKA {label(shape)}", ours, "pytorch-cka", peer, target)
    return row.beside("Largest error", "{:.0e} ({:.0e})".format(*errors))


def against_pytorch_cka() -> Iterator[Row]:
    from definitions import linear_cka

    peers = {}
    for shape, target in SPEED_UPS.items():
        half = shape[0] // 2
        exact = linear_cka(layers(shape).astype(float))[:half, half:]
        calls = (two_sets, shape, {}), (pytorch_cka, shape, True), (pytorch_cka, shape, False)
        ours, *forms = in_turns(*calls, python=[sys.executable, TORCH, TORCH], least=3)
        peers[shape] = peer = min(forms, key=lambda timing: timing.seconds)
        yield against_exact(shape, ours, peer, exact, target)
    ours, calls = measure(two_sets, TALL, {"permutations": 99}), repeated(peers[TALL], 100)
    work = f"99 permutations {label(TALL)}"
    yield faster(work, ours, "100 times pytorch-cka", calls, 50)


def against_scores() -> Iterator[Row]:
    ours, score = in_turns((two_sets, TALL, {"interval": 0.95}), (two_sets, TALL, {}), least=3)
    yield within(f"`interval=0.95` {label(TALL)}", ours, "the score", score.seconds, 2)
    for name in SHUFFLED_FOR_CHANCE:
        for sets, shape, size in (one_set, ONE_SET, ONE_SET), (two_sets, TWO_SETS, label(TWO_SETS)):
            ours, floor = in_turns((sets, shape, {"measure": name}), (bare, shape, name), least=2)
            row = within(f"Chance by shuffles {size}", ours, "the bare measure", floor.seconds, 3)
            yield row.in_case(f"`{name}`")
    ours = once(two_sets, WIDE, {"measure": "pwcca"})
    yield timed(f"`pwcca` {label(WIDE)}, one run", ours.seconds)


def neighbours() -> Iterator[Row]:
    calls = (two_sets, TALL, {"measure": "mutual_knn", "k": NEIGHBOURS}), (torch_knn, TALL)
    ours, theirs = in_turns(*calls, python=[sys.executable, TORCH], least=3)
    # PyTorch settles close calls in single precision.
    np.testing.assert_allclose(ours.result, theirs.result, rtol=0, atol=1e-3)
    work = f"`mutual_knn` {label(TALL)}"
    yield faster(work, ours, "PyTorch's `matmul` and `topk`", theirs, 1.5)


def sparse() -> Iterator[Row]:
    def work(name: str, size: tuple[int, int]) -> str:
        return f"Sparse `{name}` {2, *size}"

    def against_products(name: str, count: int, products: str) -> Row:
        calls = (sparse_measure, SPARSE, name), (sparse_products, SPARSE, count)
        ours, floor = in_turns(*calls, least=3)
        return within(work(name, SPARSE), ours, products, floor.seconds, 2)

    yield against_products("linear_cka", 3, "three SciPy products")
    row = against_products("matched_correlation", 1, "one SciPy product")
    matching = duration(measure(assignment, SPARSE).seconds)
    yield replace(row, detail=f"{row.detail}. SciPy's assignment takes another {matching}")
    large = once(sparse_measure, LARGE_SPARSE, "linear_cka")
    yield fits_in(f"{work('linear_cka', LARGE_SPARSE)}, one run", large)


def run() -> Iterator[Row]:
    yield from against_pytorch_cka()
    yield from against_scores()
    yield from neighbours()
    yield from sparse()
