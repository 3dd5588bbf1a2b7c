"""Cleaning, epochs, and the eigenvalues."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import repcheck
from dependent_rows import autoregressive
from ica_definition import mixture
from repcheck import ICA, InputError, RepcheckWarning

RNG = np.random.default_rng(0)
SOURCES = mixture()[0]
X = SOURCES @ RNG.normal(size=(3, 8)) + RNG.normal(5, 0.1, (2000, 8))
FRAME = pd.DataFrame(X, pd.date_range("2020", periods=2000, freq="s"), list("abcdefgh"))


@pytest.fixture(scope="module")
def model():
    return ICA(3, feature_scaling=True).fit(FRAME)


def test_cleaning_subtracts_one_component_and_nothing_else(model):
    source = model.transform(X)[:, [1]]
    expected = X - source @ np.linalg.lstsq(source, X - X.mean(axis=0))[0]
    for exclude in 1, [1, 1], "component_2", [False, True, False]:
        np.testing.assert_allclose(model.clean(X, exclude=exclude), expected, atol=1e-10)
    assert np.linalg.matrix_rank(expected - expected.mean(axis=0)) == 7
    for nothing in None, []:
        np.testing.assert_array_equal(model.clean(X, nothing), X)


def test_cleaning_keeps_the_container_its_labels_and_their_order(model):
    expected = pd.DataFrame(model.clean(X, 0), FRAME.index, FRAME.columns)[list("cdahbefg")]
    given = FRAME[expected.columns]
    pd.testing.assert_frame_equal(model.clean(given, 0), expected)
    pd.testing.assert_frame_equal(
        model.clean(given.astype("f4"), 0), expected.astype("f4"), atol=1e-5
    )
    pd.testing.assert_series_equal(model.clean(given.iloc[3], 0), expected.iloc[3])
    assert model.clean(given.iloc[3].to_dict(), 0) == pytest.approx(expected.iloc[3].to_dict())
    polars = model.clean(pl.DataFrame(given.to_dict("list")), 0)
    assert polars.columns == list(expected)
    np.testing.assert_allclose(polars.to_numpy(), expected)
    assert model.clean(X.astype("f4"), 0).dtype == "f4"
    whole = X.astype(int)
    np.testing.assert_array_equal(model.clean(whole, 0), model.clean(whole.astype(float), 0))


@given(axes=st.permutations([0, 1, 2]), from_the_end=st.booleans())
def test_epochs_go_in_and_come_out_in_their_shape(axes, from_the_end):
    def shaped(rows):
        return rows.reshape(20, 100, -1).transpose(axes)

    axis, flat = axes.index(2) - 3 * from_the_end, ICA(3).fit(X)
    model = ICA(3, channel_axis=axis).fit(shaped(X))
    np.testing.assert_array_equal(model.components_, flat.components_)
    sources, expected = model.transform(shaped(X)), flat.transform(X)
    np.testing.assert_allclose(sources, shaped(expected), atol=1e-12)
    np.testing.assert_allclose(
        model.inverse_transform(sources), shaped(flat.inverse_transform(expected))
    )
    np.testing.assert_allclose(
        flat.clean(shaped(X), 1, channel_axis=axis), shaped(flat.clean(X, 1))
    )
    np.testing.assert_allclose(model.transform(pd.DataFrame(X)), expected)
    drawn = model.plot(shaped(X), components=0).axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(np.sort(drawn), np.sort(expected[:, 0]))
    plt.close("all")


def test_channels_may_be_the_rows_of_a_matrix_and_survive_saving(tmp_path):
    ICA(3).fit(X.T, channel_axis=0).save(tmp_path / "model.json")
    opened = repcheck.load(tmp_path / "model.json")
    np.testing.assert_allclose(opened.transform(X.T), ICA(3).fit_transform(X).T, atol=1e-12)
    np.testing.assert_array_equal(
        ICA(3, channel_axis=-2).fit(X.T.tolist()).components_, opened.components_
    )


@pytest.mark.parametrize("axes", [(0, 2, 1), (2, 1, 0)])
def test_time_is_found_on_either_axis_and_a_glitch_is_named_by_its_place(axes):
    epochs = autoregressive(np.random.default_rng(0), 0.99, 6000, 3).reshape(12, 500, 3)
    epochs[4, 70, 1] += 1e4
    place = {(0, 2, 1): r"\[4, :, 70\]", (2, 1, 0): r"\[:, 70, 4\]"}[axes]
    with pytest.warns(RepcheckWarning, match=f"leaves out {place}.*like their neighbours"):
        ICA(3, channel_axis=axes.index(2)).fit(epochs.transpose(axes))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ICA().fit(X.reshape(20, 100, 8)), "say which axis has the channels"),
        (lambda: ICA(channel_axis=3).fit(X), "from 0 to 2"),
        (lambda: ICA(channel_axis=1).fit([X[:9], X[:8]]), "differ in shape"),
        (lambda: ICA(3).fit(X).clean(X.reshape(20, 100, 8), channel_axis=1), "has 100 features"),
        (lambda: ICA("all").fit(X), 'n_components cannot be "all"'),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.parametrize("shape", [(2000, 8), (90, 60), (60, 90)])
@pytest.mark.parametrize("count", ["auto", 3, None])
def test_all_eigenvalues_and_what_each_component_explains(shape, count):
    x = SOURCES[: shape[0]] @ RNG.normal(size=(3, shape[1])) + RNG.normal(0, 0.1, shape)
    model = ICA(count, maximum_iterations=5).fit(x)
    expected = np.linalg.eigvalsh(np.cov(x.T))[::-1][: len(x) - 1]
    np.testing.assert_allclose(model.eigenvalues_, expected, 1e-6)
    lost = x.var(axis=0).sum() - model.clean(x, 1).var(axis=0).sum()
    assert model.explained_variance_ratio_[1] == pytest.approx(lost / x.var(axis=0).sum())
    np.testing.assert_array_equal(
        model.plot(kind="scree").axes[0].lines[0].get_ydata(), model.eigenvalues_
    )
    plt.close("all")
