"""Accumulated local effects, and the importance that follows from them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import certainty_oracle as oracle
from repcheck import CertaintyMap, InputError

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(0, 1.5, n),
    "mostly zero": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.1),
    "one far code": lambda rng, n: np.r_[rng.integers(18, 90, n - 1), 9999],
    "levels": lambda rng, n: rng.choice([0, 1, 2, 5, 10, 100], n),
}
SHAPES = [lambda a: np.log(abs(a) + 0.05), lambda a: 1.0 * (a > 1), np.cos, np.square]


def fit(model, X, **options):
    return CertaintyMap(model, n_samples=100, **options).fit(X)


@given(
    seed=st.integers(0, 1000),
    kind=st.sampled_from(list(COLUMNS)),
    shape=st.sampled_from(SHAPES),
    n_rows=st.sampled_from([30, 700]),
    missing=st.sampled_from([0, 0.3]),
)
def test_additive_effects_are_exact_for_any_distribution(seed, kind, shape, n_rows, missing):
    rng = np.random.default_rng(seed)
    a, b = COLUMNS[kind](rng, n_rows), rng.normal(size=n_rows)
    rows = np.column_stack([np.where(rng.random(n_rows) < missing, np.nan, a), b, a + b])

    def part(values):
        return np.where(np.isnan(values), 3, shape(values))

    fitted = fit(lambda rows: part(rows[:, 0]) + rows[:, 1], rows)
    effect, parts = fitted.effect(0), part(rows[:, 0])
    expected = part(effect.centers[0]) - parts.mean()
    np.testing.assert_allclose(effect.effect[:, 0], expected, atol=1e-7)
    assert effect.support.sum() == n_rows
    importance = fitted.importance().set_index("feature")["importance"]
    np.testing.assert_allclose(importance[["x0", "x1"]], [parts.std(), b.std()], atol=1e-7)
    assert importance["x2"] == 0 and importance.is_monotonic_decreasing


def test_a_sample_of_many_rows_reaches_both_ends():
    a = np.random.default_rng(0).lognormal(0, 1.5, 40_000)
    fitted, logs = fit(lambda rows: np.log(rows[:, 0] + 0.05), a), np.log(a + 0.05)
    ends = fitted.effect(0).effect[[0, -1], 0]
    np.testing.assert_allclose(ends, [logs.min(), logs.max()] - logs.mean(), atol=0.005)
    assert fitted.importance()["importance"][0] == pytest.approx(logs.std(), rel=0.01)


@pytest.mark.parametrize("feature", [0, 2, 8])
def test_a_forest_has_the_steps_of_apley_and_zhu(feature):
    X, y = load_diabetes(return_X_y=True)
    forest = RandomForestRegressor(5, random_state=0).fit(X, y)
    effect = fit(forest, X, resolution=20).effect(feature)
    knots, expected = oracle.accumulated_effects(forest.predict, X, feature, 20)
    np.testing.assert_array_equal(effect.centers[0], knots)
    np.testing.assert_allclose(np.diff(effect.effect[:, 0]), np.diff(expected), atol=1e-9)


def test_a_step_between_levels_uses_the_rows_of_both():
    frame = pd.DataFrame({"a": [0, 0, 1, 2], "b": [1.0, 3.0, 5.0, 11.0]})
    fitted = fit(lambda rows: rows["a"] * rows["b"], frame)
    accumulated = np.array([0, 3, 3 + 8])  # the mean of b over each two neighbouring levels
    np.testing.assert_allclose(fitted.effect("a").effect[:, 0], accumulated - 14 / 4)


def test_an_interaction_that_cancels_has_no_importance():
    a = np.random.default_rng(0).normal(size=200)
    rows = np.column_stack([np.tile(a, 2), np.repeat([-1, 1], 200)])
    importance = fit(lambda rows: (rows[:, 0] > 0.3) * rows[:, 1], rows).importance()
    assert importance.set_index("feature")["importance"]["x0"] == pytest.approx(0, abs=1e-12)


def test_importance_is_the_mean_over_outputs_unless_one_is_picked():
    rows = oracle.correlated_rows(150)
    fitted = fit(LinearRegression().fit(rows, rows[:, :2] * [1, 10]), rows)
    sizes = rows.std(axis=0)
    assert isinstance(fitted.importance(), pd.DataFrame)
    assert fitted.importance()["feature"].tolist() == ["x1", "x0", "x2"]
    assert fitted.importance()["importance"][0] == pytest.approx(5 * sizes[1])
    assert fitted.importance(output=0).iloc[0].tolist() == ["x0", pytest.approx(sizes[0])]
    with pytest.raises(InputError, match="no output"):
        fitted.importance(output="third")


def test_a_new_fit_has_a_new_importance():
    rows = oracle.correlated_rows(150)
    fitted = fit(lambda rows: rows[:, 0], rows)
    before = fitted.importance()["importance"][0]
    assert fitted.fit(3 * rows).importance()["importance"][0] == pytest.approx(3 * before)
