"""`evaluate_models` and crossnobis beside rsatoolbox, and how often equal models seem to differ."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from figures import Row, faster, percent
from harness import PEERS, measure

STUDY, RESAMPLES = (12, 92, 8), 1000
# Subjects, conditions and noise.
DESIGNS = {
    "subjects": [(5, 20, 1), (20, 40, 0.3)],
    "both": [(5, 12, 1), (12, 40, 0.3), (30, 20, 0.3)],
    "conditions": [(1, 20, 0.1), (1, 60, 1)],
}
STUDIES = 1000


def study(n_subjects: int, n_conditions: int, n_models: int) -> list[np.ndarray]:
    """Condensed: the subjects, and models that are ever further from the truth."""
    from scipy.spatial.distance import pdist

    rng = np.random.default_rng(0)
    true = rng.normal(size=(n_conditions, 30))
    return [
        np.array([pdist(true + noise * rng.normal(size=true.shape)) for noise in noises])
        for noises in (np.ones(n_subjects), np.linspace(0.3, 3, n_models))
    ]


def ours(method: str) -> Callable[[], Any]:
    from repcheck import evaluate_models

    subjects, models = map(list, study(*STUDY))

    def run() -> Any:
        result = evaluate_models(subjects, models, method, over="both", resamples=RESAMPLES)
        result.differences()
        return result.to_frame().stderr.tolist()

    return run


def rsatoolbox(method: str, function: str) -> Callable[[], Any]:
    from rsatoolbox import inference, model, rdm

    subjects, models = study(*STUDY)
    data, fixed = rdm.RDMs(subjects), [model.ModelFixed(str(i), m) for i, m in enumerate(models)]
    evaluate = getattr(inference, function)
    return lambda: evaluate(fixed, data, method=method, N=RESAMPLES).get_sem().tolist()


def trials(width: int) -> tuple[np.ndarray, ...]:
    conditions, runs = np.indices((92, 10)).reshape(2, -1)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(920, width)) + rng.normal(size=(920, 5)) @ rng.normal(size=(5, width))
    return rng.normal(size=(92, width))[conditions] + noise, conditions, runs


def our_crossnobis(width: int, precision: str | None) -> Callable[[], Any]:
    from repcheck import dissimilarity

    x, conditions, runs = trials(width)
    return lambda: dissimilarity(
        x, "crossnobis", conditions=conditions, runs=runs, precision=precision
    ).condensed.tolist()


def their_crossnobis(width: int, precision: str | None) -> Callable[[], Any]:
    from rsatoolbox import data, rdm

    x, conditions, runs = trials(width)
    dataset = data.Dataset(x, obs_descriptors={"condition": conditions, "run": runs})

    def run() -> Any:
        noise = data.prec_from_measurements(dataset, "condition") if precision else None
        found = rdm.calc_rdm(dataset, "crossnobis", "condition", noise=noise, cv_descriptor="run")
        return found.dissimilarities[0].tolist()

    return run


def races() -> Iterator[Row]:
    mine, theirs = (
        measure(ours, "rho_a"),
        measure(rsatoolbox, "rho-a", "eval_bootstrap", python=PEERS),
    )
    yield faster("`evaluate_models`", mine, "rsatoolbox", theirs, 10)
    for width, precision in (500, None), (500, "shrinkage"):
        mine = measure(our_crossnobis, width, precision)
        theirs = measure(their_crossnobis, width, precision, python=PEERS)
        row = faster(f"Crossnobis, {precision or 'no'} precision", mine, "rsatoolbox", theirs, 2)
        gap = np.abs(np.subtract(mine.result, theirs.result)).max()
        yield row if precision else replace(row, detail=f"{row.detail}. They differ by {gap:.0e}")


def false_positive_rate(over: str, method: str, design: tuple[int, int, float]) -> float:
    from evaluation_oracle import equally_good
    from repcheck import evaluate_models

    rng, rejected = np.random.default_rng(0), 0
    options = {"over": over, "distance": "euclidean", "resamples": 100, "random_state": rng}
    for _ in range(STUDIES):
        result = evaluate_models(*equally_good(over, *design, rng), method, **options)
        rejected += result.differences().p_value[0] <= 0.05
    return rejected / STUDIES


def false_positives() -> Iterator[Row]:
    for (over, designs), method in product(DESIGNS.items(), ["rho_a", "pearson"]):
        for design in designs:
            rate = false_positive_rate(over, method, design)
            cells = {"False positives": percent(rate, "highest")}
            case = f'`over="{over}"`, {method}, {design[0]} x {design[1]}'
            yield Row("Equally good models", cells, "≤7%", rate <= 0.07, case)


def run() -> Iterator[Row]:
    yield from races()
    yield from false_positives()
