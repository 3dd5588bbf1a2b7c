"""What real recordings bring: more sources than asked for, glitches, skew and dependent rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import ica_definition
from dependent_rows import autoregressive
from ica_definition import CONTRASTS, best_matches
from repcheck import ICA, RepcheckWarning
from repcheck._ica import search

doubtful = pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
FORMS = [{}, {"algorithm": "symmetric", "contrast": "logcosh"}, {"algorithm": "infomax"}]
SKEWED = {
    "Bernoulli": lambda rng, size: rng.random(size) < 0.2,
    "bimodal": lambda rng, size: 3 * (rng.random(size) < 0.3) + rng.normal(0, 0.3, size),
    "Poisson": lambda rng, size: rng.poisson(1, size),
}


def laplace(seed, rows=5000, count=4, width=4):
    rng = np.random.default_rng(seed)
    sources = rng.laplace(size=(rows, count))
    return sources, sources @ rng.normal(size=(count, width))


@pytest.mark.parametrize("options", FORMS)
@pytest.mark.parametrize("shape", [(5000, 4, 4), (5000, 6, 9), (3000, 4, 400)])
def test_with_no_count_two_sources_are_found_among_all(options, shape):
    for seed in range(4):
        sources, x = laplace(seed, *shape)
        found = ICA(**options).fit_transform(x)
        assert found.shape[1] == 2 and best_matches(found, sources).min() > 0.97


def test_with_no_count_every_seed_finds_the_same_two():
    x = laplace(0)[0] ** [1, 3, 1, 3] @ np.random.default_rng(0).normal(size=(4, 4))
    runs = [ICA(random_state=seed, drop_outliers=False).fit_transform(x) for seed in range(6)]
    assert min(best_matches(runs[0], run).min() for run in runs) > 0.99


def test_with_no_count_rounding_is_not_searched():
    rng = np.random.default_rng(0)
    sources = rng.uniform(-1, 1, (5000, 2))
    widened = (sources @ rng.normal(size=(2, 5))).astype(np.float32).astype(float)
    assert best_matches(sources, ICA().fit_transform(widened)).min() > 0.99


@doubtful
def test_a_count_keeps_the_recipe_and_marks_its_mixtures():
    purity, verdicts = [], []
    for seed in range(20):
        sources, x = laplace(seed)
        model = ICA(3).fit(x)
        purity += [*best_matches(model.transform(x), sources)]
        verdicts += [*model.identifiable_]
    purity, verdicts = np.array(purity), np.array(verdicts)
    assert (purity < 0.94).sum() > 20 and not verdicts[purity < 0.94].any()
    assert (purity > 0.99).sum() > 5 and verdicts[purity > 0.99].all()
    np.testing.assert_allclose(model.components_, ica_definition.fit(x, 3)["components"], atol=1e-8)


def test_dropping_only_noise_raises_no_doubt():
    for seed in range(10):
        x = laplace(seed, width=20)[1] + np.random.default_rng(seed).normal(0, 0.3, (5000, 20))
        assert ICA(4).fit(x).identifiable_.all()


@given(
    seed=st.integers(0, 999),
    size=st.floats(20, 1e6),
    count=st.integers(1, 4),
    form=st.sampled_from(FORMS),
)
def test_glitches_are_left_out_and_named(seed, size, count, form):
    (sources, clean), rng = laplace(seed), np.random.default_rng(seed)
    x, rows = clean.copy(), np.sort(rng.choice(5000, count, replace=False))
    x[rows, np.arange(count)] += size * clean.std(axis=0)[:count]
    with pytest.warns(RepcheckWarning, match="leaves out row") as caught:
        model = ICA(4, **form).fit(x)
    # One that happens to lie along a source does no harm, and may stay.
    assert set(model.outliers_) <= set(rows) and len(model.outliers_) >= count - 1
    assert f" {model.outliers_[-1]}: " in str(caught[0].message) and model.n_samples_ == 5000
    assert best_matches(sources, model.transform(clean)).min() > 0.97
    rest = ICA(4, drop_outliers=False, **form).fit(np.delete(x, model.outliers_, axis=0))
    np.testing.assert_array_equal(model.components_, rest.components_)


@pytest.mark.parametrize("length", [6, 25])
def test_a_burst_in_one_channel_is_left_out_whole(length):
    for seed in range(5):
        sources, clean = laplace(seed)
        x = clean.copy()
        x[100 : 100 + length, 0] += 50 * x[:, 0].std()
        with pytest.warns(RepcheckWarning, match="leaves out rows 100, 101"):
            model = ICA(4).fit(x)
        assert model.outliers_.tolist() == list(range(100, 100 + length))
        assert best_matches(sources, model.transform(clean)).min() > 0.97


def test_a_rare_source_in_noisy_channels_is_no_burst():
    rng, sources = np.random.default_rng(0), laplace(0)[0]
    sources[:, 0] = 30 * (np.arange(5000) % 400 == 7)
    x = sources @ rng.normal(size=(4, 12)) + rng.normal(0, 0.05, (5000, 12))
    assert best_matches(sources, ICA(4).fit_transform(x)).min() > 0.97


@doubtful
def test_glitches_can_be_kept():
    x = laplace(0)[1]
    x[7, 1] += 100 * x[:, 1].std()
    model = ICA(4, drop_outliers=False).fit(x)
    assert not len(model.outliers_)
    np.testing.assert_allclose(model.kurtosis_[0], ica_definition.fit(x, 4)["kurtosis"][0])


@pytest.mark.parametrize("spikes", [3, 8, 40])
@pytest.mark.parametrize("body", [0, 1e-3, 0.03])
def test_the_spikes_of_a_source_are_no_glitches(spikes, body):
    rng, sources = np.random.default_rng(0), laplace(1)[0]
    sources[:, 0] *= body
    sources[rng.choice(5000, spikes, replace=False), 0] += rng.uniform(0.6, 1.4, spikes)
    x = sources @ rng.normal(size=(4, 4))
    assert best_matches(sources, ICA(4).fit_transform(x)).min() > 0.97


@doubtful
@pytest.mark.parametrize("rows", [30, 200, 1500])
def test_clean_data_seldom_loses_a_row(rows):
    assert sum(len(ICA(4).fit(laplace(seed, rows)[1]).outliers_) for seed in range(40)) <= 1


@pytest.mark.parametrize("kind", SKEWED)
@pytest.mark.parametrize("algorithm", ["deflation", "symmetric", "infomax"])
@pytest.mark.parametrize("contrast", ["logcosh", "exp"])
def test_skewed_sources_are_found_by_every_contrast(kind, algorithm, contrast):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        sources = SKEWED[kind](rng, (5000, 4)).astype(float)
        found = ICA(4, algorithm=algorithm, contrast=contrast).fit_transform(
            sources @ rng.normal(size=(4, 4))
        )
        assert best_matches(sources, found).min() > 0.97


@doubtful
@pytest.mark.parametrize("options", FORMS)
@pytest.mark.parametrize("phi", [0.9, 0.99, 1])
def test_slow_gaussian_noise_is_not_identifiable(options, phi):
    rng = np.random.default_rng(0)
    fits = [ICA(3, **options).fit(autoregressive(rng, phi, 3000, 3)) for _ in range(20)]
    assert sum(model.identifiable_.all() for model in fits) <= 2


def test_periodic_and_slow_spiky_sources_stay_identifiable():
    rng, time = np.random.default_rng(0), np.linspace(0, 8, 2000)
    waves = np.c_[np.sin(2 * time), np.sign(np.sin(3 * time)), signal.sawtooth(2 * np.pi * time)]
    bursts = signal.lfilter([1], [1, -0.95], rng.random((20_000, 3)) < 0.003, axis=0)
    for sources in waves, bursts:
        assert ICA(3).fit(sources @ rng.normal(size=(3, 3))).identifiable_.all()


@doubtful
def test_an_iteration_that_cycles_is_damped(monkeypatch):
    draws = [np.random.default_rng(seed).normal(size=(300, 3)) for seed in range(30)]
    fits = [ICA(3, maximum_iterations=300).fit(x) for x in draws]
    assert all((model.convergence_ == "tolerance").all() for model in fits)
    for x, model in zip(draws, fits, strict=True):
        y = model.transform(x)  # at a fixed point, no later component has a part in y^3
        assert np.abs(np.triu((y**3).T @ y / 300, 1)).max() < 1e-3
    monkeypatch.setattr(search, "_PATIENCE", 10**6)
    assert any(
        (ICA(3, maximum_iterations=300).fit(x).convergence_ != "tolerance").any() for x in draws
    )


def dependent_sources(rows=6000, count=8):
    """They grow loud together, as those of a recording do, which slows the fixed point down."""
    rng = np.random.default_rng(0)
    loudness = np.exp(0.3 * rng.normal(size=(rows, 3)) @ rng.uniform(0, 1, (3, count)))
    return (rng.normal(size=(rows, count)) * loudness) @ rng.normal(size=(count, count))


@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize(("tolerance", "error"), [(1e-8, 3e-4), (1e-15, 1e-7)])
def test_quasi_newton_steps_end_at_a_fixed_point_of_fastica(contrast, tolerance, error):
    model = ICA(
        8, algorithm="symmetric", contrast=contrast, tolerance=tolerance, drop_outliers=False
    )
    y, (g, slope) = model.fit_transform(dependent_sources()), CONTRASTS[contrast]
    update = g(y).T @ y / len(y) - np.diag(slope(y).mean(axis=0))
    update *= np.sign(update.diagonal())[:, None]
    assert 12 < model.iterations_[0] < 150
    assert np.abs(update - update.T).max() < error * max(1, np.abs(update).max())


def test_infomax_finds_the_most_likely_sources_spiky_and_flat():
    rng = np.random.default_rng(0)
    sources = np.c_[rng.laplace(size=(3000, 2)), rng.uniform(-1, 1, (3000, 2))]
    x = sources @ rng.normal(size=(4, 4))
    model = ICA(4, algorithm="infomax", tolerance=1e-12).fit(x)
    found, expected = model.transform(x), ica_definition.infomax(sources, [1, 1, 0, 0])
    assert best_matches(expected, found).min() > 1 - 1e-8
    np.testing.assert_allclose(model.mixing_ @ model.components_, np.eye(4), atol=1e-10)
    np.testing.assert_allclose(model.kurtosis_, ica_definition.kurtosis(found), atol=1e-10)
    with pytest.warns(RepcheckWarning, match="did not converge in 3 iteration"):
        assert ICA(4, algorithm="infomax", maximum_iterations=3).fit(x).iterations_[0] == 3


@pytest.mark.parametrize("start", [0, 1.7e9])
def test_a_column_of_times_is_named(start):
    frame = pd.DataFrame(laplace(0)[1], columns=list("abcd"))
    frame.insert(2, "time", start + (np.arange(len(frame)) / 128).round(2))
    with pytest.warns(RepcheckWarning, match='column "time" rises evenly'):
        ICA(5).fit(frame)


def test_a_column_that_the_rows_are_sorted_by_is_no_time(recwarn):
    x = np.random.default_rng(0).uniform(size=(5000, 2))
    ICA(2).fit(x[np.argsort(x[:, 0])])
    assert not [one for one in recwarn if "rises evenly" in str(one.message)]


def test_drifting_noise_is_named_briefly_with_its_remedy():
    walks = np.random.default_rng(0).normal(size=(2000, 6)).cumsum(axis=0)
    with pytest.warns(RepcheckWarning, match="^component_1 to component_6 cannot.*high-pass"):
        table = ICA(6).fit(walks).to_frame()
    assert table["component"].tolist() == [f"component_{number}" for number in range(1, 7)]
    assert not table["identifiable"].any()
