import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kurtosistest
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_limits

import ica_definition
from ica_definition import CONTRASTS, GRID, TWELVE_ROWS, best_matches, mixture
from repcheck import ICA, RepcheckWarning
from repcheck._ica import contrasts, doubts, search

doubtful = pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
ALGORITHMS = ["deflation", "symmetric"]


def laplace_mixture(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    sources = rng.laplace(size=(rows, width))
    return sources, sources @ rng.normal(size=(width, width))


def with_gaussians(count, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    sources = np.column_stack([mixture(rows, seed)[0][:, :2], rng.normal(size=(rows, count))])
    return sources @ rng.normal(size=(count + 2, count + 2))


@doubtful
@pytest.mark.parametrize(
    ("x", "eigenvalues", "sizes"),
    [
        (GRID, [34.554806, 10.016623], [0.9354, 1.2550]),
        (TWELVE_ROWS, [124.918046, 70.663440, 47.418514], [0.8278, 1.2164, 1.2572]),
    ],
)
def test_known_answers(x, eigenvalues, sizes):
    model = ICA(len(sizes)).fit(x)
    np.testing.assert_allclose(model.whitening_eigenvalues_, eigenvalues, atol=1e-6)
    np.testing.assert_allclose(np.abs(model.transform(x)[0]), sizes, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The dimensions that whitening dropped")
@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize("feature_scaling", [False, True])
@pytest.mark.parametrize(("rows", "width", "count"), [(2500, 7, 7), (1500, 5, 3)])
def test_matches_the_plain_definition(rows, width, count, feature_scaling, contrast):
    x = laplace_mixture(rows, width)[1]
    expected = ica_definition.fit(x, count, feature_scaling, contrast)
    model = ICA(count, feature_scaling=feature_scaling, contrast=contrast).fit(x)
    np.testing.assert_allclose(model.transform(x), expected.pop("sources"), atol=1e-8)
    for name, value in expected.items():
        np.testing.assert_allclose(getattr(model, f"{name}_"), value, atol=1e-8, err_msg=name)


@doubtful
def test_more_columns_than_rows_match_the_plain_definition():
    rng = np.random.default_rng(0)
    x = mixture(80)[0] @ rng.normal(size=(3, 200)) + 0.05 * rng.normal(size=(80, 200))
    for scaling in (False, True):
        model, expected = ICA(3, feature_scaling=scaling).fit(x), ica_definition.fit(x, 3, scaling)
        np.testing.assert_allclose(model.components_, expected["components"], atol=1e-9)
        np.testing.assert_allclose(model.mixing_, expected["mixing"], atol=1e-9)
    assert ICA(None, maximum_iterations=2).fit(x[:20]).n_components_ == 19


def test_fourth_moments_and_passes_over_the_rows_agree(monkeypatch):
    x = laplace_mixture(5000, 13)[1]
    from_moments = ICA(13).fit(x)
    monkeypatch.setattr(search, "moments_pay", lambda *_: False)
    from_rows = ICA(13).fit(x)
    np.testing.assert_allclose(from_moments.components_, from_rows.components_, atol=1e-9)
    np.testing.assert_array_equal(from_moments.iterations_, from_rows.iterations_)


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_kernels_match_numpy(contrast):
    y = np.array([np.linspace(-40, 40, 4001), np.geomspace(1e-300, 1e4, 4001)])
    values, sums, ours = y.copy(), np.empty((2, 3)), contrasts.CONTRASTS[contrast]
    ours.apply(values, sums)
    g, slope = CONTRASTS[contrast]
    np.testing.assert_allclose(values, g(y), rtol=1e-13, atol=1e-15)
    np.testing.assert_allclose(sums.T[:2], [slope(y).sum(axis=1), (y**4).sum(axis=1)], atol=1e-10)
    points = np.linspace(-5, 5, 41)
    rise = ours.at(points + 1e-5)[0] - ours.at(points - 1e-5)[0]
    np.testing.assert_allclose(rise / 2e-5, g(points), atol=1e-7)
    assert sums[0, 2] == pytest.approx(ours.at(y[0])[0].sum())
    single, single_sums = y[:1].astype(np.float32), np.empty((1, 3))
    ours.apply(single, single_sums)
    np.testing.assert_allclose(single, values[:1], 1e-5, 1e-6)
    np.testing.assert_allclose(single_sums, sums[:1], 1e-5, 1e-3)


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_symmetric_agrees_with_scikit_learn(contrast):
    x = mixture()[1]
    model = ICA(3, algorithm="symmetric", contrast=contrast, tolerance=1e-12).fit(x)
    theirs = FastICA(3, fun=contrast, tol=1e-12, random_state=0).fit_transform(x)
    assert best_matches(theirs, model.transform(x)).min() > 1 - 1e-7
    assert (np.diff(np.abs(model.kurtosis_)) < 0).all()


@doubtful
def test_symmetric_is_not_stuck_on_an_even_mixture():
    levels = np.linspace(-1, 1, 21)
    sources = np.array([(a, b) for a in levels for b in levels])
    found = ICA(algorithm="symmetric").fit_transform(sources @ [[2, 1], [2, -1]])
    assert best_matches(sources, found).min() > 0.9999


def test_bounded_starts_separate_many_sources():
    sources, x = laplace_mixture(20_000, 52)
    found = ICA(52).fit_transform(x)
    assert best_matches(sources, found).min() > 0.95
    np.testing.assert_allclose(np.cov(found.T), np.eye(52), atol=1e-9)


@doubtful
@given(
    st.integers(0, 10**6),
    st.sampled_from([*ALGORITHMS, "infomax"]),
    st.sampled_from(list(CONTRASTS)),
)
def test_properties_hold_even_without_convergence(seed, algorithm, contrast):
    x = with_gaussians(3, rows=150, seed=seed).round(1)
    options = {"algorithm": algorithm, "contrast": contrast, "maximum_iterations": 60}
    model = ICA(5, **options).fit(x)
    shuffled = ICA(5, **options).fit(np.asfortranarray(np.random.default_rng(seed).permutation(x)))
    np.testing.assert_array_equal(shuffled.components_, model.components_)
    sources = model.transform(x)
    covariance = np.cov(sources.T) * (np.eye(5) if algorithm == "infomax" else 1)
    np.testing.assert_allclose(covariance, np.eye(5), atol=1e-8)
    np.testing.assert_allclose(model.inverse_transform(sources), x, atol=1e-8)
    np.testing.assert_array_equal(model.mixing_.max(axis=0), np.abs(model.mixing_).max(axis=0))


@doubtful
def test_rounding_does_not_choose_the_axes_of_equal_eigenvalues():
    x = laplace_mixture(2000, 4)[1]
    white = np.linalg.svd(x - x.mean(axis=0), full_matrices=False).U
    first, second = (ICA(2).fit_transform(white * unit) for unit in (1, 3))
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_threads_and_kept_blocks_do_not_change_the_bits(monkeypatch):
    x = laplace_mixture(70_000, 8)[1].astype(np.float32)
    model = ICA(8, algorithm="symmetric", contrast="logcosh")
    expected = model.fit(x).components_
    monkeypatch.setattr("repcheck._ica.rows._ALWAYS_KEPT_BYTES", 0)
    with threadpool_limits(1):
        np.testing.assert_array_equal(model.fit(x).components_, expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_seed_gives_one_repeatable_random_start(algorithm):
    sources, x = mixture()
    runs = [ICA(3, algorithm=algorithm, random_state=seed).fit_transform(x) for seed in (0, 0, 1)]
    np.testing.assert_array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])
    assert min(best_matches(sources, run).min() for run in runs) > 0.99


def test_exhausted_components_are_named():
    with pytest.warns(RepcheckWarning, match="component_1 and component_2 did not") as caught:
        model = ICA(3, maximum_iterations=1).fit(mixture()[1])
    assert len(caught) == 1
    assert list(model.convergence_) == [*["maximum_iterations_exhausted"] * 2, "tolerance"]
    assert list(model.iterations_) == [1, 1, 1]
    assert list(model.final_delta_ > 1e-8) == [True, True, False]


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_two_gaussians_are_not_identifiable_and_one_is(contrast):
    assert ICA(3, contrast=contrast).fit(with_gaussians(1, seed=1)).identifiable_.all()
    with pytest.warns(RepcheckWarning, match="component_3 and component_4 cannot be told"):
        model = ICA(4, contrast=contrast).fit(with_gaussians(2, seed=1))
    assert list(model.identifiable_) == [True, True, False, False]


@doubtful
@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize(("rows", "width", "trials"), [(100, 2, 100), (2000, 2, 60), (1000, 10, 8)])
def test_noise_is_rarely_called_identifiable(rows, width, trials, contrast):
    rng = np.random.default_rng(0)
    model = ICA(width, contrast=contrast, maximum_iterations=15)
    fooled = [model.fit(rng.normal(size=(rows, width))).identifiable_.any() for _ in range(trials)]
    assert np.mean(fooled) <= 0.04


def test_the_kurtosis_score_matches_scipy():
    y = np.column_stack([mixture(300)[0], np.random.default_rng(1).normal(size=300)])
    scores = doubts._normalised_kurtosis(ica_definition.kurtosis(y - y.mean(axis=0)), 300)
    np.testing.assert_allclose(scores, kurtosistest(y).statistic)


def test_two_valued_sources_are_identifiable():
    rng = np.random.default_rng(0)
    assert ICA().fit(rng.choice([-1, 1], (500, 2)) @ [[1, 2], [3, 1]]).identifiable_.all()
