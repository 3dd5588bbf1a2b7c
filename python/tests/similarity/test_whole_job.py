"""Folds, shuffles and chance levels that are planned with the scores give the plain answers."""

from functools import partial
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import definitions
import repcheck
from inference_oracle import jackknife
from measure_paths import fast
from repcheck._inputs.checks import read_matrices
from repcheck._measures.linear_kernel import sample_side_is_cheaper
from repcheck._measures.protocol import Job, all_pairs
from repcheck._similarity.nulls import shuffled_chance


def on_side(by_samples):
    return mock.patch("repcheck._measures.cka.sample_side_is_cheaper", lambda *_: by_samples)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    rows=st.sampled_from([40, 47, 300, 530]),
    width=st.sampled_from([3, 30]),
    name=st.sampled_from(["cka", "hsic"]),
    estimator=st.sampled_from(["gretton", "song", "lange"]),
    by_samples=st.booleans(),
    pairs=st.sampled_from([[[0, 2], [1, 2]], [[0, 0], [0, 1], [1, 2]]]),
)
def test_one_pass_gives_the_scores_without_each_fold(
    rows, width, name, estimator, by_samples, pairs
):
    mats, pairs = definitions.workload(3, rows, width, rows), np.array(pairs)
    folds = np.random.default_rng(rows).permutation(rows) % 20

    def expected(kept):
        return getattr(definitions, name)([x[kept] for x in mats], "linear", estimator)[*pairs.T]

    with on_side(by_samples):
        prepared = fast(name, [x + 1e3 for x in mats], "linear", estimator)
    scores = prepared.left_out_scores(pairs, folds)
    np.testing.assert_allclose(scores[::6], [expected(folds != f) for f in range(0, 20, 6)], 1e-8)
    np.testing.assert_allclose(prepared.scores(pairs), expected(slice(None)), 1e-8)


@pytest.mark.parametrize("by_samples", [True, False])
@pytest.mark.parametrize("outlier", [1, 1e3, 1e9])
def test_an_outlier_costs_the_interval_no_digits(by_samples, outlier):
    mats = definitions.workload(2, 100, 6)
    mats[0][7] *= outlier
    with on_side(by_samples):
        result = repcheck.similarity(mats, interval=0.95, debiased=False)
    expected = jackknife(partial(definitions.linear_cka, debiased=False), mats, 0.95)
    np.testing.assert_allclose([result.lower, result.upper], np.clip(expected, -1, 1), 0, 1e-9)


def test_many_shuffles_move_the_job_to_the_pairs_of_rows():
    mats = read_matrices([np.ones((3000, 400))] * 2)
    assert not sample_side_is_cheaper(mats, Job())
    assert sample_side_is_cheaper(mats, Job(shuffles=99))
    assert not sample_side_is_cheaper(read_matrices([np.ones((3000, 8))] * 2), Job(shuffles=99))


@pytest.mark.parametrize("room", [0, 2, 3, 5])
@pytest.mark.parametrize("compiled_from", [0, np.inf])
@pytest.mark.parametrize("pairs", [all_pairs(4), np.array([[0, 2], [0, 3], [1, 2], [1, 3]])])
def test_shuffles_are_the_same_however_many_matrices_fit(monkeypatch, room, compiled_from, pairs):
    monkeypatch.setattr("repcheck._tiles.shuffles._KEPT_BYTES", room * 8 * 270**2)
    monkeypatch.setattr("repcheck._tiles.shuffles._COMPILED_VALUES", compiled_from)
    mats, orders = (
        definitions.workload(4, 270, 5),
        np.random.default_rng(0).random((2, 270)).argsort(),
    )
    with on_side(True):
        scores = fast("linear_cka", mats, False).shuffled_scores(pairs, orders)
    for row, order in zip(scores, orders, strict=True):
        expected = definitions.linear_cka(mats + [x[order] for x in mats], False)
        np.testing.assert_allclose(row, expected[pairs[:, 0], 4 + pairs[:, 1]], 1e-10)


@pytest.mark.parametrize(
    ("spreads", "size", "with_own", "drawn"),
    [
        ([1e-4, 1e-4], 10**6, False, [2]),
        ([1e-4, 1e-4], 10**6, True, [1, 1, 1]),
        ([1e-4, 0.3], 10**6, True, [2, 10, 10]),
        ([1e-4, 1e-4], 500, True, [10, 10, 10]),
    ],
)
def test_only_a_steady_null_is_shuffled_less(spreads, size, with_own, drawn):
    pairs, counts = all_pairs(2) if with_own else np.array([[0, 1]]), np.zeros((2, 2), int)

    rng = np.random.default_rng(0)

    def shuffle(some, count):
        counts[*some.T] += count
        return 0.2 + rng.normal(size=(count, len(some))) * np.take(spreads, some).max(axis=1)

    chance = shuffled_chance(shuffle, pairs, np.full(2, size))
    assert counts[*pairs.T].tolist() == drawn and chance[0] == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("name", ["procrustes", "pwcca", "matched_correlation"])
def test_the_chance_level_of_large_matrices_is_within_0_005(name):
    (x, y), rng = definitions.workload(2, 2000, 64), np.random.default_rng(0)
    nulls = [getattr(definitions, name)([x, rng.permutation(y)])[0, 1] for _ in range(20)]
    chance = repcheck.similarity([x, y], measure=name).chance[0, 1]
    assert chance == pytest.approx(np.mean(nulls), abs=0.005)


def test_wide_matrices_of_low_rank_get_all_ten_shuffles():
    name = "distance_correlation"
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 100, 2)) @ rng.normal(size=(2, 768))
    for seed in range(7, 9):
        orders = map(np.random.default_rng(seed).spawn(3)[1].permutation, [100] * 10)
        nulls = [getattr(definitions, name)([x, y[order]])[0, 1] for order in orders]
        chance = repcheck.similarity([x, y], measure=name, random_state=seed).chance[0, 1]
        assert chance == pytest.approx(np.mean(nulls))


@pytest.mark.parametrize("by_samples", [True, False])
def test_the_interval_of_many_matrices(by_samples):
    mats = definitions.workload(12, 60, 3)
    with on_side(by_samples):
        result = repcheck.similarity(mats, interval=0.95)
    expected = jackknife(definitions.linear_cka, mats, 0.95)
    np.testing.assert_allclose([result.lower, result.upper], np.clip(expected, -1, 1), 0, 1e-9)
