"""Differences, groups of matrices, paired scores, and how results print and plot."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import definitions
import repcheck
from inference_oracle import jackknife
from repcheck import similarity

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4))
LAYERS = {
    name: X + noise * RNG.normal(size=X.shape)
    for name, noise in zip("abcd", (0, 0.5, 0.8, 50), strict=True)
}
MATS = list(LAYERS.values())


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def test_a_difference_is_the_jackknife_of_the_difference():
    def gap(mats):
        return np.subtract(*definitions.linear_cka(mats)[0, 1:3])

    result = pickle.loads(pickle.dumps(similarity(LAYERS, interval=0.9)))
    found = result.difference(("a", "b"), (2, "a"))
    assert list(found) == ["difference", "lower", "upper", "p_value"]
    np.testing.assert_allclose(found.iloc[0, :3], [gap(MATS), *jackknife(gap, MATS, 0.9)])
    assert jackknife(gap, MATS, 1 - found["p_value"][0])[0] == pytest.approx(0, abs=1e-6)
    assert result.difference((0, 1), (1, 0)).iloc[0].tolist() == [0, 0, 0, 1]


def test_equal_scores_seldom_differ():
    found = []
    for seed in range(300):
        x, noise, more = np.random.default_rng(seed).normal(size=(3, 60, 4))
        result = similarity([x], [x + noise, x + more, 3 * (x + noise)], interval=0.95)
        found.append([result.difference((0, 0), (0, k))["p_value"][0] for k in (1, 2)])
    independent, rescaled = np.mean(np.array(found) <= 0.05, axis=0)
    assert 0.005 < independent <= 0.07 and rescaled == 0


def test_matrices_named_by_numbers_are_found_by_those():
    result = similarity(dict(zip([6, 0, 12, 1], MATS, strict=True)), interval=0.9)
    gap = result.difference((6, 0), (6, 1))["difference"][0]
    assert gap == result.values[0, 1] - result.values[0, 3]


@pytest.mark.parametrize("sizes", [(3, 3), (2, 3, 1), (9, 9)])
def test_comparing_groups_permutes_the_labels(sizes):
    rng, labels = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    styles = 0.15 * rng.normal(size=(3, *X.shape))
    result = similarity([X + styles[k] + rng.normal(size=X.shape) for k in labels])
    pairs = np.triu_indices(len(labels), 1)

    def means(labels):
        same = np.equal.outer(labels, labels)[pairs]
        return result.values[pairs][same].mean(), result.values[pairs][~same].mean()

    expected = stats.permutation_test(
        [labels], lambda order: np.subtract(*means(order)), permutation_type="pairings",
        alternative="greater", n_resamples=3000, random_state=0,
    )  # fmt: skip
    found = result.compare_groups([f"rate {k}" for k in labels]).iloc[0]
    np.testing.assert_allclose(found[["within", "between"]], means(labels))
    assert found["p_value"] == pytest.approx(expected.pvalue, abs=0.03 if sum(sizes) > 9 else 1e-12)


def test_labels_go_by_name_and_a_distance_counts_the_other_way():
    mats = {"a": X, "c": -X, "b": X + 0.1, "d": 0.1 - X}
    result = similarity(mats, measure=lambda x, y: np.abs(x - y).mean())
    by_name = {"a": 1, "b": 1, "c": 2, "d": 2}
    for labels in by_name, pd.Series(by_name), [1, 2, 1, 2]:
        assert result.compare_groups(labels).iloc[0, [0, 2]].tolist() == pytest.approx([0.1, 1 / 3])


@pytest.mark.parametrize("name", ["linear_cka", "svcca", "rsa", "mutual_knn"])
def test_paired_scores_are_the_diagonal(name):
    result = similarity(MATS, MATS[::-1], measure=name, paired=True, permutations=19)
    expected = getattr(definitions, name)(MATS)[:, ::-1].diagonal()
    np.testing.assert_allclose(result.to_frame()["value"], expected, atol=1e-9)
    assert np.isnan(result.values).sum() == 12 and "of 4 pairs" in str(result)


def test_the_curve_has_the_scores_and_their_intervals():
    result = similarity(LAYERS, dict.fromkeys("abcd", X), paired=True, interval=0.95)
    ax = result.plot("curve")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), definitions.linear_cka(MATS)[0])
    ends = np.array(ax.collections[0].get_segments())[..., 1].T
    np.testing.assert_array_equal(ends, [result.lower.diagonal(), result.upper.diagonal()])
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abcd")
    assert ax.lines[2].get_xdata().tolist() == [3]


@pytest.mark.parametrize("step", [1, -1])
def test_several_against_one_are_a_curve(step):
    ax = similarity(*[LAYERS, {"$target$": X}][::step], interval=0.95).plot("curve")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), definitions.linear_cka(MATS)[0])
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abcd")
    assert ax.get_xlabel() == "against $target$" and not ax.xaxis.label.get_parse_math()
    assert ax.lines[2].get_xdata().tolist() == [3]


def test_two_sets_print_as_a_matrix_and_long_labels_hide_no_score():
    result = similarity(LAYERS, {"<one>": X, "two": MATS[1]})
    lines = str(result).splitlines()
    assert lines[2].split() == ["<one>", "two"]
    assert lines[6].split() == ["d", *(f"{value:.4f}x" for value in result.values[3])]
    assert "&lt;one&gt;" in result._repr_html_() and "<one>" not in result._repr_html_()
    long = similarity({name * 40: m for name, m in LAYERS.items()}, permutations=19, interval=0.9)
    for table in long, long.best_matches(), long.to_frame():
        assert " value " in repr(table) and "..." not in repr(table)
    assert type(pickle.loads(pickle.dumps(long.to_frame()))) is pd.DataFrame


def test_the_heatmap_has_a_legend_only_for_marks():
    ax = similarity(MATS[:2], MATS[:3]).plot()
    assert (ax.get_ylabel(), ax.get_xlabel(), ax.get_legend()) == ("", "", None)
    assert similarity(MATS).plot().get_legend() is not None


def test_a_map_of_fifty_checkpoints_has_colours_paths_and_labels_apart():
    rng, runs = np.random.default_rng(0), np.repeat(list("$_abc"), 10)
    steps = X + 0.2 * rng.normal(size=(5, 10, *X.shape)).cumsum(axis=1)
    result = similarity({f"step {k}": m for k, m in enumerate(steps.reshape(50, *X.shape))})
    ax = result.plot("map", groups=runs, paths=True)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list("$_abc")
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 5
    np.testing.assert_array_equal(ax.lines[2].get_xydata(), ax.collections[0].get_offsets()[10:20])
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 50 and all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: similarity(LAYERS).difference((0, 1), (0, 2)), "interval=0.95"),
        (lambda: similarity(LAYERS, interval=0.9).difference("ab", "ac"), "A cell is a row and"),
        (
            lambda: similarity(LAYERS, interval=0.9).difference((0, 1), (0, "e")),
            'There is no column "e"',
        ),
        (
            lambda: similarity(MATS, MATS, paired=True, interval=0.9).difference((0, 0), (0, 1)),
            "no score",
        ),
        (lambda: similarity(MATS, MATS).compare_groups([1, 1, 2, 2]), "without other"),
        (lambda: similarity(MATS).compare_groups([1, 2, 3, 4]), "give one of them to two"),
        (lambda: similarity(MATS).compare_groups([1, 1, 2]), "3 labels for 4 matrices"),
        (lambda: similarity(LAYERS).compare_groups({"a": 1}), 'no entry for "b"'),
        (lambda: similarity(MATS, paired=True), "other is missing"),
        (lambda: similarity(MATS, MATS[1:], paired=True), "mats has 4 and other 3"),
        (lambda: similarity(MATS).plot("curve"), "two sets of as many"),
        (lambda: similarity(MATS).plot(paths=True), 'for the kind "map"'),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(repcheck.InputError, match=cause):
        call()
