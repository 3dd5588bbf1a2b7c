"""Jobs that cannot fit are refused at once, whatever sets the limit."""

import itertools
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import FastICA

import repcheck
from repcheck._runtime import memory

GIB = 2**30
UNDER_A_LIMIT = """
import resource, sys, numpy as np, repcheck
resource.setrlimit(getattr(resource, sys.argv[1]), (4 * 2**30, resource.RLIM_INFINITY))
try:
    repcheck.rsa(list(np.random.default_rng(0).normal(size=(2, 24_000, 4))))
except repcheck.TooLargeError as error:
    print(error)
"""


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_limit_on_the_process_counts(limit):
    said = subprocess.check_output([sys.executable, "-c", UNDER_A_LIMIT, limit], text=True)
    assert said.startswith("Ranking all 287,988,000 pairs")


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": GIB, "memory.current": 900, "memory.stat": "inactive_file 500"}),
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": GIB, "job/memory.current": 400},
        ),
        (
            "5:cpu:/\n4:memory:/docker/unseen",
            {
                "memory/memory.limit_in_bytes": GIB,
                "memory/memory.usage_in_bytes": 900,
                "memory/memory.stat": "active_file 7\ntotal_active_file 500",
            },
        ),
    ],
)
def test_a_control_group_counts_less_its_cached_files(monkeypatch, tmp_path, own, files):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert memory.available_bytes() == GIB - 400


X = np.random.default_rng(0).normal(size=(20, 2))
MANY = [X] * 100_000


@pytest.mark.parametrize(
    "job",
    [
        lambda: repcheck.svcca(MANY),
        lambda: repcheck.similarity(MANY, [X]),
        lambda: repcheck.similarity([X], MANY),
        lambda: repcheck.consistency(MANY[:10_000]),
        lambda: repcheck.Accumulator().update(MANY),
        lambda: repcheck.ConsistencyEnsemble(FastICA(), random_states=10**9).fit(X),
        lambda: repcheck.ConsistencyEnsemble(FastICA(), random_states=9000).fit(X),
        lambda: repcheck.ConsistencyEnsemble(FastICA(), random_states=itertools.count()).fit(X),
        lambda: repcheck.ICA().fit(sparse.eye_array(100_000, 30_000, format="csr")),
    ],
)
def test_a_vast_job_is_refused_before_it_takes_memory(monkeypatch, job):
    monkeypatch.setattr(memory, "available_bytes", lambda: 16 * GIB)
    repcheck.ICA, repcheck.ConsistencyEnsemble, repcheck.similarity  # noqa: B018
    tracemalloc.start()
    try:
        with pytest.raises(repcheck.TooLargeError):
            job()
        assert tracemalloc.get_traced_memory()[1] < GIB / 16
    finally:
        tracemalloc.stop()


def test_memory_that_runs_out_all_the_same_gives_our_error(monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda _: np.empty(2**60, np.uint8))
    with pytest.raises(repcheck.TooLargeError, match="Memory ran out"):
        repcheck.svcca([X, X])
