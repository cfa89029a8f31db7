import pytest

from gozero import storage
from gozero.errors import InputError


@pytest.mark.parametrize("path", ["gs://bucket/store", "s3a://bucket/store", "S3://bucket/store"])
def test_another_kind_of_url_is_not_taken_for_a_local_folder(path):
    with pytest.raises(InputError, match="only local paths and s3://"):
        storage.absolute(path)
