from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gozero import schemas
from gozero.errors import InputError
from gozero.store import Store, blocks, finish, finished_shards, write_shard, writer

KINASE = {"GO:0016301": 0.9}


def random_shard(seed, profiles, terms):
    random = np.random.default_rng(seed)
    profile, term = (random.random((profiles, 12)) < 0.5).nonzero()
    term = random.choice(terms, 12, replace=False)[term]
    columns = [profile, term, random.random(len(term)), term % 2 == 0]
    owners = [*range(profiles), *random.integers(profiles, size=3).tolist(), None]
    listed = [{"protein": f"P{i}", "profile": owner} for i, owner in enumerate(owners)]
    proteins = pa.Table.from_pylist(listed, schemas.SCORED_PROTEINS)
    return proteins, pa.table(columns, schema=schemas.SCORES)


def joined(proteins, scores):
    rows = proteins.select(["protein", "profile"]).join(scores, "profile", join_type="inner")
    return rows.drop_columns("profile").sort_by([("protein", "ascending"), ("term", "ascending")])


@settings(max_examples=30)
@given(
    seed=st.integers(0, 99),
    profiles=st.integers(1, 30),
    terms=st.sampled_from([12, 300, 100_000]),
    step=st.integers(1, 30),
    block=st.integers(1, 80),
    shuffled=st.booleans(),
)
def test_a_shard_reads_back_as_written(
    tmp_path_factory, seed, profiles, terms, step, block, shuffled
):
    folder = str(tmp_path_factory.mktemp("shard"))
    proteins, scores = random_shard(seed, profiles, terms)
    if shuffled:
        scores = scores.take(np.random.default_rng(seed).permutation(len(scores)))
    part = scores["profile"].to_numpy() // step
    with mock.patch.object(blocks, "BLOCK_ROWS", block):
        counts = write_shard(folder, 3, proteins, (scores.filter(part == i) for i in range(30)))
    expected = joined(proteins, scores)
    assert joined(*Store(folder, {}).read_shard(3)).equals(expected)
    assert finished_shards(folder) == {3: counts}
    assert counts == {
        "proteins": profiles + 4,
        "scored": profiles + 3,
        "profiles": profiles,
        "rows": len(scores),
        "predictions": len(expected),
    }


def test_a_look_up_by_profile_or_by_term_can_skip_most_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 600)
    monkeypatch.setattr(writer, "_GROUP_ROWS", 50)
    proteins, scores = random_shard(0, 1000, 12)
    part = scores["profile"].to_numpy() // 20
    write_shard(str(tmp_path), 0, proteins, (scores.filter(part == i) for i in range(50)))
    footer = pq.read_metadata(tmp_path / "scores/00000.parquet")
    for column, value in [(0, 500), (1, 6)]:
        ranges = [
            footer.row_group(i).column(column).statistics for i in range(footer.num_row_groups)
        ]
        assert 0 < sum(r.min <= value <= r.max for r in ranges) < len(ranges) / 4


def test_profiles_are_unique_in_the_store(store):
    opened = Store.open(store)
    first, second = (set(opened.read_shard(n)[1]["profile"].to_pylist()) for n in opened.shards)
    assert len(first) == len(second) == 1 and first != second


def test_the_manifest_lists_every_file_and_the_totals(store):
    manifest = Store.open(store).manifest
    listed = manifest["files"] + [name for shard in manifest["shards"] for name in shard["files"]]
    assert sorted(Path(store, name) for name in listed) == sorted(Path(store).rglob("*.parquet"))
    totals = {"proteins": 4, "scored": 3, "profiles": 2, "rows": 15, "predictions": 22}
    assert manifest["counts"] == totals | {"rejected": 1}


def test_a_failed_shard_leaves_nothing(tmp_path, shard_of):
    proteins, scores = shard_of({"P1": KINASE})

    def failing():
        yield from scores
        raise MemoryError

    with pytest.raises(MemoryError):
        write_shard(str(tmp_path), 0, proteins, failing())
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def flip_a_byte(path):
    chunk = pq.read_metadata(path).row_group(0).column(0)
    content = bytearray(path.read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size - 1] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("kind", ["proteins", "scores"])
@pytest.mark.parametrize(
    "damage", [flip_a_byte, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
def test_a_damaged_shard_is_not_finished(make_store, kind, damage):
    folder = make_store({"P1": KINASE}, {"P2": KINASE})
    damage(Path(folder, kind, "00001.parquet"))
    assert list(finished_shards(folder)) == [0]


def test_a_store_with_a_damaged_shard_cannot_be_finished(tmp_path, shard_of):
    write_shard(str(tmp_path), 0, *shard_of({"P1": KINASE}))
    (tmp_path / "scores/00000.parquet").unlink()
    with pytest.raises(InputError, match="damaged"):
        finish(str(tmp_path), {}, schemas.REJECTED.empty_table())
    with pytest.raises(InputError, match="not a finished store"):
        Store.open(tmp_path)
