"""Dissimilarities in the measures, their tests and their intervals."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

import definitions
import repcheck
from confounded import with_a_confound
from repcheck import Dissimilarity, InputError, InputTypeError, RepcheckWarning, similarity
from repcheck._measures.partial import Trends
from repcheck._measures.table import MEASURES
from repcheck._tiles.concordance import tau_a

METHODS = ["spearman", "pearson", "kendall", "rho_a", "cosine"]
METHODS += ["whitened_cosine", "whitened_correlation"]
TAKERS = [name for name, row in MEASURES.items() if row.takes_dissimilarities]
VARIANTS = [
    *((name, {}) for name in TAKERS),
    *(("cka", {"kernel_type": kernel}) for kernel in ["linear", "rbf_mean", "rbf_dualmed"]),
    *(("rsa", {"method": method}) for method in METHODS[1:]),
    ("cknna", {"form": "formula"}),
]


def apart(x, metric="euclidean"):
    return Dissimilarity(pdist(x.reshape(len(x), -1), metric))


def related(rows=48, count=3, seed=0):
    rng = np.random.default_rng(seed)
    return list(0.3 * (rng.normal(size=(rows, 4)) + rng.normal(size=(count, rows, 4))))


def euclidean(name):
    return {"distance": "euclidean"} if "distance" in MEASURES[name].defaults else {}


def assert_same(found, expected, *fields):
    for field in ("values", "chance", *fields):
        np.testing.assert_allclose(getattr(found, field), getattr(expected, field), 1e-7, 1e-9)


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_euclidean_distances_give_what_their_points_give(name, options):
    x, y, z = related(30)
    asked = {"measure": name, "permutations": 19, **options}
    expected = similarity([x, y, z], **asked, **euclidean(name))
    mixed = similarity([apart(x), y, squareform(pdist(z))], **asked, **euclidean(name))
    assert_same(mixed, expected, "p_value", "effective_rank")
    assert "matrix 2 taken for dissimilarities" in mixed.heading()
    # `distance` is for features only.
    alone = MEASURES[name].function([apart(x), apart(y), apart(z)], **options)
    np.testing.assert_allclose(alone, expected.values, 1e-7, 1e-9)


@pytest.mark.parametrize("name", ["linear_cka", "cka", "rsa", "mutual_knn", "second_order_cosine"])
def test_several_tiles_with_ties_and_their_shares(name):
    x, y = (np.round(m * 10) / 10 for m in related(300, 2))
    found = repcheck.sample_disagreement(apart(x), apart(y), name)
    expected = repcheck.sample_disagreement(x, y, name, **euclidean(name))
    np.testing.assert_allclose(found, expected, 1e-7, 1e-12)


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"groups": np.arange(48) % 4},
        {"clusters": np.repeat(np.arange(12), [3, 5] * 6)},
        {"series": True},
    ],
    ids=lambda asked: "".join(asked),
)
@pytest.mark.parametrize(("name", "metric"), [("linear_cka", "euclidean"), ("rsa", "correlation")])
def test_shuffles_and_folds_move_rows_and_columns(name, metric, asked):
    # A drift is judged in columns, which the two forms do not share. These rows show none.
    mats = related(seed=1)
    asked = {"measure": name, "permutations": 39, "interval": 0.9, **asked}
    found, expected = (
        similarity([apart(m, metric) for m in mats], **asked),
        similarity(mats, **asked),
    )
    assert_same(found, expected, "p_value", "lower", "upper")
    cells = (0, 1), (0, 2)
    pd.testing.assert_frame_equal(found.difference(*cells), expected.difference(*cells))


@pytest.mark.parametrize("groups", [None, np.arange(120) % 3], ids=["plain", "conditions"])
def test_random_walks_as_series(groups):
    walks = list(np.random.default_rng(3).normal(size=(3, 120, 6)).cumsum(axis=1))
    walks.append(walks[0] + 0.1 * walks[1])
    mats = list(map(apart, walks))
    assert "for a series, pass series=True" in similarity(mats).heading()
    result = similarity(mats, measure=["linear_cka", "rsa"], groups=groups, series=True)
    for one in result.values():
        assert "series that drifts" in one.heading()
        assert one.above_chance[0, 1:].tolist() == [False, False, True]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32 - 1), count=st.integers(5, 14))
def test_methods_on_negative_and_tied_values(method, seed, count):
    entries = np.random.default_rng(seed).integers(-2, 6, (3, count * (count - 1) // 2)) / 4
    expected = definitions.compare_rdms(list(map(squareform, entries)), method)
    found = repcheck.rsa(list(map(Dissimilarity, entries)), method=method)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_chance_is_the_mean_over_all_orders(method):
    a, b = map(squareform, np.random.default_rng(1).integers(-1, 5, (2, 10)) * 1.0)
    shuffled = [b[np.ix_(order, order)] for order in permutations(range(5))]
    expected = np.mean([definitions.compare_rdms([a, other], method)[0, 1] for other in shuffled])
    found = similarity([a], [b], measure="rsa", method=method, series=False).chance
    np.testing.assert_allclose(found, expected, atol=1e-12)


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32 - 1))
def test_weights_of_tau_a_count_as_copies(seed):
    a, b, weights = np.random.default_rng(seed).integers(0, 4, (3, 30))
    first, second = ((2 * rankdata(v) - 31).astype(np.int32) for v in (a, b))
    expected = definitions.tau_a(a.repeat(weights), b.repeat(weights))
    assert tau_a(first.argsort(), first, second, weights) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("name", ["mutual_knn", "rank_similarity", "information_imbalance"])
def test_neighbours_need_only_the_order(name):
    x, y = related(count=2)
    found = MEASURES[name].function([Dissimilarity(pdist(x) ** 2 - 1), apart(y)])
    np.testing.assert_allclose(found, getattr(definitions, name)([x, y], distance="euclidean"))


def test_a_negative_length_counts_as_zero():
    x, y = related(count=2)
    with pytest.warns(RepcheckWarning, match="matrix 0 are negative.*count as 0"):
        found = repcheck.linear_cka([Dissimilarity(pdist(x) - 0.5), y], debiased=False)
    centring = np.eye(48) - 1 / 48
    kernels = -(squareform(np.maximum(pdist(x) - 0.5, 0)) ** 2), y @ y.T
    a, b = (centring @ kernel @ centring for kernel in kernels)
    assert found[0, 1] == pytest.approx(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


@pytest.mark.parametrize("name", sorted(set(MEASURES) - set(TAKERS)))
def test_other_measures_refuse_them(name):
    x, y = related(count=2)
    with pytest.raises(InputTypeError, match=f"{name} needs a matrix of features, but matrix 1"):
        MEASURES[name].function([x, apart(y)])
    with pytest.raises(InputTypeError, match=f"{name} needs.*is taken for dissimilarities"):
        similarity([x, squareform(pdist(y))], measure=["rsa", name])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"standardize": True}, "standardize needs a matrix of features"),
        ({"measure": "second_order_cosine", "similarities": True}, "Comparing cosines needs"),
        ({"measure": "uniformity_difference", "sphere": True}, "length 1 needs"),
        ({"measure": "rsa", "partial": np.ones((5, 3))}, "48 rows and partial has 5"),
        ({"measure": "rsa", "partial": np.eye(48, 2)}, "In partial, which has two columns"),
        ({"measure": "rsa", "partial": [], "method": "pearson"}, "partial is empty"),
        ({"measure": "rsa", "partial": related(), "method": "kendall"}, '"spearman" or "pearson"'),
        ({"measure": "rsa", "partial": related(), "interval": 0.95}, "no interval for rsa"),
    ],
)
def test_options_that_cannot_apply(asked, cause):
    with pytest.raises(InputError, match=cause):
        similarity(list(map(apart, related())), **asked)


def test_match_rows_moves_both_sides():
    x, names, order = related(8)[0], np.array(list("abcdefgh")), [5, 2, 7, 0, 1]
    table, square = pd.DataFrame(x, names).iloc[order], squareform(pdist(x))
    mats = [table, Dissimilarity(square, names), pd.DataFrame(square, names, names)]
    with pytest.warns(RepcheckWarning, match="Kept 5"):
        _, declared, bare = repcheck.match_rows(mats)
    assert declared.labels == bare.labels == tuple(names[order])
    np.testing.assert_array_equal([declared, bare], [squareform(pdist(x[order]))] * 2)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_partial_correlations(method):
    x, y, *confounds = related(count=4)
    given = {"a": apart(confounds[0]), "b": confounds[1], "again": 3 * confounds[1]}
    found = similarity(
        [apart(x), y], measure="rsa", distance="euclidean", method=method, partial=given
    )
    np.testing.assert_allclose(
        found.values, definitions.rsa([x, y], "euclidean", method, confounds)
    )
    assert 'partial="a, b and again"' in found.heading()
    with pytest.warns(RepcheckWarning, match="leave nothing of the dissimilarities of matrix 0"):
        scores = repcheck.rsa([apart(x), apart(y)], method=method, partial=apart(2 * x))
    assert np.isnan(scores[0]).all()


def test_a_confound_may_be_one_feature_or_condensed():
    x, y, z = related()
    expected = definitions.rsa([x, y], "euclidean", "spearman", [z[:, :1]])
    for confound in z[:, 0], pdist(z[:, :1]):
        np.testing.assert_allclose(repcheck.rsa([apart(x), apart(y)], partial=confound), expected)


@pytest.mark.parametrize("count", [1, 40])
def test_places_on_a_map_have_no_correlation_distance(count):
    x, places, _ = related(12)
    with pytest.warns(RepcheckWarning, match="two columns.*euclidean"):
        assert np.isnan(repcheck.rsa([places[:, :2]] * count, other=[apart(x)])).all()
    with pytest.raises(InputError, match="two columns"):
        repcheck.dissimilarity(places[:, :2])


def test_a_bare_condensed_vector_is_pointed_to_its_class():
    x, y, _ = related(12)
    advice = "pairs of 12 samples, pass it as Dissimilarity"
    with pytest.warns(RepcheckWarning, match=advice):
        repcheck.rsa([pdist(x), pdist(y)])
    with pytest.raises(InputError, match=advice):
        repcheck.rsa([apart(x), pdist(y)])


def test_the_order_of_tied_rows_does_not_decide_the_partial_test():
    rng = np.random.default_rng(0)
    depth = rng.integers(0, 16, 24) ** 1.5
    x, y = rng.normal(size=(2, 24, 3)) + 0.7 * rng.normal(size=(24, 3))
    asked = {"measure": "rsa", "permutations": 1999}
    p_values = [
        similarity([apart(x[rows])], [apart(y[rows])], partial=depth[rows], **asked).p_value.item()
        for rows in (rng.permutation(24) for _ in range(6))
    ]
    assert np.ptp(np.sqrt(p_values)) < 0.06  # five standard errors of the shuffles


def test_trends_are_a_regression_on_the_products_of_the_main_axes():
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(24, 1)
    distances, entries, centring = pdist(rng.random((24, 2))), rng.random(276), np.eye(24) - 1 / 24
    axes = np.c_[np.ones(24), np.linalg.eigh(centring @ squareform(distances) @ centring)[1][:, :5]]
    terms = np.transpose([a[i] * b[j] + a[j] * b[i] for a in axes.T for b in axes.T])
    expected = entries - terms @ np.linalg.lstsq(terms, entries)[0]
    found = Trends(squareform(distances)).removed_from(entries)
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_a_patch_that_both_follow_leaves_p_values_nearly_uniform():
    rng = np.random.default_rng(0)
    draws = (with_a_confound("a patch", 40, rng) for _ in range(300))
    asked = {"measure": "rsa", "permutations": 19, "random_state": rng}
    p_values = [similarity([x], [y], partial=z, **asked).p_value.item() for x, y, z in draws]
    assert np.mean(p_values) > 0.42  # an exact test gives 0.525, and the trends alone 0.37


@pytest.mark.parametrize("count", range(4, 14))
def test_a_copy_of_few_rows_keeps_something_beyond_the_confound(count):
    x, z = map(apart, np.random.default_rng(count).normal(size=(2, count, 3)))
    found = similarity([x], [x], measure="rsa", partial=z, permutations=199)
    assert found.p_value.item() < (0.3 if count < 6 else 0.05)


@pytest.mark.parametrize("kind", ["skewed values", "classes", "a spatial gradient"])
def test_the_partial_test_holds_its_level_and_has_power(kind):
    def rejections(count, shared):
        draws = (with_a_confound(kind, 36, rng, shared) for _ in range(count))
        asked = {"measure": "rsa", "permutations": 19, "random_state": rng}
        results = (similarity([x], [y], partial=z, **asked) for x, y, z in draws)
        return sum(result.p_value.item() <= 0.05 for result in results)

    rng = np.random.default_rng(0)
    assert rejections(100, shared=0) <= 10
    assert rejections(10, shared=5) >= 8


@pytest.mark.parametrize(
    "asked",
    [{}, {"groups": np.arange(48) % 2}, {"clusters": np.arange(48) // 2}, {"series": True}],
    ids=lambda asked: "".join(asked),
)
def test_a_verdict_does_not_credit_the_confound(asked):
    verdicts = []
    for z, a, b, c in np.random.default_rng(0).normal(size=(10, 4, 48, 3)):
        x, *others = map(apart, [2 * z + a, 2 * z + b, 2 * z + a + 0.1 * c])
        verdicts += [similarity([x], others, measure="rsa", partial=apart(z), **asked).above_chance]
    assert similarity([x], others, measure="rsa", **asked).above_chance.all()
    unrelated, related = np.sum(verdicts, axis=0)[0]
    assert unrelated <= 2 and related == 10


def test_sorted_conditions_are_no_series():
    rng = np.random.default_rng(0)
    mats = rng.normal(size=(4, 10)).repeat(23, axis=0) + rng.normal(size=(2, 92, 10))
    found = similarity(list(map(apart, mats)), measure="rsa", permutations=199)
    assert (found.series, found.p_value[0, 1]) == (False, 0.005)
    assert "series" not in found.heading()


@pytest.mark.parametrize("method", [method for method in METHODS if method != "kendall"])
def test_many_matrices_score_and_shuffle_as_few_do(method):
    *spheres, model = np.random.default_rng(0).integers(0, 4, (41, 12, 5))
    asked = {"measure": "rsa", "distance": "euclidean", "method": method}
    asked |= {"permutations": 19, "series": False}
    for turn in 1, -1:
        many, few = (
            similarity(*[some, [model]][::turn], **asked) for some in (spheres, spheres[:5])
        )
        np.testing.assert_allclose(many.values.ravel()[:5], few.values.ravel(), atol=1e-14)
        np.testing.assert_allclose(many.chance.ravel()[:5], few.chance.ravel(), atol=1e-14)
        np.testing.assert_array_equal(many.p_value.ravel()[:5], few.p_value.ravel())
    expected = definitions.compare_rdms([squareform(pdist(x)) for x in spheres], method)
    np.testing.assert_allclose(repcheck.rsa(spheres, "euclidean", method), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("distance", "method"), [("cosine", "spearman"), *(("correlation", m) for m in METHODS)]
)
def test_batches_score_as_single_matrices_do(distance, method):
    """With ties, unequal widths and types, a large offset, and a row with no direction."""
    rng = np.random.default_rng(0)
    spheres = [rng.permuted(np.tile(np.arange(4 + i % 9) % 3, (15, 1)), axis=1) for i in range(40)]
    spheres[1:4] = spheres[1] * np.float32(0.5), spheres[2] * 0.1 + 1e3, spheres[3] * 1e-20
    spheres[4][7], model = 0, [apart(rng.normal(size=15))]
    with pytest.warns(RepcheckWarning, match="In matrix 4, row 7 is"):
        found = repcheck.rsa(spheres, distance, method, other=model)
    with pytest.warns(RepcheckWarning, match="row 7 is"):
        expected = [repcheck.rsa([x], distance, method, other=model)[0] for x in spheres]
    np.testing.assert_allclose(found, expected, atol=1e-14)


@pytest.mark.parametrize(
    "options", [("euclidean",), ("correlation", "pearson"), ("cosine", "whitened_correlation")]
)
def test_one_of_many_with_equal_distances_has_no_score(options):
    spheres = [np.eye(6) / 3 + 0.1, *np.random.default_rng(0).normal(size=(40, 6, 3))]
    with pytest.warns(RepcheckWarning, match="matrix 0 are equally far apart"):
        scores = repcheck.rsa(spheres, *options)
    assert np.isnan(scores).sum(axis=0).tolist() == [41] + [1] * 40
