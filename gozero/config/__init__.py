"""The settings of each verb, shared by the command line, the Python API and job specs.

They are plain dataclasses, so that importing them is quick and the model needs no more libraries.
"""

from gozero.errors import ConfigError


def require(condition: bool, field: str, value: object, expected: str) -> None:
    if not condition:
        raise ConfigError(f"{field} must be {expected}, not {value!r}")
