"""Public releases, downloaded into a folder that is also their cache."""

import gzip
import hashlib
import json
import logging
import re
import shutil
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from gozero import manifest, storage
from gozero.config.fetch import FetchConfig
from gozero.config.verbs import takes
from gozero.errors import GozeroError
from gozero.pipelines.fetching.providers import Remote, Wanted, wanted_files
from gozero.pipelines.fetching.web import NotFoundError, Web
from gozero.pipelines.locks import lock

log = logging.getLogger(__name__)

_UPDATE = "; --update gets the latest"


@takes(FetchConfig)
def fetch(config: FetchConfig) -> list[str]:
    """Download what the output folder lacks, and return the path of every file asked for."""
    output = storage.absolute(config.output)
    files = wanted_files(config.names)
    with lock(output):
        for file in files:
            try:
                _obtain(file, output, config)
            except NotFoundError as error:
                raise GozeroError(f"{error}. {file.advice}") from None
    return [storage.join(output, file.name) for file in files]


def _obtain(file: Wanted, output: str, config: FetchConfig) -> None:
    path, web = storage.join(output, file.name), Web(config.mirror)
    receipt = _intact_receipt(path)
    if receipt and not (config.overwrite or (config.update and file.updated)):
        held = receipt["release"] or f"fetched {receipt['fetched'][:10]}"
        log.info("%s is already there (%s)%s", file.name, held, _UPDATE * file.updated)
        return
    if storage.exists(path) and not (receipt or config.overwrite):
        problem = "this file was not fetched by gozero, or has changed; --overwrite replaces it"
        raise GozeroError(f"{path}: {problem}")
    remote = file.locate(web)
    if receipt and remote.md5 and remote.md5 == receipt["md5"]:
        log.info("%s is up to date", file.name)
        return
    workplace = _workplace(output, remote.url)
    download = workplace / "download"
    web.download(remote.url, download)
    try:
        _publish(_verified(remote, download), path, remote)
    except _DamagedError as error:
        shutil.rmtree(workplace)
        raise GozeroError(f"{remote.url}: {error}. It was discarded; repeat the command") from None
    shutil.rmtree(workplace)


def _receipt_path(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return storage.join(folder, f".{name}.json")


def _intact_receipt(path: str) -> dict[str, Any] | None:
    """Where a file came from, if it is still as it was fetched."""
    if storage.exists(path) and storage.exists(_receipt_path(path)):
        with suppress(ValueError, KeyError, TypeError):
            receipt: dict[str, Any] = json.loads(storage.read_bytes(_receipt_path(path)))
            if receipt["sha256"] == storage.sha256(path):
                return receipt
    return None


def _workplace(output: str, url: str) -> Path:
    """A local folder for an unfinished download, which a later run finds again."""
    base = Path.home() / ".cache/gozero" if storage.is_remote(output) else Path(output)
    folder = base / f".download-{hashlib.sha256(f'{output} {url}'.encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class _DamagedError(Exception):
    """A download is not what its provider published."""


def _verified(remote: Remote, download: Path) -> Path:
    """The file to keep. Without a published checksum, its own structure is the test."""
    with download.open("rb") as file:
        try:
            if not remote.md5:
                _check_structure(remote.url, file)
            elif (md5 := hashlib.file_digest(file, _md5).hexdigest()) != remote.md5:
                raise _DamagedError(f"the download has MD5 {md5}, and should have {remote.md5}")
            return _extract(download, remote.member) if remote.member else download
        except (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile, tarfile.TarError) as e:
            raise _DamagedError(f"the download is damaged ({e})") from None


def _md5() -> Any:
    return hashlib.md5(usedforsecurity=False)


def _check_structure(url: str, file: IO[bytes]) -> None:
    if url.endswith(".zip"):
        if member := zipfile.ZipFile(file).testzip():
            raise zipfile.BadZipFile(member)
    elif url.endswith(".gz"):
        gzip.GzipFile(fileobj=file).seek(0, 2)
    elif not re.search(rb"(?m)^(format-version:|\[Term\]|IPR\d{6}\t)", file.read(1 << 16)):
        raise _DamagedError("the server sent something else, perhaps an error page")


def _extract(download: Path, name: str) -> Path:
    extracted = download.with_name("extracted")
    with tarfile.open(download, "r|*") as archive, extracted.open("wb") as file:
        for member in archive:
            if member.name.rpartition("/")[2] == name and (content := archive.extractfile(member)):
                shutil.copyfileobj(content, file)
                return extracted
    raise _DamagedError(f"the archive has no {name}")


def _publish(file: Path, path: str, remote: Remote) -> None:
    """The receipt goes first, so that a run killed in between leaves no unexplained file."""
    with file.open("rb") as content:
        stated = re.search(rb"(?m)^data-version: *(?:releases/)?([!-~]+)", content.read(4096))
        receipt = {
            "url": remote.url,
            "release": remote.release or (stated and stated[1].decode()),
            "md5": remote.md5,
            "sha256": storage.sha256(str(file)),
            "fetched": manifest.now(),
        }
        storage.write_bytes(_receipt_path(path), json.dumps(receipt, indent=2).encode())
        content.seek(0)
        with storage.create(path) as target:
            shutil.copyfileobj(content, target, 1 << 20)
