import multiprocessing
import threading

import pytest

from vreg.launch import workers


def meet(count):
    """Runs `count` tasks that can only finish together, and returns their threads."""
    barrier, threads = threading.Barrier(count + 1, timeout=60), set()

    def task():
        threads.add(threading.current_thread())
        barrier.wait()

    workers.run_all([task] * count, barrier.wait, barrier.abort)
    return threads


def test_tasks_run_at_once_on_threads_that_are_used_again(monkeypatch):
    monkeypatch.setattr(workers, "_idle", [])  # whatever threads earlier tests have left
    rounds = [meet(8) for _ in range(50)]
    assert all(len(threads) == 8 for threads in rounds)
    assert len(set().union(*rounds)) == 8


@pytest.mark.filterwarnings("ignore:This process.*multi-threaded")
def test_a_forked_child_starts_threads_of_its_own():
    meet(8)
    child = multiprocessing.get_context("fork").Process(target=meet, args=(8,))
    child.start()
    child.join()
    assert child.exitcode == 0
