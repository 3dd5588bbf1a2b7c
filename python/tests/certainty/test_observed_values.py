"""A model gets integers and repeated values as they were observed."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from repcheck import CertaintyMap, InputError

DOSES = np.tile([0.1, 1, 2.3], 40)
TRIAL = pd.DataFrame({"dose": DOSES, "weight": np.random.default_rng(0).normal(size=120)})


def fit(model, X=TRIAL, y=None, **options):
    return CertaintyMap(model, n_samples=2400, **options).fit(X, y)


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize(
    "X", [TRIAL[["dose"]], TRIAL[["dose"]].astype("float32"), DOSES[:, None].astype("float32")]
)
def test_an_encoder_gets_the_values_that_it_knows(X, unknown):
    pipeline = make_pipeline(OneHotEncoder(handle_unknown=unknown), LogisticRegression())
    untrained = fit(pipeline, X, DOSES == 1)
    expected = pipeline.fit(X, DOSES == 1).predict_proba(X[:3])
    for fitted in (untrained, pickle.loads(pickle.dumps(fit(pipeline, X)))):
        np.testing.assert_allclose(fitted.view(0).centers[0], DOSES[:3], rtol=1e-6)
        np.testing.assert_allclose(fitted.view(0).mean, expected, atol=1e-6)
        np.testing.assert_allclose(fitted.effect(0).effect, expected - expected.mean(0), atol=1e-6)


@pytest.mark.parametrize("value", DOSES[:3])
def test_a_comparison_is_found_beside_a_slope(value):
    fitted = fit(lambda rows: rows["dose"] + rows["weight"] + np.isclose(rows["dose"], value))
    steps = np.diff(fitted.effect("dose").effect[:, 0])
    np.testing.assert_allclose(steps, np.diff(DOSES[:3] + (DOSES[:3] == value)))
    assert len(fitted.view("weight").mean) == 50


def test_a_detector_gets_the_values_too():
    def model(rows):
        return np.column_stack([rows["dose"] == 1, rows["dose"] != 1])

    view = fit(model, outlier_detector=lambda rows: rows["dose"] == 0.1).view("dose")
    np.testing.assert_allclose(view.certainty, [[0, 0], [1, 0], [0, 1]])


def inputs_of(X, **options):
    """All that a model is given for a map and its effects."""
    seen = []

    def model(rows):
        seen.append(np.array(rows))
        return np.zeros(len(rows))

    fit(model, X, **options).importance()
    return np.concatenate(seen)


@given(
    values=st.lists(st.integers(-(10**6), 10**6), min_size=20, max_size=80),
    dtype=st.sampled_from(["int64", "float32", "float64"]),
    bandwidth=st.sampled_from(["auto", 0.02, 0.5]),
)
def test_whole_numbers_are_always_observed_ones(values, dtype, bandwidth):
    assert set(inputs_of(np.array(values, dtype), bandwidth=bandwidth).ravel()) <= set(values)


@pytest.mark.parametrize("container", [np.array, pd.Series, pl.DataFrame])
def test_so_are_integers_that_no_float_holds(container):
    codes = np.random.default_rng(0).integers(2**60, 2**63, 100)
    assert set(inputs_of(container(codes)).ravel().tolist()) == set(codes.tolist())


@given(seed=st.integers(0, 1000), n_repeated=st.integers(1, 70), n_single=st.integers(0, 60))
def test_repeated_values_are_never_moved_and_nothing_leaves_the_range(seed, n_repeated, n_single):
    rng = np.random.default_rng(seed)
    column = np.r_[np.tile(rng.normal(size=n_repeated), 2), rng.normal(size=n_single)]
    seen = []
    X = pd.DataFrame({"value": column, "row": [f"r{index}" for index in range(len(column))]})
    fit(lambda rows: seen.append(rows) or rows["value"], X)
    drawn = pd.concat(seen)
    rows = drawn["row"].str[1:].astype(int)
    kept = rows < (2 * n_repeated if n_single > n_repeated else len(column))
    np.testing.assert_array_equal(drawn["value"][kept], column[rows[kept]])
    assert drawn["value"].between(column.min(), column.max()).all()


def test_a_wide_table_of_integers_costs_only_its_draws():
    sizes, pixels = [], np.random.default_rng(0).integers(0, 256, (200, 784), np.uint8)
    fit(lambda rows: sizes.append(len(rows)) or rows[:, 0], pixels)
    assert sum(sizes) == 2400


RNG = np.random.default_rng(1)
SHOPS, RISKS = np.tile(np.arange(80), 5), RNG.normal(size=80)
CODES = {
    "postcodes": np.sort(RNG.choice(90_000, 80, replace=False)),
    "consecutive": np.arange(80),
    "one unused": np.delete(np.arange(81), 4),
}


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize("codes", CODES)
@pytest.mark.parametrize("container", [pd.DataFrame, lambda values: values.astype(float)])
def test_an_encoder_of_many_codes_gets_each_rows_own(container, codes, unknown):
    is_risky = RISKS[SHOPS] > 0
    X = container(np.column_stack([CODES[codes][SHOPS], is_risky]))
    encoder = make_column_transformer((OneHotEncoder(handle_unknown=unknown), [0]))
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(X, is_risky)
    fitted, expected = fit(pipeline, X), pipeline.predict_proba(X)
    np.testing.assert_allclose(fitted.view(1).mean[-1], expected[is_risky].mean(axis=0))
    declared = fit(pipeline, X, categorical=0, bandwidth=0.1)
    assert declared.view(0).centers[0].tolist() == CODES[codes].tolist()
    np.testing.assert_allclose(declared.view(0).mean, expected[:80])
    for one in (fitted, declared):
        assert one.importance()["importance"].tolist() == pytest.approx([expected[:, 1].std(), 0])


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("categorical", ["zip", ["zip"], {"zip"}, [1], np.array([1])])
@pytest.mark.parametrize("kind", [int, float, "{:05}".format])
def test_declared_codes_keep_their_type_and_have_a_bin_each(container, categorical, kind):
    codes = list(map(kind, CODES["postcodes"].tolist()))
    X, risks = container({"size": RISKS, "zip": codes}), dict(zip(codes, RISKS, strict=True))
    view = fit(lambda rows: list(map(risks.get, rows["zip"])), X, categorical=categorical).view(1)
    assert view.centers[0].tolist() == codes
    np.testing.assert_allclose(view.mean[:, 0], RISKS)


def test_declared_positions_are_those_of_the_data():
    model = LogisticRegression().fit(TRIAL[["weight"]], DOSES == 1)
    assert len(fit(model, categorical=1).view("weight").mean) == 120
    with pytest.raises(InputError, match='Did you mean "dose"'):
        fit(model, categorical=["does"])
