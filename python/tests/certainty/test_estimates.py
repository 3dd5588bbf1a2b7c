from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

import certainty_oracle as oracle
from repcheck import CertaintyMap

ROWS = oracle.correlated_rows(150)


@pytest.fixture(scope="module")
def study():
    data = load_breast_cancer(as_frame=True)
    forest = RandomForestClassifier(random_state=0)
    return forest.fit(data.data, data.target_names[data.target]), data.data


def test_the_breast_cancer_study(study):
    forest, X = study
    fitted = CertaintyMap(forest).fit(X)
    assert fitted.classes_.tolist() == ["benign", "malignant"]
    area, error = fitted.view("mean area"), fitted.view("area error")
    assert area.certainty[area.centers[0] < 250, 0].min() > 0.9
    assert area.certainty[area.centers[0] > 1200, 1].min() > 0.9
    (centers,) = error.centers
    assert error.certainty[(centers >= 80) & (centers <= 210), 1].min() > 0.9
    gap = (centers >= 280) & (centers <= 480)
    assert gap.sum() == 18
    assert not error.certainty[gap].any()
    assert np.isnan(error.mean[gap]).all() and np.isnan(error.stderr[gap]).all()


def test_adaptive_sampling_halves_the_worst_error(study):
    forest, X = study

    def means(**options):
        fitted = CertaintyMap(forest, **options).fit(X)
        return np.array([fitted.view(feature).mean for feature in range(30)])

    truth = means(n_samples=500_000, random_state=9)
    plain, adapted = (
        np.mean([np.nanmax(abs(means(adaptive=adaptive, random_state=s) - truth)) for s in (0, 1)])
        for adaptive in (False, True)
    )
    assert plain > 2 * adapted


@pytest.mark.parametrize(("adaptive", "bandwidth"), [(True, "auto"), (False, "auto"), (True, 0.02)])
@pytest.mark.parametrize(("n_rows", "features"), [(150, [0]), (150, [0, 1]), (12_000, [2])])
def test_error_bars_cover(adaptive, bandwidth, n_rows, features):
    make_map = partial(CertaintyMap, adaptive=adaptive, n_samples=20_000)
    rows = oracle.correlated_rows(n_rows)
    assert 0.9 <= oracle.coverage(make_map, rows, features, range(12), bandwidth) <= 0.98


def test_error_bars_of_levels_leave_out_the_scatter_between_rows():
    frame = pd.DataFrame({"x": ROWS[:, 0], "group": np.arange(150) % 10})
    noise = np.outer(oracle.deviations(ROWS[:, 0])[0], ndtri((np.arange(2000) + 0.5) / 2000))
    drawn = np.clip(ROWS[:, :1] + noise, ROWS[:, 0].min(), ROWS[:, 0].max())
    truth, hits = frame.assign(x=drawn.mean(axis=1)).groupby("group").mean().to_numpy(), []
    for seed in range(40):
        fitted = CertaintyMap(lambda rows: rows["x"], n_samples=3000, random_state=seed).fit(frame)
        view = fitted.view("group")
        hits.append(abs(view.mean - truth) <= 1.96 * view.stderr)
    assert 0.9 <= np.mean(hits) <= 0.98


def test_adaptive_means_are_not_biased():
    fits = [
        CertaintyMap(oracle.probit, n_samples=10_000, random_state=seed).fit(ROWS).view(0)
        for seed in range(60)
    ]
    errors = np.array([view.mean[:, 1] for view in fits]) - oracle.probit_means(ROWS, [0])
    errors = errors[:, fits[0].supported]
    assert np.abs(errors.mean(axis=0) / (errors.std(axis=0) / np.sqrt(60))).max() < 4


@given(
    seed=st.integers(0, 1000),
    resolution=st.integers(1, 20),
    bandwidth=st.sampled_from(["auto", "auto", 0.001, 0.02, 0.3, 5]),
    rounding=st.sampled_from([0.0, 0.0137]),
    n_samples=st.sampled_from([10, 90, 2000]),
    dimensions=st.integers(1, 3),
)
def test_support_is_exact_and_decides_what_is_shown(
    seed, resolution, bandwidth, rounding, n_samples, dimensions
):
    rows = oracle.correlated_rows(120, seed)
    if rounding:  # which repeats some values
        rows = np.sinh((rows / rounding).round() * rounding)
    options = {"resolution": resolution, "bandwidth": bandwidth}
    fitted = CertaintyMap(oracle.probit, n_samples=n_samples, **options).fit(rows)
    view = fitted.view(*range(dimensions))
    parts = [(oracle.masses(rows[:, j], **options), [0, j + 1]) for j in range(dimensions)]
    support = np.einsum(*sum(parts, ()), range(1, dimensions + 1))
    np.testing.assert_allclose(view.support, support, atol=1e-11)
    least = oracle.least_support(dimensions, **options)
    shown, hidden = support > least * (1 + 1e-9), support < least * (1 - 1e-9)
    assert view.mean.shape == (resolution,) * dimensions + (2,)
    np.testing.assert_allclose(view.mean[shown].sum(axis=-1), 1)
    assert np.isfinite(view.stderr[shown]).all()
    np.testing.assert_array_equal(view.certainty[shown], view.mean[shown])
    assert np.isnan(view.mean[hidden]).all() and np.isnan(view.stderr[hidden]).all()
    assert not view.certainty[hidden].any()


@given(unit=st.sampled_from([1e-13, 1e-3, 1e13]), shift=st.sampled_from([0, -1e8]))
def test_units_and_offsets_change_nothing(unit, shift):
    options = {"n_samples": 2000, "resolution": 10, "adaptive": False}
    expected = CertaintyMap(oracle.probit, **options).fit(ROWS).view(0)
    fitted = CertaintyMap(lambda rows: oracle.probit(rows / unit - shift), **options)
    view = fitted.fit((ROWS + shift) * unit).view(0)
    np.testing.assert_allclose(view.mean, expected.mean, atol=1e-6)
    np.testing.assert_allclose(view.centers[0] / unit - shift, expected.centers[0], atol=1e-6)


def test_an_offset_in_the_predictions_leaves_the_errors_alone():
    plain, shifted = (
        CertaintyMap(lambda rows, c=c: rows[:, 2] + c, n_samples=5000, adaptive=False)
        .fit(ROWS)
        .view(0, 1)
        for c in (0, 1e8)
    )
    np.testing.assert_allclose(shifted.stderr, plain.stderr, rtol=1e-4)


@pytest.mark.parametrize("n_rows", [150, 20_000])
def test_a_supported_bin_without_draws_borrows_from_nearby(n_rows):
    rows = oracle.correlated_rows(n_rows)
    view = CertaintyMap(lambda rows: rows[:, 0], n_samples=2000).fit(rows).view(0, 1)
    empty = view.supported & (view.draws == 0)
    assert empty.sum() > 20
    errors = abs(view.mean[..., 0] - view.centers[0][:, None])[empty]
    assert np.median(errors) < 0.04 * np.ptp(rows[:, 0])
    assert (view.stderr[empty] > 0).mean() > 0.95


def test_a_fixed_kernel_is_clipped_at_zero_for_the_model_but_not_for_the_bins():
    column, seen = np.r_[np.zeros(97), 3.5, 6.0, 10.0], []
    fitted = CertaintyMap(lambda rows: seen.append(rows) or rows[:, 0], bandwidth=0.02)
    fitted.fit(column[:, None])
    assert np.concatenate(seen).min() == 0
    view = fitted.view(0)
    assert view.support[0] == pytest.approx(97 * (ndtr(1) - 0.5))
    half_normal_mean = 0.2 * (1 - np.exp(-0.5)) / np.sqrt(2 * np.pi) / (ndtr(1) - 0.5)
    assert view.mean[0, 0] == pytest.approx(half_normal_mean, abs=0.003)


def test_a_constant_model_has_no_error():
    view = CertaintyMap(lambda rows: np.full(len(rows), 3.0), n_samples=2000).fit(ROWS).view(1)
    np.testing.assert_allclose(view.mean[view.supported], 3)
    np.testing.assert_allclose(view.stderr[view.supported], 0, atol=1e-12)
    assert view.certainty is None


def test_the_seed_decides_and_global_state_is_untouched():
    state = np.random.get_state()[1].copy(), np.random.get_state()[2]

    def mean(seed, rows=ROWS):
        forest = RandomForestClassifier(3)
        fitted = CertaintyMap(forest, n_samples=1000, random_state=seed)
        return fitted.fit(rows, ROWS[:, 0] > 0).view(1).mean

    np.testing.assert_array_equal(mean(1), mean(1, np.asfortranarray(ROWS)))
    assert not np.array_equal(mean(1), mean(2), equal_nan=True)
    np.testing.assert_equal(np.random.get_state()[1:3], state)
