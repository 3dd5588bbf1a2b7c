import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

import definitions
import repcheck

NAMES = ["svcca", "cca", "pwcca", "lin_reg", "dot_product", "procrustes", "matched_correlation"]
WHOLE_SPAN = ["cca", "pwcca", "lin_reg"]
seeds = st.integers(0, 2**32 - 1)
allow_saturation = pytest.mark.filterwarnings("ignore:There are too few rows")


def assert_defined(name, mats, **options):
    expected = getattr(definitions, name)([np.asarray(m, float) for m in mats], **options)
    np.testing.assert_allclose(getattr(repcheck, name)(mats, **options), expected, 1e-9, 1e-9)


def related(rng, rows, widths):
    signal = rng.normal(size=(rows, 3))
    return [signal @ rng.normal(size=(3, w)) + rng.normal(size=(rows, w)) + 2 for w in widths]


@pytest.mark.parametrize("name", NAMES)
@given(seed=seeds, widths=st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_matches_the_definition(name, seed, widths):
    assert_defined(name, related(np.random.default_rng(seed), 40, widths))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(2, 40_000, 8), (40, 2500, 9), (5, 2100, 150), (3, 300, 70)])
def test_matches_the_definition_across_blocks_and_panels(name, shape):
    assert_defined(name, definitions.workload(*shape))


@given(seed=seeds, variance=st.floats(0.05, 0.9999), summary=st.sampled_from(["yanai", "pillai"]))
def test_svcca_options(seed, variance, summary):
    mats = related(np.random.default_rng(seed), 60, [9, 5, 14])
    assert_defined("svcca", mats, summary_type=summary, variance=variance)


@allow_saturation
@pytest.mark.parametrize("name", NAMES)
def test_wide_matrices_of_low_rank(name):
    rng = np.random.default_rng(1)
    mats = [rng.normal(size=(30, rank)) @ rng.normal(size=(rank, 1500)) for rank in (4, 7)]
    assert_defined(name, [*mats, rng.normal(size=(30, 5))])


@allow_saturation
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"pwcca"}))
def test_wide_matrices_of_full_rank(name):
    assert_defined(name, definitions.workload(3, 25, 80))


def test_svcca_removes_noise():
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(2000, 5))
    mats = [signals @ rng.normal(size=(5, 50)) + rng.normal(0, 0.05, (2000, 50)) for _ in "xy"]
    assert repcheck.svcca(mats)[0, 1] > 0.999


@pytest.mark.parametrize("name", ["svcca", *WHOLE_SPAN, "procrustes"])
def test_a_copy_scores_one(name):
    dense = np.random.default_rng(0).normal(size=(1000, 200))
    for x in dense, np.eye(3)[np.arange(60) % 3]:
        assert getattr(repcheck, name)([x, x.copy()])[0, 1] == pytest.approx(1, abs=1e-12)


def test_svcca_does_not_cut_among_equal_variances():
    classes = np.eye(150)[np.arange(600) % 150]
    assert repcheck.svcca([classes, classes[:, ::-1]])[0, 1] == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("condition", [1e2, 1e3, 1e5, 1e7, 1e9])
@pytest.mark.parametrize(("rows", "width"), [(200, 8), (20_000, 8), (500, 131)])
def test_ill_conditioning_costs_only_its_own_digits(condition, rows, width):
    rng = np.random.default_rng(2)
    x, y = related(rng, rows, [width, width])
    left, right = ortho_group.rvs(width, 2, rng)
    mixing = left * np.geomspace(1, 1 / condition, width) @ right
    expected = definitions.cca([x, y])[0, 1]
    tolerance = max(1e-11, 1e-15 * condition)
    assert repcheck.cca([x @ mixing, y @ mixing.T])[0, 1] == pytest.approx(expected, abs=tolerance)
    everything = repcheck.svcca([x @ mixing, y], variance=1)[0, 1]
    assert everything == pytest.approx(expected, abs=tolerance)


def test_svcca_keeps_its_digits_when_asked_for_nearly_all_variance():
    x, y = related(np.random.default_rng(3), 300, [6, 6])
    steep = x * np.geomspace(1, 1e-7, 6) @ ortho_group.rvs(6, random_state=0)
    assert_defined("svcca", [steep, y], variance=1 - 1e-11)


@given(seed=seeds, exponents=st.lists(st.integers(-13, 13), min_size=4, max_size=4))
def test_cca_ignores_units_offsets_and_dead_or_duplicate_columns(seed, exponents):
    x, y = (np.round(m * 64) / 64 for m in related(np.random.default_rng(seed), 50, [4, 3]))
    units = x * 10.0 ** np.array(exponents)
    awkward = np.column_stack([np.full(50, 0.1), units, 3 * units[:, 1], x[:, 0] + 1e8])
    expected = definitions.cca([x, y])
    np.testing.assert_allclose(repcheck.cca([awkward, y + [1e8, 0, -1e8]]), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("unit", [1e-2, 1, 1e3])
def test_rounding_in_a_narrow_dtype_is_not_a_dimension(dtype, unit):
    x, y = related(np.random.default_rng(4), 500, [3, 6])
    dependent = (np.column_stack([x, -x.sum(axis=1)]) * unit).astype(dtype)
    tolerance = 10 * np.finfo(dtype).eps
    assert repcheck.cca([dependent, y])[0, 1] == pytest.approx(
        definitions.cca([x, y])[0, 1], abs=float(tolerance)
    )


def test_a_matrix_that_varies_only_by_rounding_has_no_span():
    x = np.where(np.arange(20) % 2, 0.3, 0.1 + 0.2)
    with pytest.warns(repcheck.RepcheckWarning, match="matrix 0 vary by no more than"):
        assert np.isnan(repcheck.cca([x, np.arange(20)])[0]).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [("svcca", {}), ("cca", {"summary_type": "pillai"}), ("pwcca", {}), ("lin_reg", {})],
)
def test_too_few_rows_warn_with_the_score_of_unrelated_data(name, options):
    rng = np.random.default_rng(5)
    draws = [[rng.normal(size=(50, 30)), rng.normal(size=(50, 35))] for _ in range(10)]
    typical = np.mean([getattr(definitions, name)(mats, **options)[0, 1] for mats in draws])
    with pytest.warns(repcheck.RepcheckWarning, match="whatever the data") as caught:
        getattr(repcheck, name)(draws[0], **options)
    (warning,) = caught
    stated = float(str(warning.message).partition("would score about ")[2][:4])
    assert stated == pytest.approx(typical, abs=0.02)


def test_ranks_that_just_fit_do_not_warn():
    rng = np.random.default_rng(6)
    with warnings.catch_warnings(action="error"):
        assert_defined("cca", [rng.normal(size=(11, 4)), rng.normal(size=(11, 6))])


@allow_saturation
@given(seed=seeds)
def test_pwcca_with_tied_correlations_ignores_row_order(seed):
    rng = np.random.default_rng(seed)
    design = np.indices((2,) * 5).reshape(5, -1).T * 1.0
    tied_at_one = [rng.normal(size=(32, 20)), rng.normal(size=(32, 22))]
    tied_at_zero = [
        design[:, :4] @ rng.normal(size=(4, 4)),
        design[:, 3:] @ rng.normal(size=(2, 2)),
    ]
    order = rng.permutation(32)
    for mats in tied_at_one, tied_at_zero:
        reordered = repcheck.pwcca([m[order] for m in mats[::-1]])
        np.testing.assert_allclose(reordered, repcheck.pwcca(mats), atol=1e-9)


def test_pwcca_gives_a_tied_block_its_mean_weight():
    """The definition picks one basis of the block; a slight nudge makes that pick random."""
    rng = np.random.default_rng(7)
    shared, own = rng.normal(size=(40, 2)), rng.normal(size=(2, 40, 2))
    mats = [np.hstack([shared, part]) @ rng.normal(size=(4, 4)) for part in own]
    bases = [np.linalg.qr(m - m.mean(axis=0))[0] for m in mats]
    nudges = (
        [mats[0] + 1e-4 * rng.normal(size=(40, 4)) @ bases[0].T @ mats[0], mats[1]]
        for _ in range(600)
    )
    average = np.mean([definitions.pwcca(nudged)[0, 1] for nudged in nudges])
    assert repcheck.pwcca(mats)[0, 1] == pytest.approx(average, abs=2e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_extra_memory_stays_below_the_input(dtype):
    mats = [m.astype(dtype) for m in definitions.workload(3, 100_000, 32)]
    tracemalloc.start()
    repcheck.svcca(mats)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(m.nbytes for m in mats)


def test_the_warning_starts_where_the_first_correlation_is_forced():
    x, y = np.random.default_rng(0).normal(size=(2, 11, 6))
    assert repcheck.cca([x[:, :5], y[:, :5]])[0, 1] < 1
    with pytest.warns(repcheck.RepcheckWarning, match="so 1 of their canonical"):
        repcheck.cca([x, y[:, :5]])
