"""Series, groups and clusters."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import fft
from sklearn import datasets

import definitions
import repcheck
from dependent_rows import (
    autoregressive,
    conditions,
    faint_trend,
    leaping,
    noisy_copy,
    noisy_walk,
    subjects,
)
from repcheck import similarity
from repcheck._inputs.dependence import Dependence

LABELS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=4, max_size=60)


def rate(draw, trials=150, **options):
    rng = np.random.default_rng(0)
    results = (similarity(draw(rng), random_state=s, **options) for s in range(trials))
    return np.mean([result.above_chance[0, 1] for result in results])


SERIES = {
    "weak": lambda rng: autoregressive(rng, 0.2, 200, 30),
    "0.5": lambda rng: autoregressive(rng, 0.5),
    "alternating": lambda rng: autoregressive(rng, -0.7, 200),
    "0.98": lambda rng: autoregressive(rng, 0.98),
    "walk": lambda rng: autoregressive(rng, 1),
    "short walk": lambda rng: autoregressive(rng, 1, 40, 1),
    "noisy walk": lambda rng: noisy_walk(rng, 10),
    "faint walk": lambda rng: noisy_walk(rng, 40),
    "faint trend": faint_trend,
    "smooth": lambda rng: autoregressive(rng, 1, 200).cumsum(axis=0),
    "wide": lambda rng: autoregressive(rng, 0.55, 150, 500),
}


@pytest.mark.parametrize("kind", SERIES)
def test_independent_series_are_seldom_significant(kind):
    draw = lambda rng: [SERIES[kind](rng), SERIES[kind](rng)]  # noqa: E731
    assert rate(draw, 100, permutations=19) <= 0.12
    assert rate(draw, 20, permutations=19, series=False) >= 0.3


@pytest.mark.parametrize("phi", [0.5, 0.98, 1])
@pytest.mark.parametrize("name", ["linear_cka", "cca", "mutual_knn"])
def test_related_series_are_found(phi, name):
    mats = noisy_copy(np.random.default_rng(0), lambda rng: autoregressive(rng, phi, 300))
    result = similarity(mats, measure=name, permutations=39)
    assert result.p_value[0, 1] == 1 / 40 and "series" in result.heading()
    assert similarity(mats, measure=name).above_chance.all()


def test_a_series_needs_both_sides_unless_it_is_declared():
    rng = np.random.default_rng(0)
    walk, white = autoregressive(rng, 1), autoregressive(rng, 0)
    assert not similarity([walk, white]).series
    assert not similarity([walk, walk], [white]).series
    assert similarity([walk, white], series=True).series
    assert "series" not in similarity([walk, walk], series=False).heading()


def test_a_faint_column_that_only_cca_weighs_makes_a_series():
    rng = np.random.default_rng(0)
    mats = [
        np.c_[autoregressive(rng, 0, width=3), 1e-6 * autoregressive(rng, 1, width=3)] for _ in "xy"
    ]
    assert similarity(mats, measure="cca").series


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_digits])
@pytest.mark.parametrize("permutations", [0, 99])
def test_data_sorted_by_class_stays_significant(load, permutations):
    x, classes = load(return_X_y=True)
    halves = np.split(x[np.argsort(classes, kind="stable")], 2, axis=1)
    assert similarity(halves, permutations=permutations).above_chance.all()


def test_steps_with_no_angles_are_still_tested():
    x = np.repeat(autoregressive(np.random.default_rng(0), 1, 150), 2, axis=0)
    assert similarity([x, 2 * x + 1], measure="rsa", permutations=19).p_value[0, 1] == 0.05


def test_rows_sorted_by_their_groups_are_no_series():
    rng, labels = np.random.default_rng(0), np.arange(300) // 6
    assert not similarity([subjects(rng, labels), subjects(rng, labels)], groups=labels).series


@pytest.mark.parametrize("length", [10, 60])
def test_series_within_groups(length):
    def runs(rng):
        return np.vstack([autoregressive(rng, 0.7, length, 30) for _ in range(180 // length)])

    options = {"groups": np.arange(180) // length, "permutations": 19}
    assert rate(lambda rng: [runs(rng), runs(rng)], 80, **options) <= 0.13
    assert rate(lambda rng: noisy_copy(rng, runs), 5, **options) == 1


@pytest.mark.parametrize(("phi", "width"), [(0.5, 60), (0.9, 10), (1, 10)])
@pytest.mark.parametrize("kind", ["taking turns", "blocks that recur", "many blocks"])
def test_groups_along_one_series(phi, width, kind):
    rng, rows = np.random.default_rng(1), np.arange(400)
    labels = {"taking turns": rng.integers(12, size=400), "blocks that recur": rows // 20 % 3}.get(
        kind, rows // 25
    )
    effects = rng.normal(size=(labels.max() + 1, width))[labels]

    def draw(rng):
        return effects + autoregressive(rng, phi, 400, width)

    assert rate(lambda rng: [draw(rng), draw(rng)], 50, groups=labels, permutations=19) <= 0.14
    assert rate(lambda rng: noisy_copy(rng, draw), 3, groups=labels) == 1


def test_a_short_series_can_be_significant_or_says_why_not():
    x, y = autoregressive(np.random.default_rng(0), 1, 18, 6).reshape(18, 2, 3).swapaxes(0, 1)
    assert similarity([x, x], series=True).above_chance.all()
    assert "so short a series" in similarity([x, y], series=True).heading()


@pytest.mark.parametrize("kind", ["groups", "clusters", "series"])
def test_intervals_and_differences_hold_with_more_columns_than_independent_parts(kind):
    rng, labels, covered, differs = np.random.default_rng(0), np.arange(240) // 20, [], []

    def draw(width):
        return (
            autoregressive(rng, 0.6, 240, width)
            if kind == "series"
            else subjects(rng, labels, width)
        )

    for _ in range(30):
        x = draw(60)
        others = [draw(60), x + draw(60), draw(2)]
        result = similarity(
            [x], others, interval=0.95, **({} if kind == "series" else {kind: labels})
        )
        covered.append((result.lower <= [0, 0.5, 0]) & (result.upper >= [0, 0.5, 0]))
        differs.append(result.difference((0, 0), (0, 2))["p_value"][0] <= 0.05)
    assert np.mean(covered, axis=0).min() >= 0.85 and np.mean(differs) <= 0.1


@pytest.mark.parametrize("sizes", [[8] * 12, [2, 30, 5, 9, 3, 14, 4, 6, 21, 7, 3, 11, 1]])
def test_clusters_tell_a_true_model_from_an_unrelated_one(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    unrelated = lambda rng: conditions(rng, sizes)[:2]  # noqa: E731
    assert rate(unrelated, 20, series=False) > 0.9
    assert rate(unrelated, 200, clusters=labels, permutations=19) <= 0.09
    assert rate(unrelated, 100, clusters=labels) <= 0.1
    assert rate(lambda rng: conditions(rng, sizes, True)[:2], 20, clusters=labels) >= 0.9


def test_a_tiny_cluster_does_not_cut_the_others():
    labels, (x, noise) = (
        np.repeat(np.arange(8), [40] * 7 + [1]),
        np.random.default_rng(0).normal(size=(2, 281, 10)),
    )
    for name in "cca", "mutual_knn":
        result = similarity([x], [x + 0.3 * noise], clusters=labels, measure=name)
        assert result.above_chance.all() and result.chance < 0.3


def test_the_chance_of_fitted_svcca_with_clusters_is_what_unrelated_rows_get():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(12), [1, 2, *[8] * 5, *[30] * 5])
    fits = [
        repcheck.SVCCA().fit(subjects(rng, labels), subjects(rng, labels), clusters=labels)
        for _ in range(20)
    ]
    np.testing.assert_allclose(
        *np.mean([(f.correlations_, f.chance_) for f in fits], axis=0), atol=0.07
    )


def test_chance_with_clusters_is_what_an_unrelated_model_scores():
    rng = np.random.default_rng(0)
    draws = (conditions(rng, rng.integers(6, 11, 12)) for _ in range(60))
    results = [similarity([x], [y], clusters=labels) for x, y, labels in draws]
    scores, chance = np.mean([(r.values, r.chance) for r in results], axis=0).ravel()
    assert scores > 0.15 and chance == pytest.approx(scores, rel=0.2)


def test_clusters_may_be_scattered_and_of_any_type():
    rng = np.random.default_rng(0)
    x, y, labels = conditions(rng, rng.integers(3, 9, 14), related=True)
    order = rng.permutation(len(x))
    names = pd.DataFrame({"a": labels[order] // 4, "b": [f"c{k % 4}" for k in labels[order]]})
    result = similarity([x[order], y[order]], clusters=names, permutations=99)
    assert result.p_value[0, 1] == 0.01 and "in 14 clusters" in result.heading()


@given(labels=LABELS, kind=st.sampled_from(["groups", "series", "clusters"]))
def test_orders_keep_groups_and_move_kept_clusters_whole(labels, kind):
    groups, clusters = (pd.factorize(side)[0] for side in np.transpose(labels))
    dependence = Dependence(
        len(groups), groups, clusters if kind == "clusters" else None, kind == "series"
    )
    for order in islice(dependence.orders(np.random.default_rng(0)), 3):
        assert sorted(order) == list(range(len(groups)))
        np.testing.assert_array_equal(groups[order], groups)
        if kind == "clusters":
            kept = dependence._swaps.kept
            moves = set(zip(clusters[kept], clusters[order[kept]], strict=True))
            assert sorted(order[kept]) == list(kept) and len(moves) == clusters.max() + 1


@given(labels=LABELS)
def test_folds_and_swaps_respect_clusters(labels):
    groups, clusters = (pd.factorize(side)[0] for side in np.transpose(labels))
    assume(clusters.any())
    dependence, rng = Dependence(len(groups), groups, clusters), np.random.default_rng(0)
    assert len(set(zip(clusters, dependence.folds(rng), strict=True))) == clusters.max() + 1
    rows = dependence.swappable_rows(rng, 99)
    assert len(set(clusters[rows].ravel())) == rows.size
    np.testing.assert_array_equal(*groups[rows])


@pytest.mark.parametrize("kind", ["groups", "clusters", "series"])
def test_intervals_cover_where_rows_are_alike(kind):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(24), [5, 9, 16] * 8)
    options = {} if kind == "series" else {kind: labels}

    def draw(rng):
        return autoregressive(rng, 0.8, width=5) if kind == "series" else subjects(rng, labels)

    results = [similarity(noisy_copy(rng, draw), interval=0.95, **options) for _ in range(80)]
    assert np.mean([r.lower[0, 1] <= 0.5 <= r.upper[0, 1] for r in results]) >= 0.9
    widths = [r.upper[0, 1] - r.lower[0, 1] for r in results]
    assert np.mean(widths) < 8 * np.std([r.values[0, 1] for r in results])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"clusters": np.zeros(60)}, "No two clusters can swap"),
        (
            {"clusters": np.arange(60) // 20, "groups": np.arange(60) // 20},
            "within the same groups",
        ),
        ({"clusters": [1, 2]}, "clusters has 2"),
        ({"clusters": [np.nan, *range(59)]}, "In clusters, row 0 is missing"),
        ({"clusters": np.arange(60) < 5, "interval": 0.9}, "only 5 rows are outside"),
        ({"series": "yes"}, "series must be True or False"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(repcheck.InputError, match=cause):
        similarity(list(np.random.default_rng(0).normal(size=(2, 60, 3))), **options)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_data_sorted_by_class_gets_the_answer_of_its_shuffle(load):
    x, classes = load(return_X_y=True)
    results = [
        similarity(*np.array_split(x[order], 2, axis=1), permutations=99)
        for order in (
            np.argsort(classes, kind="stable"),
            np.random.default_rng(0).permutation(len(x)),
        )
    ]
    for result in results:
        assert not result.series and result.p_value == 0.01 and result.chance == 0


@given(seed=st.integers(0, 999), count=st.integers(2, 6))
def test_rows_are_sorted_only_if_all_matrices_leap_together(seed, count):
    rng = np.random.default_rng(seed)
    places = np.sort(rng.choice(np.arange(20, 280, 20), count, replace=False))
    x, y, elsewhere = (leaping(rng, own, width=12) for own in (places, places, places + 10))
    assert not similarity([x, y]).series
    assert similarity([x, y, elsewhere]).series


def test_series_that_leap_on_their_own_are_seldom_significant():
    def draw(rng):
        return [leaping(rng, np.sort(rng.choice(300, 4, replace=False))) for _ in "xy"]

    assert rate(draw, 60, permutations=19) <= 0.12


def test_related_series_in_noise_are_not_taken_for_sorted():
    rng = np.random.default_rng(0)
    for _ in range(15):
        sources = autoregressive(rng, 0.9, 1000, 8) + 3.5 * autoregressive(rng, 0, 1000, 8)
        assert similarity(list(sources @ rng.normal(size=(2, 8, 32)))).series


def test_recordings_that_were_joined_stay_a_series():
    rng = np.random.default_rng(0)
    x, y = (5 * leaping(rng, [100, 200]) + 9 * autoregressive(rng, 0.7, 300, 6) for _ in "xy")
    assert similarity(x, y).series


def mean_correlation(x, y):
    assert x.min() > 0 and y.min() > 0
    return np.abs(np.corrcoef(np.log(x).T, np.log(y).T)[:6, 6:]).mean()


@pytest.mark.parametrize(
    ("phi", "rows", "options"),
    [
        (0.7, 300, {}),
        (1, 150, {}),
        (1, 150, {"debiased": False}),
        (0.7, 300, {"measure": "cca"}),
        (1, 150, {"measure": "cca"}),
        (1, 80, {"measure": "rsa"}),
        (1, 80, {"measure": mean_correlation}),
        (1, 150, {"groups": np.arange(150) // 50}),
        (0.9, 150, {"groups": np.arange(150) % 3}),
    ],
)
def test_the_chance_of_a_series_is_what_unrelated_series_score(phi, rows, options):
    rng = np.random.default_rng(0)
    draws = [[np.exp(autoregressive(rng, phi, rows, 6) / 100) for _ in "xy"] for _ in range(20)]
    results = [similarity(x, y, permutations=1, **options) for x, y in draws]
    scores, chance = np.mean([(r.values, r.chance) for r in results], axis=0).ravel()
    assert chance == pytest.approx(scores, rel=0.2)


@pytest.mark.parametrize("debiased", [True, False])
def test_the_closed_chance_of_a_series_is_the_mean_over_its_surrogates(debiased):
    rng = np.random.default_rng(0)
    x, y = autoregressive(rng, 1, 120, 90), autoregressive(rng, 0.8, 120, 3)
    terms, signs = fft.dct(y, axis=0), rng.choice([-1, 1], (400, 120, 1))
    scores = [
        definitions.linear_cka([x, fft.idct(terms * s, axis=0)], debiased)[0, 1] for s in signs
    ]
    assert similarity(x, y, debiased=debiased).chance == pytest.approx(np.mean(scores), rel=0.05)


def test_the_chance_of_fitted_svcca_is_what_unrelated_walks_get():
    rng = np.random.default_rng(0)
    walks = ([autoregressive(rng, 1, 150, 4) for _ in "xy"] for _ in range(15))
    fits = [repcheck.SVCCA(variance=1).fit(x, y) for x, y in walks]
    np.testing.assert_allclose(
        *np.mean([(f.correlations_, f.chance_) for f in fits], axis=0), atol=0.07
    )


@pytest.mark.filterwarnings("ignore:One direction")
@pytest.mark.parametrize("given", [np.asarray, repcheck.dissimilarity])
def test_walks_are_not_related_by_slowing_down_together(given):
    rng, pace = np.random.default_rng(0), np.geomspace(1, 0.05, 60)[:, None]
    walks = (rng.normal(size=(12, 2, 60, 30)) * pace).cumsum(axis=2)
    found = [similarity(given(x), given(y), series=True).above_chance.item() for x, y in walks]
    assert sum(found) <= 3
    x, y = walks[0]
    assert similarity(given(x), given(x + y), series=True).above_chance.all()


@pytest.mark.parametrize("slopes", [[1, 2], [0.1, 0.7]])
def test_a_straight_line_is_a_series_with_no_noise(slopes):
    line = np.outer(np.arange(40.0), slopes)
    assert "a series" in similarity(line, line > line[25]).heading()


def test_a_slow_relation_in_noise_is_found_without_shuffles(monkeypatch):
    monkeypatch.delattr("repcheck._similarity.verdicts._by_shuffles")
    rng = np.random.default_rng(0)
    x, y = autoregressive(rng, 0.98, 3000, 20) + 5 * rng.normal(size=(2, 3000, 20))
    assert similarity(x, y).above_chance.all()
