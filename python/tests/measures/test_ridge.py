"""Which rows `ridge_predictivity` holds out, and which penalties it tries."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale

import definitions
import repcheck
from repcheck import ridge_predictivity

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 30))
Y = X @ RNG.normal(size=(30, 7)) + 5 * RNG.normal(size=(120, 7))


def score(x, y, **options):
    return repcheck.similarity(x, y, measure="ridge_predictivity", **options).values[0, 0]


def test_independent_rows_can_be_scored_as_by_scikit_learn():
    penalties, medians = 10.0 ** np.arange(-3, 6), []
    for test in np.arange(120) % 5 == np.c_[:5]:
        guess = RidgeCV(penalties).fit(X[~test], Y[~test]).predict(X[test])
        medians.append(np.median(np.corrcoef(guess.T, Y[test].T).diagonal(7)))
    expected = pytest.approx(np.mean(medians), rel=1e-9)
    assert ridge_predictivity([X, Y], penalties, series=False)[0, 1] == expected
    assert score(X, Y, penalties=penalties, series=False) == expected


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_rows_that_are_sorted_by_class_score_as_shuffled_ones(load):
    rows = scale(load().data)
    x, y, order = rows[:, ::2], rows[:, 1::2], np.random.default_rng(0).permutation(len(rows))
    expected = pytest.approx(score(x[order], y[order]), abs=0.05)
    assert ridge_predictivity([x, y])[0, 1] == score(x, y) == expected
    assert ridge_predictivity([x, y], series=True)[0, 1] == score(x, y, series=True) < 0.5


@pytest.mark.parametrize("memory", [0.9, 1])
def test_unrelated_series_score_nothing(memory):
    pairs = lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=(6, 2, 400, 40)), 2)
    assert abs(np.mean([ridge_predictivity([x], other=[y]) for x, y in pairs])) < 0.08
    assert ridge_predictivity(list(pairs[0]), series=False)[0, 1] > 0.5


@pytest.mark.parametrize("kind", ["clusters", "groups"])
def test_like_rows_are_held_out_together(kind):
    rng = np.random.default_rng(2)
    labels = rng.permutation(np.repeat(np.arange(40), rng.integers(3, 6, size=40)))
    x, y = rng.normal(size=(2, 40, 50))[:, labels] + 0.1 * rng.normal(size=(2, len(labels), 50))
    assert score(x, y) > 0.8
    assert abs(score(x, y, **{kind: labels})) < 0.15


def test_few_groups_make_fewer_folds_and_one_huge_one_is_refused():
    groups = np.arange(120) % 3
    expected = definitions.ridge_predictivity([X, Y], folds=3, series=False)[0, 1]
    assert score(X, Y, groups=groups) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(repcheck.InputError, match="only 2 row.* outside the largest"):
        score(X, Y, groups=np.arange(120) < 2)


def test_one_huge_column_does_not_hide_the_rest():
    with_huge = np.c_[X, 1e5 * np.random.default_rng(3).normal(size=120)]
    alone, beside = ridge_predictivity([X, with_huge], other=[Y])[:, 0]
    assert alone > 0.5 and beside == pytest.approx(alone, abs=0.04)
