import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import definitions
import repcheck
from repcheck import Accumulator, InputError
from streaming_measures import accumulated, assert_scores

X, Y = definitions.workload(2, 60, 4)


def merged(mats, cuts):
    """Each piece is summed alone, so that even one row is merged as moments."""
    pieces = zip(*(np.split(x, cuts) for x in mats), strict=True)
    return reduce(Accumulator.merge, (Accumulator().update(piece) for piece in pieces))


@given(
    seed=st.integers(0, 99),
    cuts=st.lists(st.integers(0, 80), max_size=12).map(sorted),
    offset=st.sampled_from([0, 1e6, -1e6]),
    drift=st.sampled_from([0, 1]),
)
def test_any_cuts_give_the_defined_scores(seed, cuts, offset, drift):
    trend = drift * np.arange(80)[:, None] / 10
    mats = [x[:, i:] + offset + trend for i, x in enumerate(definitions.workload(3, 80, 5, seed))]
    accumulator = Accumulator()
    for piece in zip(*(np.split(x, cuts) for x in mats), strict=True):
        accumulator.update(piece)
    assert accumulator.n_rows == 80
    assert_scores(accumulator, mats)
    assert_scores(merged(mats, cuts), mats)


def test_one_row_at_a_time_with_a_large_offset():
    mats = [X + 1e6, Y - 1e6]
    assert_scores(accumulated(mats, 1), mats)
    assert_scores(merged(mats, range(1, 60)), mats)


@pytest.mark.parametrize("batch_rows", [37, 3000, 8191, 8192, 140_000])
def test_batches_on_either_side_of_every_buffer(batch_rows):
    mats = [x + 1e6 for x in definitions.workload(2, max(20_000, batch_rows + 1), 6)]
    assert_scores(accumulated(mats, batch_rows), mats, oracle=repcheck)


def test_many_columns_are_summed_by_panels():
    mats = definitions.workload(6, 2100, 130)
    accumulator = merged(mats, [2060])
    for name in ("procrustes", "lin_reg", "linear_cka"):
        function = getattr(repcheck, name)
        np.testing.assert_allclose(function(accumulator), function(mats), atol=1e-9)


@pytest.mark.parametrize("cuts", [[], [1, 2, 3], [100, 101, 250]])
def test_dead_duplicate_and_one_hot_columns_stream(cuts):
    x, y = definitions.workload(2, 300, 4)
    late = np.where(np.arange(300) > 260, x[:, 0] ** 2, 0)
    one_hot = np.eye(3)[np.arange(300) // 100]
    awkward = np.column_stack([x * [1e-13, 1, 1, 1e13], x[:, 1] + 1e6, np.full(300, 0.1), late])
    expected = definitions.cca([np.column_stack([x, late]), y, one_hot[:, :2]])
    np.testing.assert_allclose(
        repcheck.cca(merged([awkward, y, one_hot], cuts)), expected, atol=1e-8
    )


def test_single_precision_keeps_its_rank_rule():
    x = X.astype(np.float32)
    summed = np.column_stack([x, x[:, 0] + x[:, 1]])
    streamed = repcheck.lin_reg(accumulated([summed, Y], 7))
    np.testing.assert_allclose(streamed, repcheck.lin_reg([summed, Y]), atol=1e-9)


@pytest.mark.parametrize("name", ["cca", "pwcca", "lin_reg", "svcca"])
@pytest.mark.parametrize("both", [False, True])
def test_ill_conditioned_columns_are_right_or_refused(name, both):
    rng, function, refused = np.random.default_rng(0), getattr(repcheck, name), []
    x, y = definitions.workload(2, 400, 6)
    for digits in range(1, 13):
        turns = np.linalg.qr(rng.normal(size=(2, 6, 6)))[0]
        mix = turns[0] * np.logspace(0, -digits, 6) @ turns[1]
        mats = [x @ mix, y @ mix if both else y]
        try:
            streamed = function(merged(mats, range(3, 400, 20)))
        except InputError as error:
            assert "too nearly dependent" in str(error)
            refused.append(digits)
        else:
            np.testing.assert_allclose(streamed, function(mats), rtol=0, atol=1e-7)
    assert min(refused, default=99) > 3
    assert bool(refused) == (name != "svcca")


@pytest.mark.parametrize("size", [1e2, 1e3, 1e4, 1e8])
@pytest.mark.parametrize("row", [0, 30])
def test_an_outlier_is_right_or_refused_in_debiased_cka(size, row):
    x = X.copy()
    x[row] = size
    try:
        streamed = repcheck.linear_cka(merged([x, Y], [1, 20, 40]))
    except InputError as error:
        assert size > 1e2 and "cannot resolve" in str(error)
    else:
        np.testing.assert_allclose(streamed, repcheck.linear_cka([x, Y]), rtol=0, atol=1e-7)


def test_a_constant_matrix_is_nan_and_harms_no_other():
    accumulator = merged([X, np.full((60, 2), 0.1), Y], [7, 8])
    with pytest.warns(repcheck.RepcheckWarning, match="matrix 1"):
        scores = repcheck.linear_cka(accumulator)
    assert np.isnan(scores[1]).all()
    np.testing.assert_allclose(scores[::2, ::2], definitions.linear_cka([X, Y]))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ([X, np.where(Y.max() == Y, np.nan, Y)], "In matrix 1, row .* is missing"),
        ([X, Y[:, :3]], "matrix 1 had 4 column.* has 3"),
        ([X, Y[:5]], "row counts differ"),
        ([X[:0], Y], "row counts differ"),
        ([X], "lacks matrix 1"),
        ([X, Y, Y], "adds matrix 2"),
        ({"x": X, "y": Y}, 'adds matrix "x"'),
        ([X, Y.astype(complex)], "Complex"),
        ([np.tile(X, (90, 1)), np.full((5400, 4), np.inf)], "infinite"),
        (X, "must be a list of matrices"),
        ([], "empty"),
    ],
)
def test_a_rejected_batch_changes_nothing(batch, message):
    accumulator, untouched = accumulated([X, Y], 25), accumulated([X, Y], 25)
    with pytest.raises(InputError, match=message):
        accumulator.update(batch)
    assert pickle.dumps(accumulator.update([Y, X])) == pickle.dumps(untouched.update([Y, X]))


def test_a_rejected_first_batch_settles_nothing():
    accumulator = Accumulator()
    with pytest.raises(InputError):
        accumulator.update([[[np.nan]]])
    with pytest.raises(repcheck.TooLargeError, match="1,000,000 columns"):
        accumulator.update([np.ones((2, 1_000_000))])
    assert_scores(accumulator.update([X, Y]), [X, Y])


def test_batches_are_copied_and_never_modified():
    accumulator, reused = Accumulator(), np.empty((2, 10, 4))
    for start in range(0, 60, 10):
        reused[:] = X[start : start + 10], Y[start : start + 10]
        accumulator.update(list(reused))
        np.testing.assert_array_equal(reused[0], X[start : start + 10])
    assert_scores(accumulator, [X, Y])


def test_names_match_in_any_order():
    first = (
        Accumulator()
        .update({"x": X[:20], "y": Y[:20, :3]})
        .update({"y": Y[20:40, :3], "x": X[20:40]})
    )
    whole = first.merge(Accumulator().update({"y": Y[40:, :3], "x": X[40:]}))
    assert whole.widths == {"x": 4, "y": 3}
    assert repcheck.similarity(whole).row_labels == ["x", "y"]
    assert_scores(whole, [X, Y[:, :3]])


def test_columns_are_matched_by_name_in_batches_and_in_merging():
    frame, third = pd.DataFrame(X, columns=list("abcd")), len(X) // 3
    first = Accumulator().update([frame[:third], Y[:third]])
    first.update([frame[list("dcba")][third : 2 * third], Y[third : 2 * third]])
    last = Accumulator().update([frame[list("bdac")][2 * third :], Y[2 * third :]])
    assert_scores(first.merge(last), [X, Y])
    with pytest.raises(InputError, match='matrix 0 in this batch.*"d" is missing; "e" is extra'):
        first.update([frame.rename(columns={"d": "e"}), Y])


def test_row_numbers_are_noticed_in_batches_of_one_row():
    frame = pd.DataFrame({"Unnamed: 0": np.arange(60), "a": X[:, 0]})
    with pytest.raises(InputError, match="row numbers"):
        accumulated([frame], 1)


def test_a_sliced_out_row_is_a_row_once_the_widths_are_known():
    with pytest.raises(InputError, match="one row or one column"):
        Accumulator().update([X[0], Y[0]])
    accumulator = Accumulator().update([X[:2], Y[:2], Y[:2, 0]])
    for x, y in zip(X[2:], Y[2:], strict=True):
        accumulator.update([x, y, y[:1]])
    assert_scores(accumulator, [X, Y, Y[:, :1]])


def test_containers_may_change_between_batches():
    x, y = np.round(4 * X), np.round(4 * Y)
    kinds = [pd.DataFrame, scipy.sparse.csr_array, np.ndarray.tolist, np.int16, np.asfortranarray]
    accumulator = Accumulator()
    for kind, rows in zip(kinds, np.split(np.arange(60), 5), strict=True):
        accumulator.update([kind(x[rows]), kind(y[rows])])
    assert_scores(accumulator, [x, y])


def test_merging_copying_and_scoring_leave_an_accumulator_alone():
    first, second = Accumulator().update([X[:30], Y[:30]]), Accumulator().update([X[30:], Y[30:]])
    repcheck.svcca(first)
    twins = [copy.copy(first), pickle.loads(pickle.dumps(first)), first.merge(Accumulator())]
    assert_scores(Accumulator().merge(first).merge(second), [X, Y])
    for twin in twins:
        assert_scores(twin.update([X[30:], Y[30:]]), [X, Y])
    assert (first.n_rows, second.n_rows) == (30, 30)
    assert_scores(first.update([X[30:], Y[30:]]), [X, Y])
    with pytest.raises(TypeError, match="update"):
        first.merge([X, Y])


def test_too_few_rows():
    for accumulator in (Accumulator(), Accumulator().update([X[:1], Y[:1]])):
        with pytest.raises(InputError, match="Too few rows"):
            repcheck.svcca(accumulator)


def test_similarity_streams_unless_it_needs_rows():
    accumulator = accumulated([X, Y], 7)
    streamed, whole = (repcheck.similarity(s, measure="svcca") for s in (accumulator, [X, Y]))
    np.testing.assert_allclose([streamed.values, streamed.chance], [whole.values, whole.chance])
    for needs_rows in [{"permutations": 9}, {"interval": 0.95}, {"measure": "pwcca"}]:
        with pytest.raises(TypeError, match="needs all rows"):
            repcheck.similarity(accumulator, **needs_rows)


@pytest.mark.parametrize("name", ["cka", "hsic", "rsa", "mutual_knn", "distance_correlation"])
def test_a_measure_that_needs_all_rows_says_so(name):
    with pytest.raises(TypeError, match=f"{name} needs all rows"):
        getattr(repcheck, name)(accumulated([X, Y], 7))


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_rows():
    batch = definitions.workload(2, 1000, 16)

    def stream(batches):
        return peak_bytes(lambda: reduce(Accumulator.update, [batch] * batches, Accumulator()))

    assert stream(400) < 1.5 * stream(20)


def test_memory_maps_are_read_by_blocks(tmp_path):
    mats = [np.tile(x, (600, 1)).astype(np.float32) for x in definitions.workload(2, 1000, 16)]
    for index, x in enumerate(mats):
        np.save(tmp_path / f"{index}.npy", x)
    mapped = [np.load(tmp_path / f"{index}.npy", mmap_mode="r") for index in range(2)]
    accumulator = Accumulator()
    assert peak_bytes(lambda: accumulator.update(mapped)) < mats[0].nbytes / 2
    expected = definitions.procrustes([x[:1000].astype(float) for x in mats])
    np.testing.assert_allclose(repcheck.procrustes(accumulator), expected, atol=1e-9)


@pytest.mark.parametrize("tiny", [1e-35, 1e-150, 1e-300])
def test_a_batch_of_tiny_values_counts_like_any_other(tiny):
    mats = [np.vstack([x[:3] * tiny, x[3:]]) for x in (X, Y)]
    assert_scores(accumulated(mats, 1), mats)
    assert_scores(merged(mats, [3]), mats)


@pytest.mark.parametrize("tiny", [1e-35, 1e-150, 1e-300])
def test_a_matrix_that_is_tiny_in_every_batch_is_refused(tiny):
    with pytest.raises(InputError, match="values in matrix 1 .*Rescale"):
        repcheck.linear_cka(accumulated([X, Y * tiny], 7))


def test_threads_may_share_an_accumulator():
    mats, accumulator = definitions.workload(2, 100_000, 4), Accumulator()

    def add(start):
        accumulator.update([x[start : start + 500] for x in mats])
        return repcheck.cca(accumulator) if start % 10_000 == 0 else None

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(0, 100_000, 500)))
    assert accumulator.n_rows == 100_000
    np.testing.assert_allclose(repcheck.cca(accumulator), definitions.cca(mats))
