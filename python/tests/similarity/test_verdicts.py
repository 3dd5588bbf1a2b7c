"""`above_chance` is a test at 5% for all pairs together, and clear pairs need no shuffles."""

import pickle
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import definitions
import repcheck
from dependent_rows import autoregressive
from repcheck import similarity
from repcheck._inputs.checks import read_matrices
from repcheck._inputs.dependence import Dependence
from repcheck._measures.protocol import Prepared
from repcheck._measures.table import MEASURES
from repcheck._similarity import bounds
from streaming_measures import accumulated


def flagged(result):
    return np.triu(result.above_chance, 1).any()


@pytest.mark.parametrize(
    "read", [list, lambda mats: accumulated(mats, 25)], ids=["rows", "moments"]
)
def test_noise_is_seldom_flagged(read):
    rng = np.random.default_rng(0)
    results = [
        similarity(read(list(rng.normal(size=(12, 50, 4)))), random_state=s) for s in range(120)
    ]
    assert np.mean(list(map(flagged, results))) <= 0.09
    assert np.mean([result.best_matches()["above_chance"].mean() for result in results]) < 0.03
    assert np.mean([result.series for result in results]) < 0.2


def test_it_has_about_the_power_of_199_permutations():
    found = []
    for seed in range(120):
        mats = list(np.random.default_rng(seed).normal(size=(4, 60, 6)))
        mats[1] += 0.27 * mats[0]
        found.append([similarity(mats, permutations=k).above_chance[0, 1] for k in (0, 199)])
    default, permuted = np.mean(found, axis=0)
    assert 0.3 < permuted < 0.8 and abs(default - permuted) < 0.08


def test_a_relation_that_only_the_measure_sees_is_found():
    x = np.random.default_rng(0).uniform(-1, 1, 300)
    assert flagged(similarity([x, x**2], measure="distance_correlation"))
    assert not flagged(similarity([np.r_[x, -x], np.r_[x, -x] ** 2]))


@pytest.mark.parametrize(
    "name", [n for n, row in MEASURES.items() if row.has_chance and n != "rtd"]
)
@pytest.mark.parametrize("labels", [None, "groups", "clusters"])
def test_clear_pairs_are_not_shuffled(monkeypatch, name, labels):
    counts, shuffled = [], Prepared.shuffled_scores
    monkeypatch.setattr(
        Prepared, "shuffled_scores", lambda *a: counts.append(len(a[2])) or shuffled(*a)
    )
    options = {labels: np.arange(300) // 3} if labels else {}
    assert similarity(definitions.workload(3, 300, 12), measure=name, **options).above_chance.all()
    layers = 1 + (name == "feature_corrected_cka")  # it passes its shuffles on
    assert sum(counts) <= 10 * layers + 8 * MEASURES[name].may_miss  # for the chance level


def test_a_clear_series_does_not_shift_the_measure():
    rng, calls = np.random.default_rng(0), []
    x = autoregressive(rng, 0.7)
    own = lambda x, y: calls.append(1) or np.square(x.T @ y).sum()  # noqa: E731
    result = similarity([x], [x + autoregressive(rng, 0.7)], measure=own)
    assert result.series and result.above_chance.all() and len(calls) < 15


def test_too_few_permutations_cannot_reach_the_level():
    mats = definitions.workload(2, 50, 5)
    result = similarity(mats, permutations=9)
    assert (result.p_value[0, 1], result.calibrated[0, 1], flagged(result)) == (0.1, 0, False)
    assert "it takes 19" in str(result)
    enough = similarity(mats, permutations=19)
    assert flagged(enough) and enough.calibrated[0, 1] > 0


@given(seed=st.integers(0, 2**32 - 1))
def test_cantelli_s_bound_holds_over_all_orders(seed):
    x, y = np.random.default_rng(seed).standard_cauchy(size=(2, 5, 3))
    scores = np.array(
        [definitions.linear_cka([x, y[list(o)]])[0, 1] for o in permutations(range(5))]
    )
    assert np.mean(scores**2) == pytest.approx(2 / (5 * 2))
    assert (np.mean(scores >= scores[:, None], axis=1) <= bounds.cantelli(scores, 5) + 1e-9).all()


def test_guesses_are_fair_coins_whatever_the_rows():
    rng, tallies = np.random.default_rng(0), []
    for _ in range(300):
        mats = read_matrices(list(rng.standard_cauchy(size=(2, 60, 3)) + 5))
        rows = Dependence(60).swappable_rows(rng, 30)
        tallies.append(bounds._guesses(mats, np.array([[0, 1]]), rows, 9)[:, 0])
    right, wrong = np.transpose(tallies)
    assert (right + wrong == 29).all()
    assert abs(right.mean() - 14.5) < 0.5 and abs(right.var() - 7.25) < 2
    tail = stats.binom.sf(right - 1, 29, 0.5)
    assert (bounds._binomial_tail(right, wrong) >= tail).all()


def test_holm_s_method_worked_by_hand():
    found = bounds.holm(np.array([0.04, 0.01, np.nan, 0.012, 0.02]), 0.05)
    assert found.tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("name", ["linear_cka", "svcca"])
def test_stored_moments_find_related_matrices_and_allow_for_a_series(name):
    rng = np.random.default_rng(0)
    related = similarity(accumulated(definitions.workload(3, 400, 8), 90), measure=name)
    assert related.above_chance.all() and not related.series
    for phi, noise, integrals in (0.9, 0, 0), (1, 0, 0), (1, 5, 0), (1, 0, 1):

        def draw():
            x = autoregressive(rng, phi) + noise * rng.normal(size=(500, 10))  # noqa: B023
            return x.cumsum(axis=0) if integrals else x  # noqa: B023

        seen = [pickle.loads(pickle.dumps(accumulated([draw(), draw()], 170))) for _ in range(25)]
        results = [similarity(each, measure=name) for each in seen]
        assert all(result.series for result in results) and sum(map(flagged, results)) <= 3
        assert flagged(similarity(seen[0], measure=name, series=False))
        assert integrals or flagged(similarity(accumulated([x := draw(), x + draw()], 170)))


@pytest.mark.parametrize("options", [{"clusters": np.arange(50) // 2}, {"standardize": True}])
def test_moments_refuse_what_needs_rows(options):
    with pytest.raises(repcheck.InputTypeError, match="needs all rows"):
        similarity(accumulated(definitions.workload(2, 50, 3), 50), **options)


def test_guesses_match_their_definition_across_strips():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(600, 1))
    mats = [shared + 3 * rng.normal(size=(600, width)) for width in (3, 8, 5)]
    rows, pairs = rng.permutation(600).reshape(2, -1), np.array([[0, 2], [1, 2], [0, 1]])
    apart = [x[rows[0]] - x[rows[1]] for x in mats]
    units = [d / np.linalg.norm(d, axis=1, keepdims=True) for d in apart]
    signs = np.array(
        [
            [x[k] @ (x[:k].T @ y[:k]) @ y[k] for k in range(300)]
            for x, y in ([units[i], units[j]] for i, j in pairs)
        ]
    )
    found = bounds._guesses(read_matrices(mats), pairs, rows, 9)
    assert found.tolist() == np.sum([signs > 0, signs < 0], axis=2).tolist()
