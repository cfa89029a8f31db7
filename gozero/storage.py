"""Files on a local disk or on S3. A path is a plain string; every write is atomic."""

import gzip
import hashlib
import io
import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from gozero.errors import InputError

PathLike = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"
_URL = re.compile(r"[A-Za-z][\w+]+://")
_PARTIAL = ".partial"
# With the pauses that s3fs makes between them, about three minutes.
_PATIENT_ATTEMPTS = 20


def is_remote(path: str) -> bool:
    return path.startswith("s3://")


def absolute(path: PathLike) -> str:
    """The form of `path` that means the same to a worker in another folder."""
    path = os.fspath(path)
    if is_remote(path):
        return path.rstrip("/")
    if _URL.match(path):  # Taken for a folder, it would keep an output on this machine.
        raise InputError.at(path, None, "only local paths and s3:// can be used")
    return os.path.abspath(os.path.expanduser(path))


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def filesystem(path: str) -> fsspec.AbstractFileSystem:
    if is_remote(path):
        # Other processes add files all the time, so a cached listing would be stale.
        retries = {"mode": "standard", "total_max_attempts": 3}
        return fsspec.filesystem("s3", use_listings_cache=False, config_kwargs={"retries": retries})
    return fsspec.filesystem("file")


def outlast_outages(path: str) -> None:
    """Make this process wait for an S3 server that goes away.

    It is called once the server has answered, so that a mistyped endpoint still fails at once.
    """
    if is_remote(path):
        import s3fs

        s3fs.set_custom_error_handler(_is_outage)
        filesystem(path).retries = _PATIENT_ATTEMPTS


def _is_outage(error: Exception) -> bool:
    from botocore.exceptions import ClientError, ConnectionError

    if isinstance(error, ClientError):
        return bool(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500)
    return isinstance(error, ConnectionError)


def exists(path: str) -> bool:
    return bool(filesystem(path).exists(path))


def list_names(folder: str) -> list[str]:
    """The sorted names directly inside `folder`; none if it does not exist."""
    try:
        entries = filesystem(folder).ls(folder, detail=False)
    except FileNotFoundError:
        return []
    # A folder that was made in an S3 console is an empty object, `folder/`, listed inside itself.
    return sorted(entry.rpartition("/")[2] for entry in entries if not entry.endswith("/"))


def remove(path: str) -> None:
    """Delete a file or a whole folder, if it is there."""
    files = filesystem(path)
    with suppress(FileNotFoundError):
        # `rm` would take a bracket or a star in an S3 key for a pattern.
        if is_remote(path):
            for key in files.find(path):
                files.rm_file(key)
        else:
            files.rm(path, recursive=True)


def remove_partial_files(folder: str) -> None:
    """Delete what writers that were killed inside `create` left. On S3 they leave no file."""
    for parent, _, names in os.walk(folder):
        for name in names:
            if name.startswith(".") and name.endswith(_PARTIAL):
                remove(os.path.join(parent, name))


@contextmanager
def open_raw(path: str) -> Iterator[IO[bytes]]:
    """The bytes of a file as they are stored."""
    try:
        file = filesystem(path).open(path, "rb")
    except FileNotFoundError:
        raise InputError.at(path, None, "no such file") from None
    except IsADirectoryError:
        raise InputError.at(path, None, "this is a folder, and a file is needed") from None
    with file:
        yield file


@contextmanager
def open_binary(path: str) -> Iterator[IO[bytes]]:
    """The content of an input file, decompressed if it is gzipped."""
    with open_raw(path) as file:
        gzipped = file.read(2) == _GZIP_MAGIC
        file.seek(0)
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if gzipped else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            problem = f"the gzip file is truncated or damaged ({error}); download it again"
            raise InputError.at(path, None, problem) from None


@contextmanager
def open_text(path: str) -> Iterator[IO[str]]:
    """The content of an input file as UTF-8 text with newlines normalised."""
    with open_binary(path) as file:
        try:
            yield io.TextIOWrapper(file, encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError.at(path, None, "this is not UTF-8 text; save it as UTF-8") from None


@contextmanager
def create(path: str) -> Iterator[IO[bytes]]:
    """Write a file that appears whole when the block ends, or not at all."""
    if is_remote(path):
        upload = filesystem(path).open(path, "wb", autocommit=False)
        try:
            with upload:
                yield upload
        except BaseException:
            upload.discard()
            raise
        upload.commit()
        return
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{name}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        with open(partial, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        if error.errno and error.filename in (None, partial):
            error.filename = path
        raise
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)


def write_bytes(path: str, content: bytes) -> None:
    with create(path) as file:
        file.write(content)


def read_bytes(path: str) -> bytes:
    with open_raw(path) as file:
        return file.read()


def write_json(path: str, content: Any) -> None:
    write_bytes(path, json.dumps(content, indent=2).encode())


def read_json(path: str) -> Any:
    try:
        return json.loads(read_bytes(path))
    except ValueError:
        raise InputError.at(path, None, "damaged, or not written by gozero") from None


def write_table(path: str, table: pa.Table, **options: Any) -> None:
    with create(path) as file:
        pq.write_table(table, file, compression="zstd", write_page_checksum=True, **options)


def read_table(path: str, columns: list[str] | None = None) -> pa.Table:
    with open_raw(path) as file:
        try:
            return pq.ParquetFile(file, page_checksum_verification=True).read(columns)
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError.at(path, None, f"cannot read this Parquet file: {error}") from None


def sha256(path: str) -> str:
    with open_raw(path) as file:
        return hashlib.file_digest(cast(io.RawIOBase, file), "sha256").hexdigest()
