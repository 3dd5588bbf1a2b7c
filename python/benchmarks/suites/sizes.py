"""Every public function at three drawn sizes, from Python and from R, beside the plain way.

SEED in the environment draws other sizes. No peer of another environment loads this suite.
"""

import os
import pickle
import re
import statistics
import tempfile
import time
import timeit
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist
from sklearn.decomposition import FastICA
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression

import alignment_oracle
import definitions
import repcheck
from figures import Figure, Row, duration, figure
from harness import ROOT, SPIN_SECONDS, Shape, has_enough
from in_r import RProcess

Mats = list[np.ndarray]
# Our call, and the baseline's.
Race = tuple[Callable[[], Any], Callable[[], Any]]

SECONDS_FOR_EACH = 0.2
SIZES, TINY = ("tiny", "usual", "large"), (2, 50, 5)
# Usual sizes, at which the slowest baseline takes a few seconds on ten times as much.
MOMENTS, PAIRS_OF_ROWS, RUNS, TABLES = (4, 2000, 48), (4, 250, 64), (3, 3000, 16), (3, 10_000, 10)
SIGNALS, REFITTED, FEATURES = (1, 20_000, 16), (1, 3000, 12), (1, 1000, 6)
USUAL = {"rtd": (3, 30, 16), "feature_corrected_cka": (4, 100, 24)} | dict.fromkeys(
    ["gulp", "soft_matching", "soft_matching_distance"], (4, 250, 24)
)
# Results, their tables, errors and lists of names compute nothing. The `models` suite has PyTorch.
NOT_TIMED = {
    *("Similarity", "Similarities", "ConsistencyReport", "ConsistencyCurve", "Effect", "View"),
    *("FeatureMatch", "PairwiseConsistencyArray", "Dissimilarity", "ModelEvaluation"),
    *("AlignedPairs", "ConsensusEmbedding", "Importance", "metrics", "utils"),
    *("InputError", "InputTypeError", "TooLargeError", "RepcheckWarning"),
    *("list_measures", "repsim_hsic", "repsim_kernels", "repcheck_sitrep"),
    *("tidy", "glance", "augment", "autoplot"),
    *("capture", "compare_models", "load_layers", "TokenRows"),
}


@dataclass(frozen=True)
class Entry:
    """`work` names the Python functions, in backticks. The first of `in_r` is a call of in_r.R."""

    work: str
    baseline: str
    race: Callable[[Mats], Race]
    usual: Shape
    in_r: tuple[str, ...] = ()


def source_count(columns: int) -> int:
    return min(max(columns // 2, 3), 8)


def draw_data(shape: Shape, rng: np.random.Generator) -> Mats:
    """Layers or, for one matrix, mixed sources. The noise leaves no ties and no row of zeros."""
    count, rows, columns = shape
    if count > 1:
        clean = definitions.workload(*shape, seed=rng)
    else:
        sources = source_count(columns)
        clean = [rng.laplace(size=(rows, sources)) @ rng.normal(size=(sources, columns))]
    return [x + 0.01 * rng.normal(size=x.shape) for x in clean]


def draw_shapes(usual: Shape, rng: np.random.Generator) -> list[Shape]:
    """Tiny and usual, each within a fifth, and the usual one with ten times one of its sides."""
    tiny, middle = np.rint([TINY, usual] * rng.uniform(0.8, 1.2, (2, 3))).astype(int)
    tiny[0] = min(tiny[0], usual[0])
    large = middle.copy()
    large[rng.integers(1 if usual[0] == 1 else 0, 3)] *= 10
    return [tuple(shape.tolist()) for shape in (tiny, middle, large)]


def of_matrices(ours: Callable[..., Any], plain: Callable[..., Any], mats: Mats) -> Race:
    return partial(ours, mats), partial(plain, mats)


def accumulate(mats: Mats) -> Race:
    batches = list(zip(*(np.array_split(x, 10) for x in mats), strict=True))
    update = repcheck.Accumulator.update
    return (
        lambda: repcheck.svcca(reduce(update, map(list, batches), repcheck.Accumulator())),
        lambda: definitions.svcca([np.vstack(parts) for parts in zip(*batches, strict=True)]),
    )


def fitted_svcca(mats: Mats) -> Race:
    return partial(repcheck.SVCCA().fit, *mats[:2]), partial(definitions.svcca, mats[:2])


def disagreement(mats: Mats) -> Race:
    return partial(repcheck.sample_disagreement, *mats[:2]), partial(
        definitions.linear_cka, mats[:2]
    )


def claims(mats: Mats) -> Race:
    labels = np.arange(2 * len(mats)) % 2

    def ours() -> Any:
        result = repcheck.similarity(2 * mats, interval=0.95)
        return result.difference((0, 1), (0, 2)), result.compare_groups(labels)

    return ours, lambda: [definitions.linear_cka(2 * mats) for _ in range(21)]


def dissimilarity(mats: Mats) -> Race:
    return partial(repcheck.dissimilarity, mats[0]), partial(pdist, mats[0], "correlation")


def evaluation(mats: Mats) -> Race:
    return lambda: repcheck.evaluate_models(mats, mats).differences(), partial(
        definitions.rsa, 2 * mats
    )


def match_rows(mats: Mats) -> Race:
    rng = np.random.default_rng(0)
    frames = [
        pd.DataFrame(x).add_prefix(f"{index}_").assign(id=rng.permutation(len(x)))
        for index, x in enumerate(mats)
    ]
    return (
        lambda: repcheck.match_rows(frames, by="id"),
        lambda: reduce(partial(pd.merge, on="id"), frames).dropna(),
    )


def plain_signed_order(x: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """By assignment, since the oracle tries every order."""
    products = y.T @ x
    targets, order = linear_sum_assignment(np.abs(products), maximize=True)
    return lambda rows: rows[:, order] * np.sign(products[targets, order])


def indeterminacy(name: str, mats: Mats) -> Race:
    fit = (alignment_oracle.FITS | {"permutation": plain_signed_order})[name.lower()]
    model, (source, *targets) = getattr(repcheck.metrics, name)(), mats
    return (
        lambda: [model.fit(source, target).predict(source) for target in targets],
        lambda: [fit(source, target)(source) for target in targets],
    )


def labels(mats: Mats) -> Race:
    first, second = (x.argmax(axis=1) for x in mats[:2])
    ours = repcheck.metrics.Labels().score
    return partial(ours, first, second), partial(
        alignment_oracle.adjusted_rand_score, first, second
    )


def features(mats: Mats) -> Race:
    arguments = *mats[:2], True
    plain = alignment_oracle.matched_features
    return partial(repcheck.match_features, *arguments), partial(plain, *arguments)


def rescaled(mats: Mats) -> Race:
    model, (source, *targets) = repcheck.metrics.ScaledPermutation(), mats
    return (
        lambda: [model.fit(source, target).predict(source) for target in targets],
        lambda: [plain_signed_order(source, target)(source) for target in targets],
    )


def pairwise(mats: Mats) -> Any:
    return repcheck.metrics.PairwiseConsistency(repcheck.metrics.Linear()).fit_transform(mats)


def pairs_and_back(mats: Mats) -> Race:
    dense, utils = mats[0], repcheck.utils

    def plain() -> np.ndarray:
        pairs, restored = np.nonzero(~np.isnan(dense)), np.full(dense.shape, np.nan)
        restored[pairs] = dense[pairs]
        return restored

    return lambda: utils.sparse_to_dense(*utils.dense_to_sparse(dense), dense.shape), plain


def ica_models(x: np.ndarray) -> list[Any]:
    count, options = source_count(x.shape[1]), {"algorithm": "deflation", "fun": "cube"}
    return [repcheck.ICA(count), FastICA(count, tol=1e-8, max_iter=1000, random_state=0, **options)]


def ica_fit(mats: Mats) -> Race:
    return tuple(partial(model.fit, *mats) for model in ica_models(*mats))


def ica_there_and_back(mats: Mats) -> Race:
    def there_and_back(model: Any) -> np.ndarray:
        return model.inverse_transform(model.transform(*mats))

    return tuple(partial(there_and_back, fit()) for fit in ica_fit(mats))


def ica_clean(mats: Mats) -> Race:
    (x,), (model, peer) = mats, (fit() for fit in ica_fit(mats))
    return partial(model.clean, x, 0), lambda: x - peer.transform(x)[:, :1] @ peer.mixing_.T[:1]


def ica_save_and_load(mats: Mats) -> Race:
    model, peer = (fit() for fit in ica_fit(mats))
    folder = tempfile.TemporaryDirectory()  # removed with the two functions that hold it

    def ours() -> Any:
        model.save(path := Path(folder.name, "model.json"))
        return repcheck.load(path)

    def pickled() -> Any:
        (path := Path(folder.name, "model.pickle")).write_bytes(pickle.dumps(peer))
        return pickle.loads(path.read_bytes())

    return ours, pickled


def plain_ensemble(x: np.ndarray, count: int) -> Any:
    samples = (alignment_oracle.bootstrap(x, seed) for seed in range(5))
    runs = [repcheck.ICA(count).fit(sample).transform(x) for sample in samples]
    report = alignment_oracle.consistency(runs, "linear")
    return report, alignment_oracle.icasso(runs, report["reference_id"])


def ensemble(mats: Mats) -> Race:
    (x,), count = mats, source_count(mats[0].shape[1])

    def ours() -> Any:
        runs = repcheck.ConsistencyEnsemble(repcheck.ICA(count), resample="bootstrap").fit(x)
        return runs.transform(x), runs.stability(x)

    return ours, partial(plain_ensemble, x, count)


def curve(mats: Mats) -> Race:
    (x,), model, counts = mats, repcheck.ICA(), [2, 3]
    return (
        lambda: repcheck.consistency_curve(model, x, "n_components", counts, resample="bootstrap"),
        lambda: [plain_ensemble(x, count) for count in counts],
    )


def each_feature(method: str, mats: Mats) -> Race:
    (x,) = mats
    model, features = LinearRegression().fit(x, x.sum(axis=1)), range(x.shape[1])
    return (
        lambda: list(map(getattr(repcheck.CertaintyMap(model).fit(x), method), features)),
        lambda: [partial_dependence(model, x, [j], grid_resolution=50) for j in features],
    )


def importance(mats: Mats) -> Race:
    (x,) = mats
    y = x.sum(axis=1)
    model = LinearRegression().fit(x, y)
    return (
        lambda: repcheck.CertaintyMap(model).fit(x).importance(),
        lambda: permutation_importance(model, x, y),
    )


def entries() -> Iterator[Entry]:
    plain, by_pair = "plain NumPy", partial(alignment_oracle.consistency, indeterminacy="linear")
    for name, streams in repcheck.list_measures()[["measure", "streams"]].to_numpy():
        race = partial(of_matrices, getattr(repcheck, name), getattr(definitions, name))
        usual = USUAL.get(name, MOMENTS if streams and name != "linear_cka" else PAIRS_OF_ROWS)
        yield Entry(f"`{name}`", plain, race, usual, (name,))
    race = partial(of_matrices, repcheck.similarity, definitions.linear_cka)
    yield Entry("`similarity`", "plain NumPy's scores", race, PAIRS_OF_ROWS, ("similarity",))
    work, in_r = (
        "`similarity` with intervals, a difference and groups",
        ("score_difference", "compare_groups"),
    )
    yield Entry(work, "21 times plain NumPy's scores", claims, PAIRS_OF_ROWS, in_r)
    score = "plain NumPy's score"
    yield Entry(
        "`sample_disagreement`", score, disagreement, PAIRS_OF_ROWS, ("sample_disagreement",)
    )
    yield Entry("`SVCCA`: fit, with its chance level", score, fitted_svcca, MOMENTS, ("svcca_fit",))
    yield Entry("`dissimilarity`", "`pdist`", dissimilarity, PAIRS_OF_ROWS, ("dissimilarity",))
    work, in_r = "`evaluate_models`", ("evaluate_models", "differences")
    yield Entry(work, "plain NumPy's scores", evaluation, PAIRS_OF_ROWS, in_r)
    work = "`Accumulator`: 10 batches, then SVCCA"
    yield Entry(work, plain, accumulate, MOMENTS, ("accumulator",))
    yield Entry("`match_rows`", "pandas' `merge`", match_rows, TABLES, ("match_rows",))

    race = partial(of_matrices, repcheck.consistency, by_pair)
    yield Entry("`consistency`", plain, race, RUNS, ("consistency",))
    yield Entry("`PairwiseConsistency`", plain, partial(of_matrices, pairwise, by_pair), RUNS)
    for name in ("Identity", "Permutation", "Orthogonal", "Linear", "Affine"):
        work, race = f"`{name}`: fit and predict", partial(indeterminacy, name)
        yield Entry(work, "NumPy, SciPy or scikit-learn", race, RUNS)
    yield Entry("`ScaledPermutation`: fit and predict", "SciPy's signed order", rescaled, RUNS)
    yield Entry("`Labels`: score", "scikit-learn", labels, RUNS)
    yield Entry("`match_features`", "NumPy and SciPy", features, MOMENTS, ("match_features",))
    yield Entry("`dense_to_sparse` and `sparse_to_dense`", plain, pairs_and_back, (1, 100, 100))
    work, loop = "`ConsistencyEnsemble`: 5 ICAs, consensus and stability", "a plain loop of them"
    yield Entry(work, loop, ensemble, REFITTED, ("consistency_ensemble", "stability"))
    work = "`consistency_curve`: 2 x 5 ICAs"
    yield Entry(work, loop, curve, REFITTED, ("consistency_curve",))

    yield Entry("`ICA`: fit", "`FastICA`", ica_fit, SIGNALS, ("ica",))
    work = "`ICA`: transform and invert"
    yield Entry(work, "`FastICA`", ica_there_and_back, SIGNALS, ("inverse_transform",))
    yield Entry("`ICA`: clean", "`FastICA`", ica_clean, SIGNALS, ("clean",))
    work, in_r = "`ICA`: save and `load`", ("save_model", "load_model")
    yield Entry(work, "a pickle of `FastICA`", ica_save_and_load, SIGNALS, in_r)
    for method in ("view", "effect"):
        work, race = f"`CertaintyMap`: fit and every {method}", partial(each_feature, method)
        in_r = f"certainty_{method}", "certainty_map"
        yield Entry(work, "`partial_dependence`", race, FEATURES, in_r)
    work, in_r = "`CertaintyMap`: fit and importance", ("certainty_importance",)
    yield Entry(work, "`permutation_importance`", importance, FEATURES, in_r)


def require_every_function(listed: list[Entry]) -> None:
    in_python = {*repcheck.__all__, *repcheck.metrics.__all__, *repcheck.utils.__all__}
    in_r = set(re.findall(r"^export\((.+)\)", (ROOT / "R" / "NAMESPACE").read_text(), re.M))
    for entry in listed:
        in_python -= set(re.findall(r"`(\w+)`", entry.work))
        in_r -= set(entry.in_r)
    if missing := (in_python | in_r) - NOT_TIMED:
        raise SystemExit(f"{__file__} has no entry for {', '.join(sorted(missing))}.")


def median_seconds(timed_run: Callable[[], float]) -> float:
    time.sleep(SPIN_SECONDS)
    times: list[float] = []
    while not has_enough(times, 1, SECONDS_FOR_EACH):
        times.append(timed_run())
    return statistics.median(times[1:])


def row(work: str, entry: Entry, shape: Shape, rng: np.random.Generator, r: RProcess) -> Row:
    mats = draw_data(shape, rng)
    with warnings.catch_warnings(action="ignore"):  # tiny samples earn warnings
        ours, plain = (
            median_seconds(partial(timeit.Timer(call).timeit, 1)) for call in entry.race(mats)
        )
    ratio = np.format_float_positional(plain / ours, 2, fractional=False, trim="-")
    cells = {"Time": duration(ours), "Ratio": Figure(plain / ours, f"{ratio}x", "lowest")}
    detail, from_r = f"{shape if len(mats) > 1 else shape[1:]} against {entry.baseline}", ""
    if entry.in_r:
        in_r = median_seconds(r.prepare(entry.in_r[0], mats, components=source_count(shape[2])))
        detail, from_r = f"{detail}. R: {duration(in_r)}", figure(in_r / ours, "{:.0%}", "highest")
    return Row(work, cells | {"From R": from_r}, case=entry.work, detail=detail)


def run() -> Iterator[Row]:
    seed, listed = int(os.environ.get("SEED", 0)), list(entries())
    require_every_function(listed)
    measures = {f"`{name}`" for name in repcheck.list_measures()["measure"]}
    with closing(RProcess()) as r:
        for entry in listed:
            # A stream for each entry, so that adding one changes no other's sizes.
            rng = np.random.default_rng([seed, zlib.crc32(entry.work.encode())])
            kind = "Measures" if entry.work in measures else "Others"
            for size, shape in zip(SIZES, draw_shapes(entry.usual, rng), strict=True):
                yield row(f"{kind}, {size}" + f", seed {seed}" * bool(seed), entry, shape, rng, r)
