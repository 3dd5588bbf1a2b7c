import io
import os
import pickle
import signal
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker
from hypothesis import given, settings
from hypothesis import strategies as st

import definitions
import repcheck
from repcheck import InputError
from streaming_measures import assert_scores

X, Y = definitions.workload(2, 60, 4)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    no_web_pages = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options, **no_web_pages) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


def made_on_workers(mats, rows, before_chunk):
    """Dask arrays that repeat `mats` in each chunk, and call `before_chunk` for each."""

    def chunk(x, block_id=None):
        before_chunk(block_id[0])
        return np.tile(x, (rows // len(x), 1)) + block_id[0] % 3

    return [
        da.map_blocks(
            lambda block_id=None, x=x: chunk(x, block_id), chunks=((rows,) * 12, (4,)), meta=x[:0]
        )
        for x in mats
    ]


def chunkings(length):
    cuts = st.lists(st.integers(0, length), max_size=4)
    return cuts.map(lambda inner: tuple(np.diff([0, *sorted(inner), length]).tolist()))


@settings(max_examples=10)
@given(st.lists(st.tuples(chunkings(60), chunkings(4)), min_size=2, max_size=2))
def test_any_chunking_gives_the_defined_scores(chunks):
    mats = [X + 1e6, Y]
    assert_scores([da.from_array(x, c) for x, c in zip(mats, chunks, strict=True)], mats)


def test_on_a_cluster_with_unlike_chunks(client):
    mats = [x + 1e6 for x in definitions.workload(3, 30_000, 5)]
    lazy = [
        da.from_array(x, c) for x, c in zip(mats, [(4500, 2), (-1, 3), (7001, -1)], strict=True)
    ]
    assert_scores(client.persist(lazy), mats, oracle=repcheck)


def test_rows_never_reach_the_client(client, monkeypatch):
    def only_on_a_worker(_):
        get_worker()

    lazy = made_on_workers([X, Y], 6000, only_on_a_worker)
    whole = dask.compute(*lazy)
    received, gather = [], Client.gather

    def recording(*args, **kwargs):
        received.append(gather(*args, **kwargs))
        return received[-1]

    monkeypatch.setattr(Client, "gather", recording)
    accumulator = repcheck.Accumulator().update(lazy)
    scores = [
        repcheck.linear_cka(lazy)[0, 1],
        repcheck.linear_cka(accumulator)[0, 1],
        repcheck.similarity(lazy).values[0, 1],
        repcheck.similarity(lazy[:1], lazy[1:]).values[0, 0],
    ]
    np.testing.assert_allclose(scores, repcheck.linear_cka(whole)[0, 1], atol=1e-12)
    assert len(received) == 4
    assert all(len(pickle.dumps(result)) < 5000 for result in received)


def test_killing_a_worker_mid_job_leaves_the_answer_unchanged(client, tmp_path):
    def die_once(index):
        if len(list(tmp_path.glob("made-*"))) >= 6:
            try:
                with (tmp_path / "killed").open("x") as file:
                    file.write(str(os.getpid()))
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        (tmp_path / f"made-{index}").touch()

    calm = made_on_workers([X, Y], 6000, lambda _: None)
    expected = repcheck.linear_cka(calm)
    workers = set(client.run(os.getpid).values())
    scores = repcheck.linear_cka(made_on_workers([X, Y], 6000, die_once))
    assert int((tmp_path / "killed").read_text()) in workers
    np.testing.assert_array_equal(scores, expected)
    np.testing.assert_allclose(scores, repcheck.linear_cka(dask.compute(*calm)), atol=1e-12)


def test_a_bad_cell_is_named_from_the_worker(client):
    x = np.tile(X, (200, 1))
    x[5003, 2] = np.nan
    message = 'chunk of matrix "x" that starts at row 5000, row 3, column 2 is missing'
    with pytest.raises(InputError, match=message):
        repcheck.svcca({"x": da.from_array(x, (5000, 2))})


def test_vectors_filtered_rows_and_arrays_in_memory_mix():
    kept = X[:, 0] > 0
    filtered = da.from_array(X, 13)[da.from_array(kept, 13)]
    lazy = [filtered, Y[kept], da.from_array(Y[kept, 0], 5)]
    assert_scores(lazy, [X[kept], Y[kept], Y[kept, :1]])
    assert np.isnan(filtered.shape[0])


def test_a_shared_ancestor_is_computed_once():
    made = []
    (x,) = made_on_workers([X], 6000, made.append)
    repcheck.svcca([x + 1, np.tanh(x)])
    assert sorted(made) == list(range(12))


def test_refusals_come_before_any_work():
    made = []
    x, y = made_on_workers([X, Y], 60, made.append)
    refusals = {
        "rsa needs all rows": lambda: repcheck.rsa([x, y]),
        "Shuffling.* needs all rows": lambda: repcheck.similarity([x, y], permutations=9),
        "row counts differ": lambda: repcheck.svcca([x, y[1:]]),
        "3 dimensions": lambda: repcheck.svcca([x[:, :, None]]),
        "no columns": lambda: repcheck.svcca([x[:, :0]]),
        "Too few rows": lambda: repcheck.svcca([x[:1]]),
        "only arrays": lambda: repcheck.svcca([dask.delayed(X)]),
    }
    for message, call in refusals.items():
        with pytest.raises(InputError, match=message):
            call()
    assert not made


def test_only_a_matrix_that_is_tiny_in_every_chunk_is_refused():
    mats = [np.vstack([np.tile(x, (100, 1)) * 1e-200, x]) for x in (X, Y)]
    assert_scores([da.from_array(x, chunks=(6000, -1)) for x in mats], mats)
    with pytest.raises(InputError, match="values in matrix 1 .*Rescale"):
        repcheck.linear_cka([da.from_array(X), da.from_array(Y * 1e-200)])


def test_a_long_job_on_threads_shows_one_bar(monkeypatch):
    monkeypatch.setattr("repcheck._runtime.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    mats = definitions.workload(2, 40_000, 32)
    with dask.config.set(scheduler="threads", num_workers=4):
        scores = repcheck.linear_cka([da.from_array(x, chunks=(5000, -1)) for x in mats], False)
    left, right = (x - x.mean(axis=0) for x in mats)
    sizes = np.linalg.norm(left.T @ left) * np.linalg.norm(right.T @ right)
    assert scores[0, 1] == pytest.approx(np.sum((left.T @ right) ** 2) / sizes)
    shown = sys.stderr.getvalue()
    assert "Reading chunks" in shown and "Reading rows" not in shown and "\n" not in shown
