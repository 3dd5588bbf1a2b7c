"""The automatic kernel and quantile bins, on columns that a fixed kernel would smear."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import certainty_oracle as oracle
from repcheck import CertaintyMap, InputError

N = 5000
RNG = np.random.default_rng(0)
# Each column, and the threshold of a stump on it.
COLUMNS = {
    "mostly zero": (RNG.lognormal(size=N) * (RNG.random(N) < 0.1), 0),
    "lognormal": (RNG.lognormal(0, 2, N), 13),
    "negative lognormal": (-RNG.lognormal(0, 2, N), -0.1),
    "whole ages, one 9999": (np.r_[RNG.integers(18, 90, N - 1), 9999], 85),
    "real ages, one 9999": (np.r_[RNG.uniform(18, 90, N - 1), 9999], 85),
    "999 for never": (np.where(RNG.random(N) < 0.8, 999, RNG.integers(0, 121, N)), 60),
    "Cauchy": (RNG.standard_cauchy(N), 3),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_an_unrelated_view_has_the_models_mean_and_the_stump_its_whole_effect(name):
    column, threshold = COLUMNS[name]
    frame = pd.DataFrame({"a": column, "g": np.arange(N) % 2})
    fitted = CertaintyMap(DecisionTreeClassifier(max_depth=1).fit(frame, column > threshold))
    expected = (frame["a"] > threshold).groupby(frame["g"]).mean()
    np.testing.assert_allclose(fitted.fit(frame).view("g").mean[:, 1], expected, atol=0.004)
    assert np.ptp(fitted.effect("a").effect[:, 1]) == pytest.approx(1)
    assert fitted.importance()["importance"].tolist() == pytest.approx(
        [np.std(column > threshold), 0]
    )


@pytest.mark.parametrize(("name", "shared"), [("mostly zero", 0), ("999 for never", 999)])
def test_a_shared_value_keeps_its_prediction_and_has_a_quantile_bin(name, shared):
    column = COLUMNS[name][0]
    view = CertaintyMap(lambda rows: rows[:, 0] == shared).fit(column).view(0, bins="quantile")
    own = view.centers[0] == shared
    assert view.support[own] == pytest.approx([np.sum(column == shared)], rel=0.01)
    np.testing.assert_allclose(view.mean[:, 0], own, atol=0.01)


@pytest.mark.parametrize("bandwidth", ["auto", 0.001])
def test_quantile_bins_have_exact_support_and_follow_the_model(bandwidth):
    column = np.sort(COLUMNS["lognormal"][0])
    fitted = CertaintyMap(lambda rows: np.log(rows[:, 0] + 1), bandwidth=bandwidth).fit(column)
    view = fitted.view(0, bins="quantile")
    edges = np.r_[column[0], (column[99:-1:100] + column[100::100]) / 2, column[-1]]
    expected = oracle.masses(column, bandwidth=bandwidth, edges=edges).sum(axis=0)
    np.testing.assert_allclose(view.support, expected)
    np.testing.assert_array_equal(view.centers[0], column[49::100])
    inside = np.log(edges + 1)
    assert ((inside[:-1] <= view.mean[:, 0]) & (view.mean[:, 0] <= inside[1:])).all()


@given(
    values=st.lists(st.floats(-1e6, 1e6).map(lambda v: round(v, 9)) | st.none(), max_size=120),
    bins=st.sampled_from(["regular", "quantile"]),
    resolution=st.sampled_from([1, 7, 50, 200]),
)
def test_every_row_is_in_the_view_and_so_is_its_prediction(values, bins, resolution):
    column = np.array([0.5, 0.7, *values], float)
    fitted = CertaintyMap(lambda rows: np.isnan(rows[:, 0]), n_samples=2000, resolution=resolution)
    view = fitted.fit(column).view(0, bins=bins)
    assert view.support.sum() == pytest.approx(len(column))
    is_missing = np.isnan(view.centers[0])
    assert view.support[is_missing].sum() == np.isnan(column).sum()
    np.testing.assert_allclose(view.mean[view.supported, 0], is_missing[view.supported])


def test_rounded_values_leave_no_holes_but_real_gaps_stay():
    X = load_iris().data
    fitted = CertaintyMap(lambda rows: rows[:, 0], n_samples=2000).fit(X)
    widths, lengths = fitted.view(1), fitted.view(2)
    assert widths.supported.all()
    np.testing.assert_allclose(widths.support, oracle.masses(X[:, 1]).sum(axis=0))
    assert not lengths.supported[(lengths.centers[0] > 2.2) & (lengths.centers[0] < 2.8)].any()


def test_the_maps_table_stacks_every_view():
    frame = pd.DataFrame({"size": [1, 1, 5, None], "home": ["own", "rent", None, "own"]})
    fitted = CertaintyMap(lambda rows: rows["size"].fillna(-1), n_samples=100).fit(frame)
    table = fitted.to_frame()
    assert " ".join(table) == "feature value level output mean stderr support draws"
    assert table["feature"].tolist() == ["size"] * 3 + ["home"] * 3
    np.testing.assert_array_equal(table["value"], [1, 5] + [np.nan] * 4)
    assert table["level"].fillna("").tolist() == ["", "", "", "own", "rent", ""]
    np.testing.assert_allclose(table["mean"], [1, 5, -1, 0, 1, 5], atol=1e-12)


def test_refused_options():
    with pytest.raises(InputError, match='"auto" or one number, not "scott"'):
        CertaintyMap(np.ravel, bandwidth="scott").fit([1, 2])
    with pytest.raises(InputError, match=r'bins cannot be "even".*"quantile"'):
        CertaintyMap(np.ravel, bandwidth="Auto", n_samples=10).fit([1, 2]).view(0, bins="even")
