"""HTTP downloads that outlast dropped connections, and go on where an earlier run stopped."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from ssl import SSLError
from typing import TypeVar
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from gozero.errors import GozeroError
from gozero.pipelines.progress import progress
from gozero.version import __version__

log = logging.getLogger(__name__)

PAUSES = (1.0, 2.0, 5.0, 10.0)
_TIMEOUT_SECONDS = 60
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_MB = 1 << 20

_Result = TypeVar("_Result")


class NotFoundError(GozeroError):
    """The server has no such file."""


@dataclass(frozen=True)
class Web:
    mirror: str | None = None

    def read(self, url: str) -> bytes:
        """A small file."""

        def attempt() -> bytes:
            with self._open(url, {}) as response:
                return response.read()

        return self._persist(url, attempt, lambda: 0)

    def download(self, url: str, path: Path) -> None:
        """Add to `path` what it lacks. A file beside it says which version it is a part of."""
        path.touch()
        self._persist(url, lambda: self._continue(url, path), lambda: path.stat().st_size)

    def _continue(self, url: str, path: Path) -> None:
        marker = path.with_name(path.name + ".version")
        held = path.stat().st_size
        version = marker.read_text() if marker.exists() else ""
        # Asking for the last byte again keeps the range valid when nothing is missing.
        resume = {"Range": f"bytes={held - 1}-", "If-Range": version} if held and version else {}
        with self._open(url, resume) as response, path.open("r+b") as file:
            done = held - 1 if response.status == HTTPStatus.PARTIAL_CONTENT else 0
            file.truncate(done)
            file.seek(done)
            marker.write_text(_version(response))
            total = None if response.length is None else done + response.length
            log.info("%s %s", "Resuming" if done else "Downloading", self._locate(url))
            with progress(url.rpartition("/")[2], "MB") as update:
                while block := response.read1(_MB):
                    done += file.write(block)
                    update(done // _MB, (total or done) // _MB)
            if total is not None and done < total:
                raise ConnectionError(f"the connection closed after {done} of {total} bytes")

    def _open(self, url: str, headers: dict[str, str]) -> HTTPResponse:
        # GO's servers turn away urllib's own name.
        request = Request(
            self._locate(url), None, {"User-Agent": f"gozero/{__version__}"} | headers
        )
        response: HTTPResponse = urlopen(request, timeout=_TIMEOUT_SECONDS)
        return response

    def _locate(self, url: str) -> str:
        return url.replace("https:/", self.mirror.rstrip("/"), 1) if self.mirror else url

    def _persist(
        self, url: str, attempt: Callable[[], _Result], size: Callable[[], int]
    ) -> _Result:
        """Try until it works. Getting further than before earns a new set of attempts."""
        url, furthest, pauses = self._locate(url), size(), iter(PAUSES)
        while True:
            try:
                return attempt()
            except HTTPError as error:
                error.close()
                problem = f"the server answered {error.code} {error.reason}"
                # GO's archive is an S3 bucket, which answers 403 for what it does not have.
                if error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                    raise NotFoundError(f"{url}: {problem}") from None
                if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in _BUSY:
                    raise GozeroError(f"{url}: {problem}") from None
            except (URLError, HTTPException, ConnectionError, TimeoutError, SSLError) as error:
                problem = str(getattr(error, "reason", None) or error)
            if size() > furthest:
                furthest, pauses = size(), iter(PAUSES)
            if (pause := next(pauses, None)) is None:
                raise GozeroError(f"{url}: {problem}. Repeat the command to go on from here")
            log.warning("%s: %s; trying again in %.0f s", url, problem, pause)
            time.sleep(pause)


def _version(response: HTTPResponse) -> str:
    """What If-Range accepts: a strong entity tag, or else a date."""
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")
