import os
import shutil
from unittest import mock

import duckdb
import pytest
import s3fs

from gozero import storage
from gozero.errors import GozeroError
from gozero.ontology.taxonomy import Taxonomy
from gozero.store import connect, export, finished_shards
from tests.pipelines.seaweed import BUCKET, SeaweedFS

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not installed"),
]

ROOT = f"s3://{BUCKET}"


@pytest.fixture(scope="module", autouse=True)
def s3(tmp_path_factory):
    server = SeaweedFS(tmp_path_factory.mktemp("s3"))
    with mock.patch.dict(os.environ, server.env):
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            server.start()
            yield
        finally:
            server.kill()
            s3fs.S3FileSystem.clear_instance_cache()


@pytest.mark.parametrize("name", ["store", "run[1]"])
def test_a_store_is_written_queried_and_exported(make_store, tmp_path, name):
    store = make_store({"P1": {"GO:0016301": 0.9}}, {"P2": {}}, folder=f"{ROOT}/{name}")
    assert list(finished_shards(store)) == [0, 1]
    sql = "SELECT term FROM specific_terms('P1')"
    assert connect(store).sql(sql).fetchall() == [("GO:0016301",)]
    export(store, f"{store}.map", format="topgo")
    assert storage.read_bytes(f"{store}.map") == b"P1\tGO:0016301\n"
    with pytest.raises(GozeroError, match="--overwrite"):
        export(store, f"{store}.map", format="topgo")
    export(store, tmp_path / "copy.duckdb", format="duckdb")
    assert duckdb.connect(tmp_path / "copy.duckdb").sql(sql).fetchall() == [("GO:0016301",)]


def test_a_taxdump_folder():
    storage.write_bytes(f"{ROOT}/taxdump/nodes.dmp", b"1\t|\t1\t|\n2\t|\t1\t|\n")
    storage.write_bytes(f"{ROOT}/taxdump/merged.dmp", b"3\t|\t2\t|\n")
    assert Taxonomy.read(f"{ROOT}/taxdump").lineage(3) == [2, 1]
