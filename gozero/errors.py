"""Errors that the user can act on. The command line prints them without a traceback."""


class GozeroError(Exception):
    """A problem with the user's files, settings or machine."""


class InputError(GozeroError):
    """A file that cannot be used. Build one with `InputError.at`."""

    @classmethod
    def at(cls, path: str, line: int | None, problem: str) -> "InputError":
        return cls(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")


class ConfigError(GozeroError, ValueError):
    """A setting with an impossible value."""
