"""Runs a gozero command on a cluster through the Ray Jobs API."""

import asyncio
import logging
import os
import shlex
import time
import uuid
from contextlib import suppress
from typing import TextIO
from unittest import mock

import aiohttp
from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from gozero.config import require_url
from gozero.errors import GozeroError

log = logging.getLogger(__name__)


def submit(address: str, name: str, arguments: list[str], stdin: str, output: TextIO) -> None:
    """Copy the job's log to `output` until it ends. Ctrl-C stops the job too."""
    require_url("--address", address)
    id = f"gozero-{name}-{uuid.uuid4().hex[:8]}"
    command = f"printf %s {shlex.quote(stdin)} | gozero {shlex.join(arguments)}"
    try:
        # Ray lets its own variables override the address that it is given.
        with mock.patch.dict(os.environ, RAY_API_SERVER_ADDRESS=address):
            client = JobSubmissionClient(address)
        client.submit_job(entrypoint=command, submission_id=id)
        log.info("Submitted %s", id)
        try:
            status = _follow(client, id, output)
        except KeyboardInterrupt:
            client.stop_job(id)
            raise
    except AuthenticationError:
        advice = "Put its token in RAY_AUTH_TOKEN or ~/.ray/auth_token"
        raise GozeroError(f"{address}: the cluster refused this client. {advice}") from None
    except (OSError, RuntimeError) as error:
        raise GozeroError(f"{address}: cannot use the Ray Jobs API: {error}") from None
    if status != JobStatus.SUCCEEDED:
        raise GozeroError(f"the job {id} {status.lower()}")


def _follow(client: JobSubmissionClient, id: str, output: TextIO) -> JobStatus:
    async def copy() -> None:
        async for text in client.tail_job_logs(id):
            print(text, end="", file=output, flush=True)

    # The job does not depend on its log, so a broken stream only makes the wait silent.
    with suppress(RuntimeError, aiohttp.ClientError):
        asyncio.run(copy())
    while not (status := client.get_job_status(id)).is_terminal():
        time.sleep(1)
    return status
