import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from repcheck import InputError, RepcheckWarning, match_rows, similarity

keys = st.lists(st.integers(0, 9), min_size=7, unique=True)
X = np.array([[1.0, 2], [np.nan, 3], [4, 5], [6, np.inf], [7, 8]])


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@given(first=keys, second=keys, hole=st.integers(0, 9), kind=st.sampled_from([pd, pl]))
def test_it_is_an_inner_join_of_complete_rows(first, second, hole, kind):
    x = kind.DataFrame({"id": first, "a": [np.nan if key == hole else key / 2 for key in first]})
    y = kind.DataFrame({"b": [str(key) for key in second], "id": [float(key) for key in second]})
    matched = match_rows({"x": x, "y": y}, by="id")
    expected = [key for key in first if key in second and key != hole]
    assert list(matched["x"]["a"]) == [key / 2 for key in expected]
    assert list(matched["y"]["b"]) == list(map(str, expected))
    assert [(type(m), list(m.columns)) for m in matched.values()] == [(type(x), [c]) for c in "ab"]
    assert "id" in x.columns


def test_it_says_how_many_went_and_why():
    x, y = (
        pd.DataFrame(X, list("abcde")),
        pd.Series([1, 2, 3, 4, 5, 6], ["e", "z", "c", "b", "y", None]),
    )
    said = (
        'Kept 2 row.*dropped 2 of matrix "x" that not all have; 3 of matrix "y" that not all have; '
        '1 with a missing or infinite value in matrix "x"'
    )
    with pytest.warns(RepcheckWarning, match=said):
        matched = match_rows({"x": x, "y": y})
    assert matched["y"].to_dict() == {"c": 3, "e": 1} and list(matched["x"].index) == ["c", "e"]


@pytest.mark.parametrize(
    "container", [np.array, np.ma.masked_invalid, np.ndarray.tolist, sparse.coo_array, pd.DataFrame]
)
def test_rows_with_no_labels_go_by_position(container):
    with pytest.warns(RepcheckWarning, match="2 with a missing"):
        x, groups = match_rows([container(X), list("vwxyz")])
    np.testing.assert_array_equal(x.toarray() if sparse.issparse(x) else x, X[::2])
    assert groups == list("vxz")


def test_a_frame_s_own_numbers_match_those_left_by_dropping_rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)))
    with pytest.warns(RepcheckWarning, match="2 of matrix 0"):
        matched = match_rows([frame, frame.drop([3, 11])[::-1]])
    assert similarity(matched).values[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("mats", "by", "cause"),
    [
        ([pd.DataFrame({"id": [1, 2, 2], "a": 0})], "id", 'more than one row has the key "2"'),
        ([pd.DataFrame(X, list("abcda"))], None, 'more than one row has the key "a"'),
        ([pd.DataFrame({"id": [1]}), X], "id", "matrix 1 must have one column of that name"),
        ([pd.DataFrame(X), pd.DataFrame(X[1:])], None, "matrix 0 has no row labels"),
        (
            [X, pd.DataFrame(X, list("abcde")), pd.DataFrame(X, list("edcba"))],
            None,
            "no row labels",
        ),
        ([pd.DataFrame(X, list("abcde")), pd.DataFrame(X, list("vwxyz"))], None, "No row is left"),
        ([pd.DataFrame(X)], 0, "name of one column"),
    ],
)
def test_refusals(mats, by, cause):
    with pytest.raises(InputError, match=cause):
        match_rows(mats, by)
