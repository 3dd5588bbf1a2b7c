import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from repcheck import CertaintyMap, InputError

FRAME = pd.DataFrame(
    {
        "dose $x^$": np.r_[np.linspace(100, 200, 30), np.linspace(900, 1000, 30)],
        "noise": np.tile([0.5, 1.5], 30),
        "home": ["$a^$", None, "b"] * 20,
        "constant": 1.0,
    }
)


def classifier(rows):
    second = rows["dose $x^$"] / 2000
    return pd.DataFrame({"_first": 1 - second, "$b^$": second})


@pytest.fixture(scope="module")
def fitted():
    return CertaintyMap(classifier, n_samples=3000).fit(FRAME)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_curves_are_in_original_units_and_break_where_there_is_no_data(fitted):
    view = fitted.view(0)
    ax = view.plot()
    ax.figure.canvas.draw()
    assert ax.get_xlim() == pytest.approx((100, 1000))
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), view.mean[:, 1])
    (gap,) = [patch for patch in ax.patches if patch.get_hatch()]
    assert 200 < gap.get_x() < 300 and 800 < gap.get_x() + gap.get_width() < 900
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["_first", "$b^$"]
    assert "other features vary" in ax.get_title()


def test_a_heatmap_leaves_unsupported_bins_uncoloured(fitted):
    view = fitted.view(0, "home")
    ax = view.plot(output="_first")
    ax.figure.canvas.draw()
    shown = ax.collections[0].get_array()
    np.testing.assert_array_equal(shown.filled(np.nan).T, view.mean[..., 0])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$a^$", "b", "(missing)"]


def test_a_matrix_has_a_panel_for_each_feature_and_pair(fitted):
    figure = fitted.plot(0, "home", "constant")
    figure.canvas.draw()
    assert sum(bool(ax.get_xlabel()) for ax in figure.axes) == 6
    assert "dose $x^$" in {ax.get_xlabel() for ax in fitted.plot().axes}


def test_a_regression_and_its_effect_are_labelled_for_what_they_are():
    fitted = CertaintyMap(lambda rows: rows["noise"], n_samples=500).fit(FRAME)
    assert fitted.view("noise").plot().get_ylabel() == "Mean prediction"
    assert "Accumulated local effect" in fitted.effect("home").plot().get_title()
    assert fitted.plot(0, 1).axes[0].get_ylabel() == "Mean prediction"


def test_numeric_levels_stand_on_a_numeric_axis():
    doses = [0, 1, 2, 5, 10, 100]
    frame = pd.DataFrame({"dose": doses * 5, "home": ["a", "b"] * 15})
    fitted = CertaintyMap(lambda rows: 2 * rows["dose"], n_samples=500).fit(frame)
    for result in (fitted.view("dose"), fitted.effect("dose")):
        x, y = result.plot().lines[-1].get_data()
        assert x.tolist() == doses
        np.testing.assert_allclose(np.diff(y) / np.diff(x), 2)
    edges = fitted.view("dose", "home").plot().collections[0].get_coordinates()[0, :, 0]
    assert edges[1:-1].tolist() == [0.5, 1.5, 3.5, 7.5, 55]


@pytest.mark.parametrize("bins", ["regular", "quantile"])
def test_missing_numbers_stand_apart(bins):
    column = np.r_[np.linspace(0.5, 9.5, 200), [np.nan] * 20]
    fitted = CertaintyMap(lambda rows: np.nan_to_num(rows[:, 0], nan=-7), n_samples=2000)
    ax = fitted.fit(column).view(0, bins=bins).plot()
    curve, point = ax.lines[:2]
    assert len(curve.get_xdata()) == 50 and point.get_ydata() == pytest.approx([-7])
    assert point.get_xdata()[0] == ax.get_xticks()[-1] > curve.get_xdata()[-1]
    assert ax.get_xticklabels()[-1].get_text() == "(missing)"


def test_the_default_plot_shows_what_matters_and_not_what_varies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    frame["echo"] = frame["d"] + 0.01 * frame["a"]
    fitted = CertaintyMap(lambda rows: rows @ [1, 0.1, 2, 9, 0], n_samples=2000).fit(frame)
    assert [ax.get_xlabel() for ax in fitted.plot().axes[:3]] == ["d", "c", "a"]


def test_importance_plots_as_bars_and_keeps_pandas_plots(fitted):
    importance = fitted.importance()
    ax = importance.head(2).plot()
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == importance["importance"][:2].tolist()
    assert ax.get_yticklabels()[0].get_text() == "dose $x^$" and ax.yaxis_inverted()
    assert len(importance.plot.bar(y="importance").patches) == 4


def test_what_cannot_be_drawn(fitted):
    with pytest.raises(InputError, match="in pairs"):
        fitted.view(0, 1, 2).plot()
    with pytest.raises(InputError, match="no output"):
        fitted.view(0).plot(output="third")


def test_the_band_holds_95_percent_of_the_sampling_error(fitted):
    view = fitted.view("noise")
    band = view.plot(output="$b^$").collections[0].get_paths()[0].vertices
    ends = band[band[:, 0] == view.centers[0][0], 1]
    expected = stats.norm.interval(0.95, view.mean[0, 1], view.stderr[0, 1])
    np.testing.assert_allclose([ends.min(), ends.max()], expected, rtol=1e-4)


def test_a_very_skewed_feature_is_drawn_by_quantile():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"assets": rng.lognormal(0, 2, 2000), "age": rng.uniform(18, 90, 2000)})
    skewed = CertaintyMap(lambda rows: np.log(rows).sum(axis=1), n_samples=4000).fit(frame)
    names = ["assets (by quantile)", "age"]
    assert [ax.get_xlabel() for ax in skewed.plot(0, 1).axes[:2]] == names
    assert [skewed.effect(axis).plot().get_xlabel() for axis in (0, 1)] == names
    assert skewed.plot(0, 1, bins="regular").axes[0].get_xlabel() == "assets"
