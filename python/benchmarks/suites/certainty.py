"""Certainty maps: speed, memory, bias on real tables, the gain from adaptive draws, coverage."""

import io
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from figures import Row, faster, figure, fits_in, percent, timed, within
from harness import ROOT, measure

MANY_DRAWS = 1_000_000
SKLEARN_TABLES = ["breast_cancer", "diabetes", "digits", "iris", "wine"]
# Each with the column whose upper half is the class to predict.
R_TABLES = {
    "airquality": "Temp",
    "mtcars": "mpg",
    "penguins": "body_mass",
    "quakes": "mag",
    "state.x77": "Income",
    "ggplot2::diamonds": "price",
    "ggplot2::txhousing": "median",
    "MASS::Boston": "medv",
    "MASS::fgl": "RI",
    "MASS::mammals": "brain",
}
# Rows, the features viewed, and whether sampling is adaptive.
COVERAGE_DESIGNS = [
    (300, [0], True),
    (300, [0], False),
    (300, [0, 1], True),
    (300, [0, 1], False),
    (20_000, [0], True),
    (100_000, [0], True),
]


def study() -> tuple[Any, np.ndarray]:
    from sklearn.datasets import load_breast_cancer
    from sklearn.ensemble import RandomForestClassifier

    x, y = load_breast_cancer(return_X_y=True)
    return RandomForestClassifier(random_state=0).fit(x, y), x


def curves(model: Any, x: np.ndarray, **options: Any) -> list[Any]:
    from repcheck import CertaintyMap

    fitted = CertaintyMap(model, **options).fit(x)
    return [fitted.view(feature) for feature in range(x.shape[1])]


def our_curves() -> Callable[[], Any]:
    return partial(curves, *study())


def partial_dependence_curves() -> Callable[[], Any]:
    from sklearn.inspection import partial_dependence

    forest, x = study()
    return lambda: [partial_dependence(forest, x, [j], grid_resolution=50) for j in range(30)]


def many_draws(with_curves: bool) -> Callable[[], float]:
    """Its result is the median time spent outside the model."""
    from sklearn.datasets import load_breast_cancer

    from repcheck import CertaintyMap

    x = load_breast_cancer().data
    in_model, own_times = [0.0], []

    def model(rows: np.ndarray) -> np.ndarray:
        started = time.perf_counter()
        second = 1 / (1 + np.exp(14 - rows[:, 0]))
        probabilities = np.column_stack([1 - second, second])
        in_model[0] += time.perf_counter() - started
        return probabilities

    def run() -> float:
        in_model[0], started = 0.0, time.perf_counter()
        if with_curves:
            curves(model, x, n_samples=MANY_DRAWS)
        else:
            CertaintyMap(model, n_samples=MANY_DRAWS).fit(x)
        own_times.append(time.perf_counter() - started - in_model[0])
        return float(np.median(own_times))

    return run


def normal_numbers() -> Callable[[], Any]:
    return lambda: np.random.default_rng(0).standard_normal((MANY_DRAWS, 30))


def pixels(scaled: bool, with_importance: bool) -> Callable[[], Any]:
    from sklearn.linear_model import LinearRegression

    from repcheck import CertaintyMap

    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, (5000, 784), np.uint8) * (rng.random((5000, 784)) < 0.2)
    x = x / 255 if scaled else x
    model = LinearRegression().fit(x, rng.random(len(x)))

    def run() -> None:
        fitted = CertaintyMap(model).fit(x)
        if with_importance:
            fitted.importance()

    return run


def wide_table() -> Iterator[Row]:
    as_floats = measure(pixels, True, False)
    yield faster("Pixels: fit", measure(pixels, False, False), "as floats", as_floats, 0.8)
    seconds = measure(pixels, False, True).seconds
    yield replace(timed("Pixels: fit and importance", seconds), target="<10 s", met=seconds < 10)


def real_tables() -> Iterator[tuple[Any, Any]]:
    """The numeric columns of each, and a class."""
    import pandas as pd
    from sklearn import datasets

    for name in SKLEARN_TABLES:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield x, y > y.mean()
    for name, target in R_TABLES.items():
        command = [
            ROOT / ".venv" / "bin" / "Rscript",
            "-e",
            f"write.csv({name}, row.names = FALSE)",
        ]
        x = pd.read_csv(io.BytesIO(subprocess.check_output(command))).dropna(subset=target)
        y = x.pop(target)
        yield x.select_dtypes("number"), y > y.median()


def error_row(work: str, ours: float, other: str, theirs: float, target: str, met: bool) -> Row:
    cells = {"Error": figure(ours, "{:.3f}", "highest"), "Against": other}
    return Row(work, cells | {"Its error": figure(theirs, "{:.3f}")}, target, met)


def unrelated_views() -> Iterator[Row]:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from repcheck import CertaintyMap

    models = {
        "logistic regression": make_pipeline(
            SimpleImputer(), StandardScaler(), LogisticRegression()
        ),
        "a forest": RandomForestClassifier(30, random_state=0),
        "boosting": HistGradientBoostingClassifier(max_iter=40, random_state=0),
    }
    rng = np.random.default_rng(0)
    tables = [(x.assign(coin=rng.integers(0, 2, len(x))), y) for x, y in real_tables()]
    for name, model in models.items():
        errors = []
        for x, y in tables:
            second = model.fit(x, y).predict_proba(x)[:, 1]
            expected = [second[x["coin"] == side].mean() for side in (0, 1)]
            views = [CertaintyMap(model, bandwidth=b).fit(x).view("coin") for b in ("auto", 0.02)]
            errors.append([np.abs(view.mean[:, 1] - expected).max() for view in views])
        automatic, fixed = np.max(errors, axis=0)
        met = automatic < 0.02
        yield error_row("Coin", automatic, "`bandwidth=0.02`", fixed, "<0.02", met).in_case(name)


def speed() -> Iterator[Row]:
    theirs = measure(partial_dependence_curves)
    yield faster("The study's 30 curves", measure(our_curves), "`partial_dependence`", theirs, 10)
    floor = measure(normal_numbers).seconds
    for work, with_curves in [("fit", False), ("fit and 30 curves", True)]:
        ours = measure(many_draws, with_curves)
        own_time = replace(ours, seconds=ours.result)
        yield within(f"Many draws: {work}", own_time, "normal numbers", floor, 3)
    yield fits_in("Many draws", ours, 1)


def adaptive_gain(seeds: int = 20) -> Iterator[Row]:
    forest, x = study()

    def stacked(field: str, views: list[Any]) -> np.ndarray:
        return np.array([getattr(view, field) for view in views])

    truth = stacked("mean", curves(forest, x, n_samples=4_000_000, random_state=seeds))
    worst = np.empty((2, seeds, 2))
    for adaptive, seed in np.ndindex(2, seeds):
        views = curves(forest, x, adaptive=bool(adaptive), random_state=seed)
        errors = [np.abs(stacked("mean", views) - truth), stacked("stderr", views)]
        worst[adaptive, seed] = [np.nanmax(error) for error in errors]
    names = ["Worst bin", "Worst standard error"]
    for name, plain, adapted in zip(names, *np.median(worst, axis=1), strict=True):
        met = plain >= 2 * adapted
        row = error_row(name, adapted, "`adaptive=False`", plain, "≤half", met)
        yield replace(row, detail=f"{plain / adapted:.1f}x lower")


def error_bars() -> Iterator[Row]:
    from certainty_oracle import correlated_rows, coverage
    from repcheck import CertaintyMap

    for n_rows, features, adaptive in COVERAGE_DESIGNS:
        make_map = partial(CertaintyMap, adaptive=adaptive)
        share = coverage(make_map, correlated_rows(n_rows), features, range(100))
        case = f"{n_rows:,} rows, {len(features)}-D" + ", not adaptive" * (not adaptive)
        cells = {"Coverage": percent(share, "lowest")}
        yield Row("95% error bars", cells, "90% to 98%", 0.9 <= share <= 0.98, case)


def run() -> Iterator[Row]:
    yield from speed()
    yield from wide_table()
    yield from unrelated_views()
    yield from adaptive_gain()
    yield from error_bars()
