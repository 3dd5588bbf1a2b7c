import io
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import definitions
import repcheck
from repcheck._runtime import blas, progress, threads


def test_results_do_not_depend_on_the_number_of_threads():
    mats = definitions.workload(3, 40_000, 70)
    with threadpool_limits(1):
        alone = repcheck.pwcca(mats)
    with threadpool_limits(3):
        np.testing.assert_array_equal(repcheck.pwcca(mats), alone)


def test_calls_from_several_threads_leave_no_threads_or_limits_behind():
    mats = definitions.workload(3, 3000, 40)
    limits, running = threadpool_info(), threading.active_count()
    callers = [threading.Thread(target=repcheck.svcca, args=[mats]) for _ in range(4)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert (threadpool_info(), threading.active_count()) == (limits, running)


def test_an_interrupt_drops_the_tasks_that_have_not_started():
    started = []

    def task(index):
        started.append(index)
        if index == 0:
            raise KeyboardInterrupt
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        threads.parallel_map(task, range(2000))
    assert len(started) < 1000


def test_an_interrupt_does_not_wait_for_a_long_task(monkeypatch):
    monkeypatch.setattr(threads._Computation, "workers", 2)
    started, may_end, ended = threading.Event(), threading.Event(), []

    def task(index):
        if index == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        ended.append(may_end.wait(60))

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        threads.parallel_map(task, range(2))
    may_end.set()
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert ended == [True]


@pytest.mark.parametrize(
    ("is_terminal", "quiet_seconds", "shown"),
    [(True, 0, True), (False, 0, False), (True, 99, False)],
)
def test_progress_shows_for_long_work_on_a_terminal(monkeypatch, is_terminal, quiet_seconds, shown):
    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr(sys, "stderr", Screen())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
    assert threads.parallel_map(abs, [-1, -2, -3], "Counting") == [1, 2, 3]
    assert ("Counting" in sys.stderr.getvalue()) == shown


def test_a_long_first_step_shows_progress_from_its_inner_loop(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    @threads.computation
    def nested_loops():
        next(outer := threads.progress(range(2), 2, "Outer"))
        for step in threads.progress(range(4), 4, "Inner"):
            if step == 1:
                monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
        outer.close()

    nested_loops()
    assert "Outer:  25%" in sys.stderr.getvalue()


SCAN_WHILE_IMPORTING = """
import threading
from repcheck._runtime.blas import libraries

imported = threading.Event()

def scan():
    while not imported.is_set():
        libraries.__wrapped__(True)

scanner = threading.Thread(target=scan)
scanner.start()
import scipy.linalg
imported.set()
scanner.join()
print("done")
"""


def test_looking_for_blas_does_not_deadlock_with_an_import_in_another_thread():
    command = [sys.executable, "-c", SCAN_WHILE_IMPORTING]
    assert subprocess.check_output(command, text=True, timeout=120) == "done\n"


def blas_threads(_=None):
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


def test_each_worker_has_one_blas_thread():
    with threadpool_limits(2):
        assert threads.parallel_map(blas_threads, range(8)) == [{1}] * 8
        assert blas_threads() == {2}


@pytest.mark.parametrize("first_in_leaves_first", [True, False])
def test_overlapping_calls_each_get_their_limit_back(first_in_leaves_first):
    inside, may_leave, seen = threading.Event(), threading.Event(), []

    @threads.computation
    def wait():
        seen.append(blas_threads())
        inside.set()
        may_leave.wait()
        seen.append(blas_threads())

    def call_and_look():
        wait()
        left.wait()
        seen.append(blas_threads() == before)

    left, before, other = threading.Event(), blas_threads(), threading.Thread(target=call_and_look)

    @threads.computation
    def overlap():
        other.start()
        inside.wait()
        while not first_in_leaves_first and len(seen) < 2:
            may_leave.set()
            time.sleep(0.001)

    overlap()
    may_leave.set()
    while len(seen) < 2 or blas._HOLDERS:
        time.sleep(0.001)
    left.set()
    other.join()
    assert seen == [{1}, {1}, True] and blas_threads() == before


def interrupted_at(step, call):
    """Interrupt the runtime as a call starts or ends, as Python may. False past the last."""
    folder, steps = str(Path(threads.__file__).parent), iter(range(step, -1, -1))

    def interrupt(frame, event, called):
        # Python looks for no signal between taking a lock and entering its block.
        looks = event in ("call", "return") or (
            event == "c_return" and called.__name__ != "__enter__"
        )
        if looks and frame.f_code.co_filename.startswith(folder) and next(steps, None) == 0:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return next(steps, None) is None


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_at_any_step_leaves_nothing_behind():
    before, running, step = blas_threads(), threading.active_count(), 0
    while interrupted_at(step, lambda: threads.parallel_map(abs, [1, 2])):
        assert (blas_threads(), threading.active_count()) == (before, running), step
        step += 1
    assert step > 50
    other = threading.Thread(target=threads.parallel_map, args=[abs, [1, 2]], daemon=True)
    other.start()
    other.join(30)
    assert not other.is_alive()


FORK_DURING_CALLS = """
import os, signal, threading, numpy as np, repcheck
from threadpoolctl import threadpool_info

limits = lambda: {library["num_threads"] for library in threadpool_info()}
mats = list(np.random.default_rng(0).normal(size=(2, 50, 5)))
seen = repcheck.Accumulator().update(mats)
expected, before, done = repcheck.svcca(mats), limits(), threading.Event()

def keep_calling():
    while not done.is_set():
        repcheck.svcca(mats), seen.update(mats)

threading.Thread(target=keep_calling, daemon=True).start()
failures = 0
for _ in range(40):
    if (child := os.fork()) == 0:
        signal.alarm(20)
        restored = limits() == before
        right = (repcheck.svcca(mats) == expected).all() and seen.update(mats).n_rows % 50 == 0
        os._exit(not (restored and right and limits() == before))
    failures += os.waitpid(child, 0)[1] != 0
    if failures:
        break
print(failures, flush=True)
os._exit(0)
"""


def test_the_child_of_a_fork_during_another_thread_s_call_works():
    command = [sys.executable, "-W", "ignore", "-c", FORK_DURING_CALLS]
    assert subprocess.check_output(command, text=True, timeout=120) == "0\n"


@pytest.mark.parametrize(
    ("variable", "cpus", "workers"),
    [("3", 8, 3), ("2,1", 8, 2), ("", 8, 8), ("6", 4, 4), ("0", 4, 4)],
)
def test_an_unseen_blas_follows_the_variable_and_the_quota(monkeypatch, variable, cpus, workers):
    monkeypatch.setattr(blas, "libraries", lambda _: [])
    monkeypatch.setattr(joblib, "cpu_count", lambda: cpus)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads.computation(threads.worker_count)() == workers
