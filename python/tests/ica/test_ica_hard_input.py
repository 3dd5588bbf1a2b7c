import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from ica_definition import GRID, best_matches, fit, mixture
from repcheck import ICA, InputError, RepcheckWarning, TooLargeError
from repcheck._runtime import memory

SOURCES, X = mixture()
UNITS = list(permutations([1e-13, 1e-5, 1]))
AWKWARD = {
    "tiny": X * 1e-13,
    "huge": X * 1e13,
    "offset": X + 1e9,
    "float32 with an offset": (X + 1e5).astype(np.float32),
    "constant first column": np.column_stack([np.full(len(X), 0.1), X]),
    "duplicated column": np.column_stack([X[:, 0], X]),
    "never mixed": SOURCES,
    "tiny beside a huge multiple": np.column_stack([X, 3 * X[:, 2]]) * [1e-13, 1e-5, 1, 1e13],
    **{f"units {units}": X * units for units in UNITS},
}


def closed(unit):
    """A fourth column that is minus the sum of the others, as after an average reference."""
    single = (X * unit).astype(np.float32)
    return np.column_stack([single, -single.sum(axis=1)])


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize(
    "options", [{}, {"feature_scaling": True}, {"algorithm": "symmetric", "contrast": "logcosh"}]
)
def test_awkward_data_gives_the_clean_components(name, options):
    x = AWKWARD[name]
    model = ICA(None, **options).fit(x)
    found = model.transform(x)
    assert best_matches(ICA(3, **options).fit_transform(X), found).min() > 0.9999
    assert best_matches(SOURCES, found).min() > 0.99
    np.testing.assert_allclose(np.cov(found.T), np.eye(3), atol=1e-9)
    assert (np.abs(model.inverse_transform(found) - x) <= 1e-9 * np.abs(x).max(axis=0)).all()


@pytest.mark.parametrize("units", UNITS)
def test_eigenvalues_of_mixed_units_are_accurate(units):
    # Units this far apart make each eigenvalue a column's variance given the larger columns.
    largest_first = np.argsort(units)[::-1]
    partial = np.linalg.cholesky(np.cov(X[:, largest_first].T)).diagonal() ** 2
    expected = partial * np.array(units)[largest_first] ** 2
    np.testing.assert_allclose(ICA(3).fit(X * units).whitening_eigenvalues_, expected, rtol=1e-8)


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@given(st.integers(0, 10**6), st.sampled_from([3, 4, 9, 150]), st.sampled_from(["f4", "f8"]))
def test_any_units_give_the_rank_and_span_of_the_sources(seed, width, dtype):
    rng = np.random.default_rng(seed)
    sources = SOURCES[:100]
    mixing = np.linalg.qr(rng.normal(size=(width, 3))).Q.T
    x = (sources @ mixing * 10.0 ** rng.choice([-13, -5, 0, 13], width)).astype(dtype)
    found = ICA(None, maximum_iterations=20).fit_transform(x)
    np.testing.assert_allclose(np.cov(found.T), np.eye(3), atol=1e-8)
    centred = sources - sources.mean(axis=0)
    np.testing.assert_allclose(found @ (found.T @ centred) / 99, centred, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-13, 1, 1e13])
def test_float32_rounding_is_not_rank(unit):
    assert ICA(None).fit(closed(unit)).n_components_ == 3
    widened = closed(unit).astype(float)
    assert ICA(None).fit(widened).n_components_ == 3
    assert ICA(None, precision="float64").fit(widened).n_components_ == 4
    assert ICA(None, precision="float32").fit(widened * 1.1).n_components_ == 3
    with pytest.raises(InputError, match="requested 4, maximum 3"):
        ICA(4).fit(closed(unit))


def test_large_counts_are_exact_though_float32_could_hold_them():
    signs = np.random.default_rng(0).choice([0.0, 1.0], (2000, 2))
    counts = signs @ [[1, 1], [0, 1]] + 16_000_000
    assert ICA(None).fit(counts).n_components_ == 2


def through_text(x, form):
    return np.char.mod(form, x).astype(float)


SAVED = {
    "counts": lambda x: np.rint(x).astype(np.int16),
    "truncated": lambda x: x.astype(int),
    "counts times a gain": lambda x: (np.rint(x) * 0.48828125e-6).astype(np.float32),
    "two decimals": lambda x: x.round(2),
    "six digits": lambda x: through_text(x, "%g"),
    "float32 as text": lambda x: x.astype(np.float32).astype(str).astype(float),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("feature_scaling", [False, True])
def test_the_rounding_of_saved_values_is_not_rank(form, feature_scaling):
    leads = 100 * X
    x = SAVED[form](np.column_stack([leads, leads @ [[1, -0.5], [-1, -0.5], [0, 0]]]))
    found = ICA(None, feature_scaling=feature_scaling).fit_transform(x)
    assert found.shape[1] == 3 and best_matches(SOURCES, found).min() > 0.99


@pytest.mark.parametrize("form", ["counts", "truncated", "two decimals", "six digits"])
def test_a_named_count_is_fitted_though_it_takes_in_rounding(form):
    x = SAVED[form](100 * np.c_[X, X @ [0.3, -0.7, 0.4]])
    with pytest.warns(RepcheckWarning, match="1 of the 4 dimensions .* only the rounding"):
        assert ICA(4).fit(x).n_components_ == 4


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.parametrize(
    ("width", "least", "rate"), [(2, 1, 5), (4, -5, 3), (4, 1, 3), (12, -3, 3)]
)
def test_a_source_of_counts_is_kept_though_its_axis_is_narrower_than_a_step(width, least, rate):
    rng = np.random.default_rng(0)
    mixings = rng.integers(least, 10 if least > 0 else 1 - least, (3000, width, width))
    narrowest = np.linalg.svd(mixings, compute_uv=False)[:, -1] * np.sqrt(rate)
    # A mixing that fills the grid, and is as wide as rounding, may leave no sign.
    shows = (np.abs(np.linalg.det(mixings)) > 9) | (narrowest < 0.2)
    assert len(chosen := mixings[shows & (narrowest > 1e-6) & (narrowest < 0.4)][:8])
    for mixing in chosen:
        x = rng.poisson(rate, (2000, width)) @ mixing
        model = ICA(None, algorithm="symmetric", maximum_iterations=1, drop_outliers=False)
        assert model.fit(x).n_components_ == width


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.parametrize("to_counts", [np.rint, np.trunc, np.floor])
def test_leads_that_were_derived_from_counts_add_no_rank(to_counts):
    leads = np.rint(100 * X)
    derived = to_counts(leads[:, :2] @ [[-1, -0.5, 1, -0.5], [1, -0.5, -0.5, 1]])
    assert ICA(None).fit(np.hstack([leads, derived])).n_components_ == 3
    assert ICA(None).fit(to_counts(100 * np.c_[X, X[:, 1] - X[:, 0]])).n_components_ == 3


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@given(st.integers(0, 10**6), st.sampled_from([3, 24]), st.integers(0, 3))
def test_an_average_reference_of_counts_costs_one_dimension(seed, width, decimals):
    counts = np.rint(np.random.default_rng(seed).laplace(0, 30, (400, width)))
    referenced = (counts - counts.mean(axis=1, keepdims=True)).round(decimals)
    model = ICA(None, algorithm="symmetric", maximum_iterations=1)
    assert model.fit(counts).n_components_ == width
    assert model.fit(referenced).n_components_ == width - 1


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
def test_exact_whole_numbers_keep_their_rank():
    rng = np.random.default_rng(0)
    large = rng.integers(0, 1000, (2000, 1))
    for x in (
        np.eye(12)[rng.zipf(2, 2000) % 12],
        rng.poisson(np.geomspace(0.005, 500, 8), (2000, 8)),
        rng.integers(0, 256, (2000, 8)) * (rng.random((2000, 8)) < np.geomspace(0.001, 1, 8)),
        np.hstack([large, large + 5 * (rng.random((2000, 1)) < 0.003)]),
        rng.poisson(50, (40, 100)),
    ):
        model = ICA(None, maximum_iterations=1, drop_outliers=False).fit(x)
        assert model.n_components_ == np.linalg.matrix_rank(x - x[0])


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
def test_a_faint_source_lies_beyond_the_rounding_of_loud_ones():
    loud = np.rint(100 * SOURCES[:, :2] @ np.random.default_rng(0).normal(size=(2, 5)))
    x = np.column_stack([loud, 1e-3 * SOURCES[:, 2]])
    model = ICA(3).fit(x)
    assert best_matches(SOURCES, model.transform(x)).min() > 0.99
    np.testing.assert_allclose(model.whitening_eigenvalues_[2], x[:, 5].var(), rtol=0.01)
    assert ICA(None, precision="float64", maximum_iterations=1).fit(x).n_components_ == 6


def test_tolerance_plays_no_part_in_rank():
    assert ICA(None, tolerance=0.1).fit(X * [1, 1e-3, 1e-9]).n_components_ == 3


def test_a_constant_column_has_scale_one_and_no_weight():
    model = ICA(3, feature_scaling=True).fit(AWKWARD["constant first column"])
    np.testing.assert_allclose(model.scale_, [1, *X.std(axis=0)])
    assert not model.components_[:, 0].any() and not model.mixing_[0].any()


@pytest.mark.parametrize(
    ("x", "count", "message"),
    [
        (GRID, 3, "requested 3, maximum 2, the numerical rank"),
        (X, 4, "requested 4, maximum 3"),
        (X[:3], 3, "requested 3, maximum 2"),
        (np.ones((5, 2)), 1, "requested 1, maximum 0"),
        (np.ones((2, 5)), None, "every column of X is constant"),
        (X[:1], 1, "Too few rows"),
        (X[:, 0], 1, "is a vector"),
        ([[1, 2], [np.nan, 1], [0, 3]], 1, "row 1, column 0 is missing"),
        ([[1, 2], [2, np.inf], [0, 3]], 1, "row 1, column 1 is infinite"),
        ([[1, 2], [2, "n/a"], [0, 3]], 1, "text"),
    ],
)
def test_bad_data_is_refused(x, count, message):
    model = ICA(count)
    with pytest.raises(InputError, match=message):
        model.fit(x)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    "option",
    [
        {"n_components": 0},
        {"n_components": 0.95},
        {"feature_scaling": "yes"},
        {"maximum_iterations": 0},
        {"tolerance": 0},
        {"algorithm": "parallel"},
        {"contrast": "tanh"},
        {"random_state": -1},
        {"precision": "single"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        ICA(**option).fit(X)


def peak_of_refit(model, x):
    with threadpool_limits(2):
        tracemalloc.start()
        model.fit(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


@pytest.mark.parametrize("algorithm", ["deflation", "symmetric"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_extra_memory_is_at_most_twice_the_input(algorithm, dtype):
    x = np.random.default_rng(0).laplace(size=(400_000, 12)).astype(dtype)
    model = ICA(12, algorithm=algorithm, tolerance=1e-2).fit(x[:5000])
    assert peak_of_refit(model, x) <= 2 * x.nbytes


def noisy_channels(rows, width, noise=0.1):
    rng = np.random.default_rng(0)
    return SOURCES[:rows] @ rng.normal(size=(3, width)) + noise * rng.normal(size=(rows, width))


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.parametrize("shape", [(200, 10_000), (700, 800), (800, 800), (1500, 500)])
def test_wide_and_square_data_take_at_most_twice_the_input(shape):
    x = noisy_channels(*shape)
    model = ICA(10, maximum_iterations=5).fit(x)
    assert peak_of_refit(model, x) <= 2 * x.nbytes


@pytest.mark.parametrize("shape", [(300, 400), (400, 300)])
@pytest.mark.parametrize("feature_scaling", [False, True])
def test_wide_and_square_data_follow_the_definition(shape, feature_scaling):
    x = noisy_channels(*shape)
    model, expected = ICA(3, feature_scaling=feature_scaling).fit(x), fit(x, 3, feature_scaling)
    for name in ["components", "mixing", "whitening_eigenvalues", "iterations"]:
        np.testing.assert_allclose(getattr(model, f"{name}_"), expected[name], 1e-9, 1e-11)


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.parametrize("shape", [(60, 90), (90, 60)])
@pytest.mark.parametrize("noise", [1e-3, 1e-4, 1e-7])
def test_weak_components_and_small_columns_of_wide_data_keep_their_digits(shape, noise):
    x = noisy_channels(*shape, noise)
    x[:, 0], x[:, 1] = 0.1, 1e-13 * x[:, 1]
    centred = x - x[0] - (x - x[0]).mean(axis=0)
    model = ICA(5, maximum_iterations=5).fit(x)
    found = model.transform(x)
    expected = np.linalg.svdvals(centred)[:5] ** 2 / (len(x) - 1)
    np.testing.assert_allclose(model.whitening_eigenvalues_, expected, rtol=1e-14 / noise)
    np.testing.assert_allclose(np.cov(found.T), np.eye(5), atol=1e-13 / noise)
    regression = np.linalg.lstsq(found, centred[:, 1])[0]
    np.testing.assert_allclose(model.mixing_[1], regression, atol=1e-20)
    assert not model.components_[:, 0].any() and not model.mixing_[0].any()


@pytest.mark.parametrize("shape", [(60, 90), (90, 60)])
def test_float32_rounding_of_wide_data_is_not_rank(shape):
    x = (noisy_channels(*shape, noise=0) + 1e5).astype(np.float32)
    with pytest.raises(InputError, match="requested 4, maximum 3"):
        ICA(4).fit(x)


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
def test_a_faint_source_in_wide_data_wins_over_larger_rounding():
    loud = SOURCES[:60, :2] @ np.random.default_rng(0).normal(size=(2, 90)) + 1e5
    x = np.column_stack([loud, 1e-6 * SOURCES[:60, 2]]).astype(np.float32)
    found, faint = ICA(3).fit_transform(x), SOURCES[:60, 2] - SOURCES[:60, 2].mean()
    np.testing.assert_allclose(found @ (found.T @ faint) / 59, faint, atol=0.02)


def test_a_job_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**20)
    with pytest.raises(TooLargeError, match="Whitening the 100,000 columns"):
        ICA().fit(np.eye(20, 100_000))
