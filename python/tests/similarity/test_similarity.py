import pickle
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import definitions
import repcheck
from inference_oracle import jackknife
from repcheck import similarity
from repcheck._measures.table import MEASURES
from repcheck._similarity.layout import map_coordinates
from repcheck._similarity.nulls import calibrated, mean_null, p_values

RNG = np.random.default_rng(0)


def significance(values, nulls):
    plain, adjusted = p_values(values, nulls, slack := 1e-12 * np.abs(values))
    return {
        "p_value": plain,
        "p_adjusted": adjusted,
        "calibrated": calibrated(values, nulls, slack, plain),
    }


A, B = RNG.normal(size=(2, 80, 5))
TESTED = [name for name, row in MEASURES.items() if row.has_chance]
# Their nulls come by the same plain shuffles as those of other measures, and take far longer.
SLOW = "rtd", "ridge_predictivity", "soft_matching", "soft_matching_distance"
LAYERS = {"a": A, "noisy a": A + RNG.normal(size=A.shape), "b": B}


@pytest.mark.parametrize("name", MEASURES)
def test_a_rectangle_is_part_of_the_square(name):
    layers = {key: x[:40] + x[:40, :1] for key, x in LAYERS.items()}  # with correlated columns
    first, *others = layers
    square = similarity(layers, measure=name.upper())
    rectangle = similarity([layers[first]], {key: layers[key] for key in others}, measure=name)
    expected = getattr(definitions, name)(list(layers.values()))
    np.testing.assert_allclose(square.values, expected, 1e-9, 1e-9)
    np.testing.assert_allclose(rectangle.values, expected[:1, 1:], 1e-9, 1e-9)
    np.testing.assert_allclose(rectangle.chance, square.chance[:1, 1:], 1e-9, 1e-12)
    assert (rectangle.row_labels, rectangle.column_labels) == (["0"], ["noisy a", "b"])
    assert square.p_value is None and square.lower is None


@pytest.mark.parametrize("name", TESTED)
def test_chance_is_what_shuffled_rows_score(name):
    rng, x, y = np.random.default_rng(1), A[:24] + A[:24, :1] + 1, B[:24, :3] + B[:24, :1] + 1
    count = 50 if name in SLOW else 600
    nulls = [getattr(definitions, name)([x, rng.permutation(y)])[0, 1] for _ in range(count)]
    tested = similarity([x], [y], measure=name, permutations=count).chance[0, 0]
    untested = [
        similarity([x], [y], measure=name, random_state=s).chance for s in range(count // 10)
    ]
    for mean in tested, np.mean(untested):
        assert abs(mean - np.mean(nulls)) < 3.5 * np.std(nulls) * np.sqrt(2 / count)
    assert np.std(untested) < (0.32 + 2.5 / np.sqrt(count)) * np.std(nulls)  # of ten shuffles


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
@pytest.mark.parametrize(
    ("name", "options"), [("linear_cka", {}), ("linear_cka", {"debiased": False}), ("hsic", {})]
)
def test_intervals_are_the_jackknife_s(name, options, level):
    mats = list(LAYERS.values())
    result = similarity(mats, measure=name, interval=level, random_state=3, **options)
    expected = jackknife(partial(getattr(definitions, name), **options), mats, level, seed=3)
    np.testing.assert_allclose([result.lower, result.upper], expected, 1e-8, 1e-10)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_numpy_generator_seeds_every_question_and_moves_on(make):
    x = np.random.default_rng(0).laplace(size=(500, 2))
    calls = [
        lambda state: similarity(LAYERS, measure="procrustes", random_state=state).chance,
        lambda state: repcheck.ICA(random_state=state).fit(x).components_,
        lambda state: (
            repcheck.CertaintyMap(np.sinc, random_state=state).fit(x[:, 0] / 9).view(0).mean
        ),
    ]
    for call in calls:
        first = call(state := make(1))
        np.testing.assert_array_equal(call(make(1)), first)
        assert not np.array_equal(call(state), first, equal_nan=True)


def test_wide_independent_matrices_are_at_chance():
    x, y = np.random.default_rng(2).normal(size=(2, 100, 500))
    with pytest.warns(repcheck.RepcheckWarning, match="too few rows") as caught:
        result = similarity([x, y], measure="svcca", permutations=99)
        saturated = similarity([x, y], measure="cca", permutations=19)
    assert len(caught) == 2
    assert result.values[0, 1] == pytest.approx(result.chance[0, 1], abs=0.002)
    assert not result.above_chance[0, 1]
    assert saturated.p_value[0, 1] == saturated.p_adjusted[0, 1] == 1
    assert np.isnan(saturated.calibrated).all()


def test_significance_worked_by_hand():
    nulls = np.column_stack([np.arange(39) / 100, np.arange(39)[::-1] / 1000])
    tested = significance(np.array([0.685, 0.036]), nulls)
    np.testing.assert_allclose(tested["p_value"], [1 / 40, 4 / 40])
    np.testing.assert_allclose(tested["calibrated"], [(0.685 - 0.37) / 0.63, 0])
    # 0.036 stands 1.44 sd above its null, which the first pair's 0.38 (1.33) does not reach.
    np.testing.assert_allclose(tested["p_adjusted"], [1 / 40, 4 / 40])


def test_a_weaker_pair_does_not_face_the_shuffles_of_a_stronger_one():
    nulls = np.column_stack([[*[0] * 38, 0.6], np.arange(39) / 100])
    # The first pair's one high shuffle stands 3.3 sd out, and the second's real score only 2.4.
    np.testing.assert_allclose(significance(np.array([0.9, 0.49]), nulls)["p_adjusted"], 1 / 40)


def test_a_shuffle_with_no_score_counts_against_the_real_one():
    nulls = np.append(np.arange(38) / 100, np.nan)[:, None]
    tested = significance(np.array([0.9]), nulls)
    assert tested["p_value"] == tested["p_adjusted"] == 2 / 40
    assert mean_null(nulls) == pytest.approx(0.185)


@given(seed=st.integers(0, 2**32 - 1), units=st.floats(1e-6, 1e6))
def test_adjusting_only_raises_p_and_ignores_each_pair_s_units(seed, units):
    values, *nulls = np.random.default_rng(seed).normal(size=(40, 5))
    scale = np.array([units, 1, 1, 1, 1])
    tested = significance(values, np.array(nulls))
    rescaled = significance(values * scale, np.array(nulls) * scale)
    assert (tested["p_adjusted"] >= tested["p_value"]).all()
    np.testing.assert_array_equal(tested["p_adjusted"], rescaled["p_adjusted"])


@pytest.mark.parametrize("name", [name for name in TESTED if name not in SLOW[:2]])
def test_independent_data_is_significant_one_time_in_twenty(name):
    rng = np.random.default_rng(3)
    sets = rng.normal(size=(14, 2, 6, 30, 4)) + 2 * rng.normal(size=(14, 2, 6, 30, 1))
    found = [
        similarity(*map(list, both), measure=name, permutations=19, random_state=trial).p_value
        for trial, both in enumerate(sets)
    ]
    assert 0.02 < np.mean(np.array(found) <= 0.05) < 0.08


def test_a_family_of_independent_layers_errs_one_time_in_twenty():
    rng = np.random.default_rng(4)
    results = (
        similarity(*map(list, rng.normal(size=(2, 12, 30, 3))), permutations=39, random_state=trial)
        for trial in range(200)
    )
    assert 0.015 <= np.mean([result.above_chance.any() for result in results]) <= 0.09


def test_agreement_that_groups_explain_counts_as_chance():
    classes = np.repeat(["cat", "dog"], 40)
    mats = [m + 5 * (classes == "cat")[:, None] for m in (A, B)]
    assert similarity(mats, permutations=99).p_value[0, 1] < 0.05
    within = similarity(mats, permutations=99, groups=classes)
    assert within.p_value[0, 1] > 0.05
    assert similarity(mats, groups=classes).chance[0, 1] == pytest.approx(within.values[0, 1], 0.02)


def test_the_seed_fixes_the_result_and_options_do_not_disturb_each_other():
    tested = similarity(LAYERS, permutations=50)
    both = similarity(LAYERS, permutations=50, interval=0.9)
    np.testing.assert_array_equal(tested.p_value, both.p_value)
    np.testing.assert_array_equal(similarity(LAYERS, interval=0.9).lower, both.lower)
    reseeded = similarity(LAYERS, permutations=50, random_state=1)
    assert reseeded.calibrated[0, 1] != tested.calibrated[0, 1]


def test_intervals_cover_the_true_linear_cka():
    rng = np.random.default_rng(5)
    # For y = x + noise with unit variances the true value is 1/2.
    draws = (rng.normal(size=(2, 100, 5)) for _ in range(100))
    results = [similarity([x], [x + noise], interval=0.95) for x, noise in draws]
    assert np.mean([r.lower[0, 0] <= 0.5 <= r.upper[0, 0] for r in results]) >= 0.9
    widths = [r.upper[0, 0] - r.lower[0, 0] for r in results]
    assert np.mean(widths) < 6 * np.std([r.values[0, 0] for r in results])


def test_a_constant_matrix_is_left_out_of_everything():
    with pytest.warns(repcheck.RepcheckWarning, match="constant") as caught:
        result = similarity(LAYERS | {"flat": np.ones(80)}, permutations=19, interval=0.95)
    assert len(caught) == 1
    clean = similarity(LAYERS, permutations=19, interval=0.95)
    for name in ["values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper"]:
        assert np.isnan(getattr(result, name)[3]).all()
        np.testing.assert_array_equal(getattr(result, name)[:3, :3], getattr(clean, name))
    assert list(result.best_matches()["row"]) == list(LAYERS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measure": "ckaa"}, '"cka", "hsic"'),
        ({"measure": "svcca", "k": 3}, "no option k. Its options are summary_type and variance"),
        ({"permutations": -1}, "at least 0"),
        ({"permutations": True}, "one number"),
        ({"interval": 95}, "such as 0.95"),
        ({"interval": 0.95, "measure": "svcca"}, "no interval for svcca.*linear_cka"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"groups": "species"}, "one label for each row"),
        ({"groups": [None, *[1] * 79]}, "row 0 is missing"),
        ({"groups": range(80)}, "group of its own"),
        ({"other": [B[:9]]}, "matrix 0 of other has 9"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(repcheck.InputError, match=cause):
        similarity(LAYERS, **options)


def test_groups_with_reordered_row_labels_are_refused():
    with pytest.raises(ValueError, match="another order"):
        similarity([pd.DataFrame(A)], groups=pd.Series(np.arange(80) % 2)[::-1])


def test_tables_hold_the_cells_and_keep_labels_as_text():
    result = similarity({"<b>x</b>": A}, LAYERS, permutations=19)
    frame = pickle.loads(pickle.dumps(result)).to_frame()
    assert list(frame["column"]) == list(LAYERS)
    assert list(frame["above_chance"]) == [True, True, False]
    assert "2 of 3 pairs are above chance" in str(result)
    assert "&lt;b&gt;x" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert list(similarity(LAYERS).best_matches()["column"][:2]) == ["noisy a", "a"]


@pytest.mark.parametrize("count", [2, 90])
def test_the_heatmap_marks_cells_not_above_chance(count):
    layers = np.random.default_rng(2).normal(size=(count, 30, 2))
    mats = {f"$\\oops{i}$": m for i, m in enumerate(layers)}
    result = similarity(mats)
    ax = result.plot()
    ax.figure.canvas.draw()
    if count == 2:
        assert len(ax.collections[0].get_offsets()) == 2
    else:
        np.testing.assert_array_equal(ax.images[1].get_array()[..., 3], ~np.eye(count, dtype=bool))
    labels = ax.get_yticklabels()
    assert [label.get_text() for label in labels] == list(mats)
    boxes = [label.get_window_extent() for label in labels]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert [text.get_text() for text in result.plot("Map").texts] == list(mats)
    plt.close("all")


def test_the_map_keeps_distances_that_fit_in_a_plane():
    points = np.random.default_rng(6).uniform(0, 0.5, (7, 2))
    coordinates, shares = map_coordinates(1 - squareform(pdist(points)) ** 2 / 2, True)
    np.testing.assert_allclose(pdist(coordinates), pdist(points), atol=1e-9)
    assert shares.sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="both sets in mats"):
        similarity([A], [B]).plot("map")


def test_the_calibrating_point_counts_the_real_order_among_the_shuffles():
    # Of 40 shuffles and the real order, 95% is 38.95, so the point is the 39th lowest shuffle.
    tested = significance(np.array([0.69]), np.arange(40)[:, None] / 100)
    assert tested["calibrated"] == pytest.approx((0.69 - 0.38) / 0.62)


def test_the_map_ignores_each_matrix_s_size_and_counts_all_the_spread():
    # A regular tetrahedron spreads evenly along three axes.
    sizes = np.array([1, 10, 100, 1000])
    values = (np.eye(4) + 1) / 2 * np.outer(sizes, sizes)
    np.testing.assert_allclose(map_coordinates(values, True)[1], 1 / 3)
