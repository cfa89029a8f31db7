import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from gozero.model import threads
from gozero.model.threads import side_by_side


@pytest.fixture
def six_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(6)
    yield
    torch.set_num_threads(before)


def test_callers_share_the_threads_and_keep_their_own_cores(six_cores):
    def work(item):
        return item, threading.get_ident(), torch.get_num_threads()

    with ThreadPoolExecutor(3) as callers:
        found = list(callers.map(lambda _: list(side_by_side(work, range(9))), range(3)))
    for results in found:
        assert [(item, cores) for item, _, cores in results] == [(item, 1) for item in range(9)]
    assert len({thread for results in found for _, thread, _ in results}) <= 4
    with ThreadPoolExecutor(1) as newcomer:
        assert newcomer.submit(torch.get_num_threads).result() == 6


def test_a_reader_that_leaves_starts_no_more_work(six_cores):
    started = []
    results = side_by_side(started.append, range(100))
    next(results)
    results.close()
    assert len(list(side_by_side(abs, range(100)))) == 100
    assert len(started) <= 5


FORK = """
import multiprocessing, torch
from gozero.model.threads import side_by_side
def total(count):
    return sum(side_by_side(abs, range(count)))
torch.set_num_threads(2)
total(4)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(total, [5]).get(60))
"""


def test_a_forked_process_gets_threads_of_its_own():
    assert subprocess.check_output([sys.executable, "-c", FORK], text=True) == "10\n"


def test_no_thread_waits_for_one_that_could_not_start(six_cores, monkeypatch):
    started, start = [], threading.Thread.start

    def start_one(thread):
        if started:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    threads._shared_pool.cache_clear()
    monkeypatch.setattr(threading.Thread, "start", start_one)
    with pytest.raises(RuntimeError):
        side_by_side(abs, range(4))
    gc.collect()
    started[0].join(60)
    assert not started[0].is_alive()
