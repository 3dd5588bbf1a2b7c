"""match_features."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import alignment_oracle as oracle
from dependent_rows import autoregressive
from repcheck import InputError, TooLargeError, match_features
from repcheck._maps import matching

seeds = st.integers(0, 10_000)


def codes(seed, widths, rows=300, filled=0.2):
    """Noisy copies of some of the same features, the first of them dead."""
    rng = np.random.default_rng(seed)
    pool = rng.exponential(size=(rows, sum(widths))) * (rng.random((rows, sum(widths))) < filled)
    sides = [pool[:, rng.permutation(sum(widths))[:width]] for width in widths]
    return [s * rng.uniform(0.5, 2, s.shape) * (np.arange(s.shape[1]) > 0) for s in sides]


def assert_as_by_the_book(result, a, b, one_to_one):
    for field, expected in oracle.matched_features(a, b, one_to_one).items():
        assert_allclose(getattr(result, field), expected, atol=1e-9, err_msg=field)


@given(seed=seeds, widths=st.tuples(*[st.integers(2, 12)] * 2), one_to_one=st.booleans())
def test_agrees_with_numpy_and_scipy(seed, widths, one_to_one):
    a, b = codes(seed, widths)
    assert_as_by_the_book(match_features(a, -b, one_to_one), a, -b, one_to_one)


@pytest.mark.parametrize("one_to_one", [True, False])
@pytest.mark.parametrize("container", [np.array, sparse.csc_matrix])
@pytest.mark.parametrize("filled", [0.03, 0.3])
def test_wide_codes_agree_on_every_path(monkeypatch, filled, container, one_to_one):
    monkeypatch.setattr(matching, "_STRIP_CELLS", 50_000)
    a, b = codes(0, (420, 350), 1500, filled)
    a[:, 1], b[:, 1] = 0.1, 1e6 + b[:, 1]
    result = match_features(container(a), container(b), one_to_one)
    assert_as_by_the_book(result, a, b, one_to_one)
    assert (result.n_live, result.n_features) == ((418, 349), (420, 350))


def test_rare_features_match_by_chance_and_the_shuffle_shows_it():
    a, b = (np.eye(40)[np.random.default_rng(seed).permutation(40)] for seed in (0, 1))
    result = match_features(a, b, threshold=1)
    assert result.share == result.shuffled_share == 1


def test_the_table_text_and_plot():
    a, b = np.random.default_rng(0).normal(size=(2, 200, 3))
    named = pd.DataFrame(a, columns=["$x^$", "y", "z"]).assign(dead=2.0)
    result = pickle.loads(pickle.dumps(match_features(named, np.c_[-a[:, 2], a[:, 0]])))
    table = result.to_frame()
    assert list(table) == ["feature", "partner", "correlation"]
    assert table["feature"].tolist() == ["$x^$", "y", "z"]
    assert table["partner"].tolist() == [1, pd.NA, 0]
    assert_allclose(table["correlation"], [1, np.nan, -1])
    assert "66.7%" in repr(result) and "3 of 4 in a" in repr(result)
    real, shuffled = (patch.get_xy() for patch in result.plot().patches)
    assert_array_equal(np.unique(real[real[:, 1] == 2, 0]), [0.975, 1])
    assert shuffled[shuffled[:, 1] > 0, 0].max() < 0.3
    plt.close("all")


def test_refusals(monkeypatch):
    a, b = codes(0, (3, 4))
    for arguments, options, message in [
        ((a, b[1:]), {}, "row counts differ"),
        ((a, 0 * b), {}, "Nothing varies in b"),
        ((a * np.nan, b), {}, "In a.*missing"),
        ((a, b), {"threshold": 70}, "at most 1"),
        ((a, b, 0.7), {}, "one_to_one must be True or False"),
    ]:
        with pytest.raises(InputError, match=message):
            match_features(*arguments, **options)
    wide = sparse.eye_array(300_000, format="csr")
    with pytest.raises(TooLargeError, match="Turn one_to_one off"):
        match_features(wide, wide)


@pytest.mark.parametrize("phi", [0.98, 1])
def test_unrelated_slow_recordings_match_no_more_than_their_chance(phi):
    rng = np.random.default_rng(0)
    a, b = (autoregressive(rng, phi, 300, 200) for _ in "ab")
    found = match_features(a, b)
    assert found.share > 0.3 and found.shuffled_share == pytest.approx(found.share, abs=0.15)
    assert "as a series" in str(found)
    assert match_features(a, b, series=False).shuffled_share == 0


def test_rows_that_are_sorted_by_class_are_still_shuffled():
    rng, classes = np.random.default_rng(0), np.eye(4).repeat(100, axis=0)
    found = match_features(*(classes + 0.2 * rng.normal(size=classes.shape) for _ in "ab"))
    assert (found.share, found.shuffled_share) == (1, 0)


@pytest.mark.parametrize("sizes", [[50] * 12, np.arange(1, 13) ** 2])
def test_unrelated_codes_of_the_same_documents_match_no_more_than_their_chance(sizes):
    rng = np.random.default_rng(0)
    documents = np.repeat(np.arange(12), sizes)
    a, b = (rng.normal(size=(12, 200))[documents] for _ in "ab")
    a, b = (x + 0.2 * rng.normal(size=x.shape) for x in (a, b))
    found = match_features(a, b, clusters=documents)
    assert found.share > 0.3 and found.shuffled_share == pytest.approx(found.share, abs=0.15)
    assert "12 clusters shuffled" in str(found)
    assert match_features(a, b, series=False).shuffled_share == 0


def test_wide_sparse_codes_of_unequal_documents_lend_chance_none_of_their_agreement():
    rng, documents = np.random.default_rng(0), np.repeat(np.arange(12), np.arange(1, 13) ** 2 * 4)
    values = rng.random((2, len(documents), 2048))
    a, b = map(sparse.csr_array, values * (rng.random(values.shape) < 0.004))
    found = match_features(a, a, clusters=documents)
    assert found.share == 1
    assert found.shuffled_share == pytest.approx(match_features(a, b).share, abs=0.03)
