"""How often tests call independent data significant."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from figures import Figure, Row, Worst, figure, percent

PERMUTATIONS = 99
TRIALS = 1000


def layers(rng: np.random.Generator, count: int) -> list[np.ndarray]:
    """Independent of one another, skewed, and of different widths."""
    mixings = [rng.normal(0, 0.3, (width, width)) for width in rng.integers(4, 13, count)]
    return [np.exp(rng.normal(size=(50, len(mixing))) @ mixing) for mixing in mixings]


def cells(
    rejected: list[bool], worst: Worst = "highest", naive: Figure | str = ""
) -> dict[str, Figure | str]:
    rate, trials = percent(np.mean(rejected), worst), figure(len(rejected), "{:,}")
    return {"Rejected": rate, "Trials": trials, "As independent rows": naive}


def exact_row(work: str, rejected: list[bool]) -> Row:
    margin = 3 * np.sqrt(0.05 * 0.95 / len(rejected))
    met = abs(np.mean(rejected) - 0.05) <= margin
    return Row(work, cells(rejected), "5% ± 3 SE", met, detail=f"3 SE: {margin:.1%}")


def bounded_row(work: str, rejected: list[bool], most: float, naive: Figure | str = "") -> Row:
    return Row(work, cells(rejected, naive=naive), f"≤{100 * most:g}%", np.mean(rejected) <= most)


def default_verdicts(rng: np.random.Generator) -> Iterator[Row]:
    from dependent_rows import autoregressive, conditions, faint_trend, leaping, noisy_walk
    from repcheck import similarity

    def flagged(mats: Any, **options: Any) -> bool:
        return np.triu(similarity(mats, random_state=rng, **options).above_chance, 1).any()

    def row(work: str, draw: Callable[[], Any], most: float, **options: Any) -> Row:
        rejected, naive = [], []
        for trial in range(TRIALS):
            rejected.append(flagged(mats := draw(), **options))
            naive += [flagged(mats, series=False)] if trial % 10 == 0 else []
        return bounded_row(work, rejected, most, figure(np.mean(naive), "{:.0%}"))

    rejected = [flagged(layers(rng, 12)) for _ in range(TRIALS)]
    yield bounded_row("`above_chance`, any pair of 12 layers", rejected, 0.05)
    series = {
        **{f"AR(1), phi = {phi}": partial(autoregressive, rng, phi) for phi in (0.5, 0.85, 0.98)},
        "Random walks": partial(autoregressive, rng, 1),
        "Random walks in noise of 10 steps": partial(noisy_walk, rng, 10),
        "Random walks in noise of 40 steps": partial(noisy_walk, rng, 40),
        "Faint trends": partial(faint_trend, rng),
        "Four leaps": lambda: leaping(rng, np.sort(rng.choice(300, 4, replace=False))),
        "AR(1), phi = 0.5, 150 x 300": partial(autoregressive, rng, 0.5, 150, 300),
    }
    for case, draw in series.items():
        yield row("Series", lambda draw=draw: [draw(), draw()], 0.08).in_case(case)
    for case, labels in (
        ("12 in turns", rng.integers(12, size=500)),
        ("20 blocks", np.arange(500) // 25),
    ):
        draw = series["AR(1), phi = 0.85"]
        in_groups = row("Series", lambda draw=draw: [draw(), draw()], 0.08, groups=labels)
        yield in_groups.in_case(f"AR(1), phi = 0.85, with `groups`: {case}")
    for case, sizes in ("even", [8] * 12), ("uneven", range(2, 25, 2)):
        options = {"clusters": np.repeat(np.arange(12), sizes)}
        work = "`clusters`, an unrelated model"
        unrelated = row(work, lambda sizes=sizes: conditions(rng, sizes)[:2], 0.065, **options)
        yield unrelated.in_case(case)
        found = [flagged(conditions(rng, sizes, True)[:2], **options) for _ in range(200)]
        work = "`clusters`, the true model"
        yield Row(work, cells(found, "lowest"), ">99%", np.mean(found) > 0.99, case)
    weak = [
        [x := rng.normal(size=(100, 10)), 0.17 * x + rng.normal(size=x.shape)]
        for _ in range(TRIALS)
    ]
    default, permuted = ([flagged(mats, permutations=k) for mats in weak] for k in (0, 199))
    met = np.mean(default) > np.mean(permuted) - 0.05
    yield Row("Weakly related matrices", cells(default), "within 5% of the next", met)
    yield Row("The same, 199 permutations", cells(permuted))


def equal_scores(rng: np.random.Generator) -> Row:
    from repcheck import similarity

    def differs() -> bool:
        x, *noises = np.exp(0.5 * rng.normal(size=(3, 100, 8)))
        result = similarity([x], [x + noise for noise in noises], interval=0.95, random_state=rng)
        return result.difference((0, 0), (0, 1))["p_value"][0] <= 0.05

    return bounded_row("`difference` of equal scores", [differs() for _ in range(TRIALS)], 0.07)


def run() -> Iterator[Row]:
    import repcheck
    from repcheck._measures.table import MEASURES

    rng = np.random.default_rng(0)

    def trial(name: str, count: int, seed: int) -> Any:
        sets = layers(rng, count), layers(rng, count)
        return repcheck.similarity(
            *sets, measure=name, permutations=PERMUTATIONS, random_state=seed
        )

    for name in (name for name, row in MEASURES.items() if row.has_chance):
        seeds = range(TRIALS // 5 if name in ("rtd", "ridge_predictivity") else TRIALS)  # slow ones
        with warnings.catch_warnings(action="ignore"):  # `feature_corrected_cka` may have no score
            found = [trial(name, 1, seed).p_value[0, 0] for seed in seeds]
        rejected = [p_value <= 0.05 for p_value in found if not np.isnan(p_value)]
        yield exact_row("p-value of each measure", rejected).in_case(f"`{name}`")
    for name in ("linear_cka", "svcca"):
        rejected = [trial(name, 12, seed).p_adjusted.min() <= 0.05 for seed in range(TRIALS)]
        yield exact_row("Any adjusted p-value of 12 x 12", rejected).in_case(f"`{name}`")
    yield from default_verdicts(rng)
    yield equal_scores(rng)
