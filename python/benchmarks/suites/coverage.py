"""How often the jackknife's 95% interval holds the true score, for offered and refused measures.

The true score is the measure's value on a far larger sample from the same source.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from figures import Figure, Row, figure

TRIALS = 300
# Rows, columns, noise (None: unrelated) and the degrees of freedom of the signal's tails.
SETTINGS = {
    "wide": (60, 100, 1.0, 100),
    "unrelated": (100, 8, None, 100),
    "strong": (100, 8, 0.3, 100),
    "weak": (100, 8, 2.0, 100),
    "40 rows": (40, 5, 1.0, 100),
    "heavy tails": (200, 8, 1.0, 8),
}
KERNELS = ("rbf", "linear", "rbf_mean", "rbf_dualmed")
OTHERS = (
    "cka",
    "hsic",
    "distance_correlation",
    "rsa",
    "procrustes",
    "matched_correlation",
    "svcca",
    "cca",
    "pwcca",
    "lin_reg",
)
CANDIDATES: list[tuple[str, dict[str, Any]]] = [
    ("linear_cka", {}),
    ("linear_cka", {"debiased": False}),
    *(("cka", {"kernel_type": kernel, "estimator": "song"}) for kernel in KERNELS),
    *((name, {}) for name in OTHERS),
]


def source(width: int, noise: float | None, freedom: int) -> Callable[[int], list[np.ndarray]]:
    """Draws of two leaky-ReLU layers that share a signal with a power-law spectrum."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(2, width, width)) * np.arange(1, width + 1)[:, None] ** -0.8

    def draw(rows: int) -> list[np.ndarray]:
        signal = 0 if noise is None else rng.standard_t(freedom, (rows, width))
        hidden = (signal + (noise or 1) * rng.normal(size=(2, rows, width))) @ weights
        return list(np.maximum(hidden, 0.1 * hidden))

    return draw


def coverage(name: str, options: dict[str, Any], setting: str) -> float:
    """Stops early, with the rate so far, once 90% is out of reach."""
    import repcheck
    from repcheck._inputs.checks import read_matrices
    from repcheck._inputs.dependence import Dependence
    from repcheck._measures.protocol import Prepared
    from repcheck._measures.table import MEASURES
    from repcheck._runtime.errors import gathered_warnings
    from repcheck._similarity.intervals import jackknife_interval, left_out_scores

    function = getattr(repcheck, name)
    rows, *recipe = SETTINGS[setting]
    draw, rng = source(*recipe), np.random.default_rng(1)
    size, repeats = (200_000, 1) if MEASURES[name].streams else (3000, 5)
    truth = np.mean([function(draw(size), **options)[0, 1] for _ in range(repeats)])

    prepare, pair = partial(Prepared, MEASURES[name].with_options(**options)), np.array([[0, 1]])
    covered = []
    with gathered_warnings(discard=True):
        while len(covered) < TRIALS and covered.count(False) <= TRIALS // 10:
            mats = read_matrices(draw(rows))
            folds = Dependence(rows).folds(rng)
            left_out = left_out_scores(prepare, prepared := prepare(mats), mats, pair, folds)
            lower, upper = jackknife_interval(prepared.scores(pair), left_out, 0.95)
            covered.append(bool(lower[0] <= truth <= upper[0]))
    return float(np.mean(covered))


def cells(rate: float, naive: Figure | str = "") -> dict[str, Figure | str]:
    return {"Coverage": figure(rate, "{:.0%}", "lowest"), "As independent rows": naive}


def dependent_coverage() -> Iterator[Row]:
    from dependent_rows import autoregressive, noisy_copy, subjects
    from repcheck import similarity

    rng = np.random.default_rng(0)
    even, uneven = np.arange(300) // 15, np.repeat(np.arange(12), range(2, 25, 2))
    settings: dict[str, tuple[Any, dict[str, Any]]] = {
        "20 `groups` of 15 like rows": (partial(subjects, labels=even), {"groups": even}),
        "20 such `groups` in 50 columns": (
            partial(subjects, labels=even, width=50),
            {"groups": even},
        ),
        "12 `clusters` of 2 to 24 like rows": (
            partial(subjects, labels=uneven),
            {"clusters": uneven},
        ),
        **{
            f"AR(1), phi = {phi}": (partial(autoregressive, phi=phi), {})
            for phi in (0.5, 0.9, 0.98)
        },
        "AR(1), phi = 0.5, in 100 columns": (partial(autoregressive, phi=0.5, width=100), {}),
    }
    for case, (draw, options) in settings.items():
        covered = []
        for _ in range(TRIALS):
            mats = noisy_copy(rng, draw)
            results = [
                similarity(mats, interval=0.95, **own) for own in (options, {"series": False})
            ]
            covered.append([result.lower[0, 1] <= 0.5 <= result.upper[0, 1] for result in results])
        rate, naive = np.mean(covered, axis=0)
        found = cells(rate, figure(naive, "{:.0%}"))
        yield Row("Dependent rows", found, "≥90%", rate >= 0.9, case)


def run() -> Iterator[Row]:
    from repcheck._measures.table import MEASURES

    for name, options in CANDIDATES:
        call = " ".join([f"`{name}`", *(f"`{key}={value}`" for key, value in options.items())])
        rates = {}
        for setting in SETTINGS:
            rates[setting] = coverage(name, options, setting)
            if rates[setting] < 0.9:
                break
        worst = min(rates, key=rates.__getitem__)
        case, rate = f"{call}, {worst}", rates[worst]
        if MEASURES[name].holds(MEASURES[name].interval, options):
            yield Row("Offered", cells(rate), "≥90%", rate >= 0.9, case)
        else:
            yield Row("Not offered", cells(rate), case=case)
    yield from dependent_coverage()
