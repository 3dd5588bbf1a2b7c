"""What the table of measures promises, checked for every row."""

import inspect
import pickle
from itertools import permutations

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.stats import ortho_group

import definitions
import repcheck
from measure_paths import fast, plain
from repcheck._measures.protocol import all_pairs
from repcheck._measures.table import INVARIANCES, MEASURES

ROWS, WIDTH = 60, 6
CHANGES = {
    "shift": lambda x, rng: x + rng.normal(0, 3, WIDTH),
    "scale": lambda x, rng: x * 10.0 ** rng.choice([-13, -6, 6, 13]),
    "rotation": lambda x, rng: x @ ortho_group.rvs(WIDTH, random_state=rng),
    "invertible map": lambda x, rng: (
        x @ ortho_group.rvs(WIDTH, 1, rng) * np.geomspace(1, 99, WIDTH)
    ),
    "column order": lambda x, rng: x[:, rng.permutation(WIDTH)],
}
NEIGHBOUR_MEASURES = [
    "mutual_knn",
    "jaccard_knn",
    "rank_similarity",
    "second_order_cosine",
    "cknna",
]
VARIANTS = [
    *((name, {}) for name in MEASURES),
    *((name, {"summary_type": "Pillai"}) for name in ["svcca", "cca"]),
    ("linear_cka", {"debiased": False}),
    *(
        (name, {"kernel_type": kernel, "estimator": estimator})
        for name in ["cka", "hsic"]
        for kernel, estimator in [("linear", "lange"), ("rbf_mean", "song"), ("rbf_dualmed", None)]
    ),
    ("rsa", {"distance": "euclidean", "method": "pearson"}),
    *(("rsa", {"method": method}) for method in ["kendall", "rho_a", "cosine"]),
    *(("rsa", {"method": method}) for method in ["whitened_cosine", "whitened_correlation"]),
    ("pwcca", {"one_sided": True}),
    ("gulp", {"penalty": 0.05}),
    ("ridge_predictivity", {"penalties": [0.3, 30], "folds": 2, "series": False}),
    *((name, {"distance": "euclidean"}) for name in NEIGHBOUR_MEASURES),
    ("second_order_cosine", {"similarities": True}),
    *(("cknna", {"form": "formula", "distance": d}) for d in ["cosine", "euclidean"]),
    ("information_imbalance", {"k": 3, "distance": "cosine"}),
    ("rsm_difference", {"norm": 2}),
    ("uniformity_difference", {"t": 0.5, "sphere": True}),
]
every_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=list(MEASURES))
every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)


def with_a_factor(rng, rows, width, mean=1):
    """Correlated columns, which `feature_corrected_cka` needs."""
    return rng.normal(mean, size=(rows, width)) + np.linspace(-2, 2, rows)[:, None]


def pair(rng):
    x = with_a_factor(rng, ROWS, WIDTH, mean=0)
    return x, np.tanh(x @ rng.normal(size=(WIDTH, 5))) + rng.normal(size=(ROWS, 5)) + x[:, :1]


def relative_change(measure, invariance, seed):
    rng = np.random.default_rng(seed)
    x, y = pair(rng)
    before, after = (measure.function([m, y]) for m in (x, CHANGES[invariance](x, rng)))
    return np.abs(after[[0, 1], [1, 0]] / before[[0, 1], [1, 0]] - 1).max()


@every_measure
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32 - 1))
def test_invariances_that_it_has(measure, seed):
    for invariance in measure.invariances:
        assert relative_change(measure, invariance, seed) < 1e-9, invariance


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")  # of units that do not suit
@every_measure
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32 - 1))
def test_invariances_that_it_must_lack(measure, seed):
    for invariance in set(INVARIANCES) - measure.invariances:
        changes = [relative_change(measure, invariance, seed + i) for i in range(4)]
        assert max(changes) > 1e-4, invariance


@every_measure
def test_other_gives_a_corner_of_all_pairs(measure):
    mats = [*pair(np.random.default_rng(0)), pair(np.random.default_rng(1))[0]]
    found = measure.function(mats[:1], other=mats[1:])
    np.testing.assert_allclose(found, measure.function(mats)[:1, 1:], 1e-9, 1e-12)


@every_measure
def test_large_offsets_and_dead_columns(measure):
    x, y = (np.round(m * 1024) / 1024 for m in pair(np.random.default_rng(0)))
    shifted = "shift" in measure.invariances
    awkward = np.column_stack([x + 1e8 * shifted, np.full(ROWS, 0.1 * shifted)])
    expected = measure.function([np.column_stack([x, np.zeros(ROWS)]), y])
    np.testing.assert_allclose(measure.function([awkward, y]), expected, 1e-9, 1e-12)


@every_measure
def test_row_order_and_inputs_and_global_randomness_are_untouched(measure):
    rng = np.random.default_rng(1)
    mats = pair(rng)
    copies, state, order = [m.copy() for m in mats], np.random.get_state(), rng.permutation(ROWS)
    scores = measure.function(mats)
    if "folds" in measure.defaults:  # each row must keep its fold and its margin
        order = rng.permuted(np.arange(ROWS).reshape(-1, 3), axis=1).ravel()
    np.testing.assert_allclose(measure.function([m[order] for m in mats]), scores, 1e-9)
    np.testing.assert_equal([mats, np.random.get_state()], [copies, state])
    assert np.allclose(scores, scores.T, 1e-12, 0) == measure.is_symmetric({})
    if not np.isnan(measure.best):
        assert measure.sign * (scores[0, 0] - scores[0, 1]) > 0
        slack = {"ridge_predictivity": 1e-6, "information_imbalance": 2.1 / ROWS}
        assert np.abs(scores.diagonal() - measure.best).max() <= slack.get(measure.name, 0)


@every_measure
def test_a_constant_matrix_harms_no_other_pair(measure):
    x, y = pair(np.random.default_rng(2))
    with pytest.warns(repcheck.RepcheckWarning, match='"flat"') as caught:
        scores = measure.function({"x": x, "flat": np.tile([0.1, 2], (ROWS, 1)), "y": y})
    assert len(caught) == 1
    assert np.isnan(scores[1]).all() and np.isnan(scores[:, 1]).all()
    np.testing.assert_array_equal(scores[::2, ::2], measure.function([x, y]))


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")  # of so few rows
@every_variant
def test_closed_form_chance_is_the_mean_over_all_orders(name, options):
    rng = np.random.default_rng(4)
    if "k" in MEASURES[name].defaults:
        options = options | {"k": 3}
    if "folds" in MEASURES[name].defaults:
        options = {"folds": 2}
    mats = [with_a_factor(rng, 6, width) + np.arange(6)[:, None] for width in (3, 4)]
    prepared, pairs = fast(name, mats, **options), all_pairs(2)
    chance = prepared.chance(pairs)
    assert (chance is not None) == MEASURES[name].holds(MEASURES[name].closed_chance, options)
    if chance is not None:
        every_order = np.array(list(permutations(range(6))))
        mean = prepared.shuffled_scores(pairs, every_order).mean(axis=0)
        np.testing.assert_allclose(chance, mean, 1e-9, 1e-12)


@every_variant
@pytest.mark.parametrize("rows", [ROWS, 300])
def test_fast_paths_are_the_plain_one(name, options, rows):
    rng = np.random.default_rng(3)
    if name == "rtd" or options.get("method") == "kendall":
        rows = min(rows, 75)  # their definitions are slow
    mats = [with_a_factor(rng, rows, width) for width in (6, 5, 9)]
    orders, pairs = np.array([rng.permutation(rows) for _ in range(2)]), all_pairs(3, False)
    quick, slow = fast(name, mats, **options), plain(name, mats, **options)
    np.testing.assert_allclose(quick.scores(pairs), slow.scores(pairs), 1e-9, 1e-12)
    shuffled = slow.shuffled_scores(pairs, orders)
    np.testing.assert_allclose(quick.shuffled_scores(pairs, orders), shuffled, 1e-9, 1e-12)
    typed = {key: value.lower() for key, value in options.items() if isinstance(value, str)}
    given = {key: value for key, value in options.items() if value is not None} | typed
    defined = getattr(definitions, name)([mats[0], mats[1][orders[0]]], **given)
    assert shuffled[0, 1] == pytest.approx(defined[0, 1], rel=1e-8, abs=1e-11)


@every_measure
def test_its_function_is_public_and_names_a_wrong_option(measure):
    function = getattr(repcheck, measure.name)
    assert measure.name in repcheck.__all__ and pickle.loads(pickle.dumps(function)) is function
    assert list(inspect.signature(function).parameters) == ["mats", *measure.defaults, "other"]
    assert all(f"\n{name} : " in function.__doc__ for name in ["mats", *measure.defaults])
    with pytest.raises(repcheck.InputTypeError, match=f"{measure.name} has no option kk. It"):
        function([[1, 2], [2, 1]], kk=1)


def test_the_listing_says_which_measures_stream():
    mats = pair(np.random.default_rng(5))
    accumulator, table = repcheck.Accumulator().update(mats), repcheck.list_measures()
    assert table["measure"].tolist() == list(MEASURES)
    assert table.set_index("measure").loc["svcca", "options"] == "summary_type, variance"
    for name, streams in zip(table["measure"], table["streams"], strict=True):
        function = getattr(repcheck, name)
        if streams:
            np.testing.assert_allclose(function(accumulator), function(mats), 1e-9)
        else:
            with pytest.raises(repcheck.InputTypeError, match="needs all rows"):
                function(accumulator)
