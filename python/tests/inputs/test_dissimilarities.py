"""Dissimilarities at the door."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import repcheck
from repcheck import Dissimilarity, InputError, InputTypeError
from repcheck._inputs.checks import read_matrices

X = np.random.default_rng(0).normal(size=(6, 3))
CONDENSED, NAMES = pdist(X), tuple("abcdef")
SQUARE = squareform(CONDENSED)


def changed(row, column, value):
    square = SQUARE.copy()
    square[row, column] = value
    return square


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (CONDENSED, None),
        (CONDENSED[None], None),
        (list(CONDENSED), None),
        (np.asfortranarray(SQUARE), None),
        (changed(2, 2, 1e-8), None),
        (SQUARE + np.diag([np.nan] * 6), None),
        (pd.DataFrame(SQUARE), tuple("012345")),
        (pd.DataFrame(SQUARE, NAMES, NAMES), NAMES),
        (pd.DataFrame(SQUARE, columns=NAMES), NAMES),
        (Dissimilarity(SQUARE, NAMES), NAMES),
    ],
)
def test_every_container_gives_the_same(values, labels):
    found = pickle.loads(pickle.dumps(Dissimilarity(values)))
    np.testing.assert_array_equal(found.condensed, CONDENSED)
    np.testing.assert_array_equal(np.asarray(found), SQUARE)
    assert (len(found), found.labels) == (6, labels)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([CONDENSED[:-1]], "14 values.*5 samples have 10 pairs, and 6 have 15"),
        ([X], "is 6 x 3"),
        ([changed(1, 4, np.nan)], "samples 1 and 4 is missing"),
        ([[1, np.inf, 2]], "samples 0 and 2 is infinite"),
        ([np.triu(SQUARE)], "not symmetric.*only one triangle"),
        ([np.corrcoef(X)], "diagonal of values is not zero.*1 minus"),
        ([pd.DataFrame(SQUARE, NAMES, NAMES[::-1])], "different orders"),
        ([SQUARE, NAMES[:5]], "5 labels for dissimilarities of 6"),
        ([SQUARE, "abcdef"], "labels must list"),
        ([[]], "two or more samples"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Dissimilarity(*arguments)


@pytest.mark.parametrize("diagonal", [0, np.nan])
def test_a_square_that_was_read_with_its_labels_as_a_column(diagonal):
    sites = [18, 15, 24, 27, 23, 19]
    saved = pd.DataFrame(SQUARE + np.diag([diagonal] * 6), sites, sites).to_csv(index_label="site")
    read = pd.read_csv(io.StringIO(saved))
    assert Dissimilarity(read).labels == tuple(map(str, sites))
    np.testing.assert_allclose(read_matrices([read])[0].values, SQUARE)
    assert not read_matrices([np.c_[np.zeros(6), SQUARE]]).squares


def test_rows_and_columns_move_together():
    mats, rows = read_matrices([Dissimilarity(-CONDENSED), SQUARE, X]), np.array([4, 0, 0, 3])
    assert [matrix.holds_dissimilarities for matrix in mats] == [True, True, False]
    np.testing.assert_array_equal(mats.take(rows)[0].values, -squareform(pdist(X[rows])))


def test_labels_are_checked_like_row_labels():
    with pytest.raises(InputError, match="another order"):
        read_matrices([Dissimilarity(SQUARE, NAMES), pd.DataFrame(X, NAMES[::-1])])


@pytest.mark.parametrize(
    "call",
    [
        lambda d: repcheck.svcca([d, X]),
        lambda d: repcheck.SVCCA().fit(d, X),
        lambda d: repcheck.Accumulator().update([d, X]),
        lambda d: repcheck.consistency([d, d]),
        lambda d: repcheck.match_features(d, X),
        lambda d: repcheck.ICA(2).fit(d),
    ],
)
def test_what_needs_features_says_so(call):
    with pytest.raises(InputTypeError, match="needs a matrix of features.*holds dissimilarities"):
        call(Dissimilarity(SQUARE))
