"""Dissimilarities at the door."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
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
        (np.triu(SQUARE), None),
        (sparse.csr_array(np.tril(SQUARE)), None),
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
        ([changed(1, 4, 9)], "not symmetric: row 1, column 4"),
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


@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize("diagonal", [0, -1])
@pytest.mark.parametrize("side", [np.asarray, np.transpose])
def test_a_bare_triangle_is_its_square(side, diagonal, blank):
    triangle = side(np.where(np.tri(6, k=diagonal), SQUARE, blank))
    np.testing.assert_array_equal(read_matrices([triangle])[0].values, SQUARE)
    rows = [4, 0, 5, 3, 1, 2]
    saved = pd.DataFrame(triangle, NAMES, NAMES).to_csv(index_label="site")
    tables = pd.DataFrame({"site": np.take(NAMES, rows), "a": 1}), pd.read_csv(io.StringIO(saved))
    matched = repcheck.match_rows(tables, by="site")[1]
    np.testing.assert_allclose(matched.condensed, pdist(X[rows]))


@pytest.mark.parametrize(
    ("square", "cause"),
    [
        (np.corrcoef(X), "diagonal.*1 minus"),
        (np.tril(np.corrcoef(X)), "diagonal.*1 minus"),
        (X @ X.T, "diagonal"),
        (changed(1, 4, 9), "not symmetric"),
    ],
)
def test_a_square_that_may_be_either_stays_features_and_is_named(square, cause):
    with pytest.warns(repcheck.RepcheckWarning, match=f"Taken for features.*matrix 0.*{cause}"):
        found = repcheck.linear_cka([square, X])
    np.testing.assert_allclose(found, repcheck.linear_cka([np.c_[square, np.zeros(6)], X]))


@pytest.mark.parametrize(
    "code", [np.eye(6), np.tri(6), np.tri(6, k=-1), np.eye(6)[[*range(1, 6), 0]]]
)
def test_codes_of_categories_are_features(code):
    assert not read_matrices([code]).squares


def test_a_bare_square_with_a_missing_pair_is_not_cut_to_features():
    for call in repcheck.rsa, repcheck.match_rows:
        with pytest.raises(InputError, match="samples 1 and 4 is missing"):
            call([changed([1, 4], [4, 1], np.nan), X])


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
