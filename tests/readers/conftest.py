import gzip
from itertools import count

import pytest


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Writes text or bytes to a new file whose name says nothing of its format."""
    folder, numbers = tmp_path_factory.mktemp("inputs"), count()

    def save(content, *, gzipped=False):
        path = folder / f"input-{next(numbers)}"
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(content) if gzipped else content)
        return str(path)

    return save
