import io
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import definitions
import repcheck
from repcheck._runtime import progress, threads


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
    with threads.computation():
        next(outer := threads.progress(range(2), 2, "Outer"))
        for step in threads.progress(range(4), 4, "Inner"):
            if step == 1:
                monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
        outer.close()
    assert "Outer:  25%" in sys.stderr.getvalue()


SCAN_WHILE_IMPORTING = """
import threading
from repcheck._runtime.threads import _blas

imported = threading.Event()

def scan():
    while not imported.is_set():
        _blas.__wrapped__(True)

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
