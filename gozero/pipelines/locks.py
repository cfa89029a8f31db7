"""One writer for each output. A lock that a killed run left behind never needs to be deleted."""

import fcntl
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from gozero import storage
from gozero.errors import GozeroError
from gozero.manifest import WORK

log = logging.getLogger(__name__)

LOCK = "lock"
RENEWAL_SECONDS = 2.0
LEASE_SECONDS = 15.0

# Raises an error if the lock has been lost.
Check = Callable[[], None]


def lock(output: str) -> AbstractContextManager[Check]:
    return _lease(output) if storage.is_remote(output) else _file_lock(output)


def _busy(output: str) -> GozeroError:
    return GozeroError(f"{output}: another run is writing here. Wait for it, or write elsewhere")


@contextmanager
def _file_lock(output: str) -> Iterator[Check]:
    """The kernel releases this lock when its process ends, however it ends."""
    folder, existed = os.path.join(output, WORK), os.path.exists(output)
    path = os.path.join(folder, LOCK)
    os.makedirs(folder, exist_ok=True)
    with open(path, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have deleted the file after it was opened here.
            held = os.path.samestat(os.fstat(file.fileno()), os.stat(path))
        except (BlockingIOError, FileNotFoundError):
            held = False
        if not held:
            raise _busy(output)
        try:
            yield lambda: None
        finally:
            with suppress(OSError):
                os.remove(path)
                os.rmdir(folder)
                if not existed:
                    os.rmdir(output)


@contextmanager
def _lease(output: str) -> Iterator[Check]:
    """A numbered object that its holder keeps rewriting. The highest number holds the lease.

    It has expired when a rival has watched it stay the same, so clocks need not agree.
    """
    folder = storage.join(output, WORK, LOCK)
    name = _acquire(output, folder)
    path, released = storage.join(folder, name), threading.Event()
    storage.outlast_outages(output)

    def check() -> None:
        if max(storage.list_names(folder), default=None) != name:
            raise GozeroError(f"{output}: another run took over while this one was out of touch")

    def renew() -> None:
        while not released.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # The run meets the same error, and reports it.
                check()
                storage.write_bytes(path, uuid.uuid4().bytes)
        with suppress(Exception):
            storage.filesystem(path).rm_file(path)

    renewal = threading.Thread(target=renew, daemon=True)
    renewal.start()
    try:
        yield check
    finally:
        released.set()
        renewal.join(LEASE_SECONDS)


def _acquire(output: str, folder: str) -> str:
    old = storage.list_names(folder)
    if old and _is_renewed(storage.join(folder, old[-1])):
        raise _busy(output)
    name = f"{int(old[-1]) + 1 if old else 0:06}"
    path, files = storage.join(folder, name), storage.filesystem(folder)
    try:
        files.pipe_file(path, uuid.uuid4().bytes, mode="create")
    except OSError:  # Servers report a lost conditional PUT in different ways.
        if storage.exists(path):
            raise _busy(output) from None
        raise
    if set(storage.list_names(folder)) - set(old) != {name}:
        files.rm_file(path)
        raise _busy(output)
    for expired in old:
        files.rm_file(storage.join(folder, expired))
    return name


def _is_renewed(path: str) -> bool:
    log.info("Another run has left a lease; waiting up to %.0f s to see if it lives", LEASE_SECONDS)
    deadline = time.monotonic() + LEASE_SECONDS
    with suppress(FileNotFoundError):
        files = storage.filesystem(path)
        first = files.cat_file(path)
        while time.monotonic() < deadline:
            time.sleep(RENEWAL_SECONDS / 4)
            if files.cat_file(path) != first:
                return True
    return False
