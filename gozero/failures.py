"""Which exceptions are the user's to fix, and how to word them."""

import errno

from gozero.errors import GozeroError

_S3_ADVICE = "Check the path, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"


def describe(error: Exception) -> str | None:
    """What the user should be told, or None for a fault of gozero, which deserves a traceback."""
    if isinstance(error, GozeroError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if type(error).__module__.startswith("botocore"):
        return f"cannot use S3: {error}. {_S3_ADVICE}"
    if not isinstance(error, OSError):
        return None
    if type(error.__cause__).__module__.startswith("botocore"):
        return f"S3 refused: {error.__cause__}. {_S3_ADVICE}"
    place = f"{error.filename}: " if error.filename else ""
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    return f"{place}{error.strerror or error}" + full * ". Free some space and repeat the command"
