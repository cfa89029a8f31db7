"""The settings of each verb, shared by the command line, the Python API and job specs.

They are plain dataclasses, so that importing them is quick and the model needs no more libraries.
"""

import re

from gozero.errors import ConfigError


def require(condition: bool, field: str, value: object, expected: str) -> None:
    if not condition:
        raise ConfigError(f"{field} must be {expected}, not {value!r}")


def require_fraction(field: str, value: float | None) -> None:
    require(value is None or 0 <= value <= 1, field, value, "from 0 to 1")


def require_seed(seed: int) -> None:
    require(0 <= seed < 2**32, "seed", seed, "from 0 to 4294967295")


def require_url(field: str, url: str | None) -> None:
    """A URL goes into logs and the history, so one with a password is refused, and not quoted."""
    if url is not None and not re.fullmatch(r"https?://[^@\s]+", url):
        raise ConfigError(f"{field} must be an http or https URL, without a password")
