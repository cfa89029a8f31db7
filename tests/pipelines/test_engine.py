import threading

import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gozero.parallel import in_parallel
from gozero.pipelines import engine
from gozero.pipelines.engine import local


@given(st.integers(0, 20), st.integers(0, 20))
def test_parallel_results_and_the_first_error_come_in_order(count, bad):
    def items():
        yield from range(count)
        raise EOFError

    results = []
    with pytest.raises(ZeroDivisionError if bad < count else EOFError):
        results.extend(in_parallel(lambda item: 1 / (item - bad), items()))
    assert results == [1 / (item - bad) for item in range(min(count, bad))]


def test_an_abandoned_reader_waits_for_no_thread(monkeypatch):
    """The garbage collector may end it in a thread that is starting, where a join would hang."""
    monkeypatch.setattr(pa, "cpu_count", lambda: 2)
    busy, released, finished = threading.Event(), threading.Event(), []

    def work(item):
        if item == 0:
            busy.wait(30)
        else:
            busy.set()
            finished.append(released.wait(30))

    results = in_parallel(work, range(9))
    next(results)
    results.close()
    assert not finished
    released.set()


def test_a_failed_shard_stops_the_one_beside_it(monkeypatch):
    monkeypatch.setattr(local, "_at_once", lambda *_: 2)
    outcomes = []

    def publish(rows, folder, shard):
        def finish(stopped):
            if shard == 1:
                raise OSError("full")
            outcomes.append((shard, stopped.wait(60)))

        return finish

    threads = threading.active_count()
    with pytest.raises(OSError, match="full"):
        list(local.process_here(publish, lambda _: pa.table({}), [0, 1, 2], "", "cpu"))
    assert outcomes == [(0, True)]
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("cores", "address", "shards", "wanted"),
    [(2, "", 20, False), (64, "", 2, False), (64, "", 20, True), (2, "auto", 2, True)],
)
def test_ray_is_chosen_for_a_cluster_or_many_cores(monkeypatch, cores, address, shards, wanted):
    monkeypatch.setenv("RAY_ADDRESS", address)
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    assert engine._ray_is_faster(shards, shards, "cpu") == wanted
