import tempfile
from collections import defaultdict

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from gozero import schemas
from gozero.pipelines import sizing
from gozero.pipelines.annotation.shards import SEQUENCE_BUCKET, SEQUENCE_WORK, Shards
from gozero.pipelines.training.shares import spans

BUCKET_LISTS = st.lists(st.sampled_from([0, 1, 7, 4000, SEQUENCE_BUCKET]), min_size=1, max_size=80)


def divide(buckets, shard_size, batch_size):
    """The row numbers in each shard."""
    rows = [{"protein": str(number), "domains": []} for number in range(len(buckets))]
    table = pa.Table.from_pylist(rows, schemas.PROTEINS)
    starts = range(0, len(buckets), batch_size)
    batches = [(table.slice(i, batch_size), np.array(buckets[i : i + batch_size])) for i in starts]
    with tempfile.TemporaryFile() as spill:
        shards = Shards(batches, shard_size, spill)
        ids = [shards.read(number)["protein"].to_pylist() for number in range(len(shards))]
    assert shards.sizes == [len(shard) for shard in ids]
    return [sorted(map(int, shard)) for shard in ids]


@given(BUCKET_LISTS, st.integers(1, 200), st.integers(1, 30))
def test_shards_hold_every_protein_once_and_limited_work(buckets, shard_size, batch_size):
    shards = divide(buckets, shard_size, batch_size)
    assert sorted(row for shard in shards for row in shard) == list(range(len(buckets)))
    work = [sum(SEQUENCE_WORK if buckets[r] == SEQUENCE_BUCKET else 1 for r in s) for s in shards]
    assert all(0 < amount < shard_size + SEQUENCE_WORK for amount in work)
    assert len(shards) == 1 or sum(work) > shard_size


@given(BUCKET_LISTS, st.integers(1, 60), st.integers(1, 30))
def test_shards_do_not_depend_on_the_batches(buckets, shard_size, batch_size):
    assert divide(buckets, shard_size, batch_size) == divide(buckets, shard_size, len(buckets))


@given(BUCKET_LISTS, st.integers(1, 60))
def test_a_boundary_divides_at_most_one_bucket(buckets, shard_size):
    shards, homes = divide(buckets, shard_size, 7), defaultdict(set)
    for number, shard in enumerate(shards):
        for row in shard:
            homes[buckets[row]].add(number)
    assert sum(len(numbers) - 1 for numbers in homes.values()) < len(shards)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(1, 7))
def test_workers_share_every_row_once_and_evenly(rows, workers):
    blocks = [([(number, i) for i in range(count)], count) for number, count in enumerate(rows)]
    shares = [
        [row for block, span in spans(blocks, rank, workers) for row in block[span]]
        for rank in range(workers)
    ]
    everything = [row for block, _ in blocks for row in block]
    assert [row for share in shares for row in share] == everything
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@given(st.lists(st.integers(1, 64), min_size=1, max_size=4), st.integers(1, 20))
def test_workers_always_fit_on_the_nodes(cores, workers):
    pool = sizing.training_pool([sizing.Node(n, 0, 1e11) for n in cores], "auto", workers)
    assert pool.size == workers
    assert sum(round(n * 1000) // round(pool.cpus * 1000) for n in cores) >= workers


def test_pools_use_all_cores_or_all_gpus():
    laptop, head, gpus = sizing.Node(8, 0, 32e9), sizing.Node(0, 0, 4e9), sizing.Node(32, 4, 2e11)
    assert sizing.training_pool([laptop], "auto", None) == sizing.Pool(1, 8, 0)
    assert sizing.training_pool([head, laptop, gpus, gpus], "auto", None) == sizing.Pool(8, 8, 1)
    assert sizing.training_pool([gpus], "cpu", 2) == sizing.Pool(2, 16, 0)
    assert sizing.training_pool([head], "cuda", 4) == sizing.Pool(4, 1, 1)
    assert sizing.scoring_pool([laptop], "auto", 1) == sizing.Pool(1, 8, 0)
    assert sizing.scoring_pool([laptop, laptop], "auto", 100) == sizing.Pool(16, 1, 0)
    assert sizing.scoring_pool([sizing.Node(8, 0, 6e9)], "auto", 100) == sizing.Pool(2, 4, 0)
    assert sizing.scoring_pool([head, gpus], "auto", 100) == sizing.Pool(4, 8, 1)
