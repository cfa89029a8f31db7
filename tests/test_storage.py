from unittest import mock

import pytest

from gozero import readers, storage
from gozero.errors import InputError


@pytest.mark.parametrize("path", ["gs://bucket/store", "s3a://bucket/store", "S3://bucket/store"])
def test_another_kind_of_url_is_not_taken_for_a_local_folder(path):
    with pytest.raises(InputError, match="only local paths and s3://"):
        storage.absolute(path)


def test_the_object_that_stands_for_an_s3_folder_is_no_file(monkeypatch):
    """A console makes one for each new folder."""
    keys = ["bucket/folder/", "bucket/folder/a.faa"]
    s3 = mock.Mock(**{"ls.return_value": keys, "find.return_value": keys})
    monkeypatch.setattr(storage, "filesystem", lambda _: s3)
    assert storage.list_names("s3://bucket/folder") == ["a.faa"]
    assert readers.expand("s3://bucket/folder") == ["s3://bucket/folder/a.faa"]
