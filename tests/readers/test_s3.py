import gzip
import os
import shutil
from unittest import mock

import pytest
import s3fs

import gozero
from gozero import storage
from tests import test_fetch
from tests.pipelines.seaweed import BUCKET, SeaweedFS
from tests.readers.writers import ALL, ATPASE, FORMATS, KINASE, read

pytestmark = [pytest.mark.system, pytest.mark.skipif(not shutil.which("weed"), reason="needs weed")]

server = test_fetch.server


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    s3 = SeaweedFS(tmp_path_factory.mktemp("s3"))
    with mock.patch.dict(os.environ, s3.env):
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            s3.start()
            yield f"s3://{BUCKET}"
        finally:
            s3.kill()
            s3fs.S3FileSystem.clear_instance_cache()


def test_folders_and_globs(bucket):
    storage.write_bytes(f"{bucket}/in/a.parquet", FORMATS["parquet"][0]([KINASE]))
    flat = FORMATS["flat"][0]([ATPASE]).encode()
    storage.write_bytes(f"{bucket}/in/more/b.gz", gzip.compress(flat))
    assert read(f"{bucket}/in/") == [KINASE.row(*ALL), ATPASE.row(*ALL)]
    assert read(f"{bucket}/in/**/*.gz") == [ATPASE.row(*ALL)]


def test_fetching_into_a_bucket(bucket, server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for _ in range(2):
        paths = gozero.fetch("swissprot", output=f"{bucket}/data", mirror=server.url)
    assert len(read(*paths)) == 200
    assert len(test_fetch.ranges(server, test_fetch.SWISSPROT)) == 1
