"""The latest checkpoint of a run, as one archive that is replaced atomically.

Ray Train rewrites its own index of checkpoints in place, so a kill or a full disk at that moment
would leave a run that can never resume.
"""

import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gozero import storage

NAME = "checkpoint.zip"


def publish(work: str, save: Callable[[str], None]) -> None:
    """`save` fills a local folder."""
    with tempfile.TemporaryDirectory(prefix="gozero-checkpoint-") as folder:
        save(folder)
        with (
            storage.create(storage.join(work, NAME)) as file,
            zipfile.ZipFile(file, "w") as archive,
        ):
            for path in Path(folder).rglob("*"):
                archive.write(path, path.relative_to(folder))


@contextmanager
def restored(work: str) -> Iterator[str | None]:
    """A local folder with the checkpoint, or None if there is none that passes its checksums."""
    path = storage.join(work, NAME)
    with tempfile.TemporaryDirectory(prefix="gozero-checkpoint-") as folder:
        yield folder if storage.exists(path) and _extract(path, folder) else None


def _extract(path: str, folder: str) -> bool:
    try:
        with storage.open_raw(path) as file, zipfile.ZipFile(file) as archive:
            archive.extractall(folder)
    except zipfile.BadZipFile:
        return False
    return True
