"""What the verbs' settings share, and how they become the signature of a Python function."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, Literal, ParamSpec, TypeVar, get_args

from gozero.config import require

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
# `auto` uses the GPUs that are there; `cuda` also waits for a cluster to start some.
Device = Literal["auto", "cpu", "cuda"]
# `auto` uses Ray for a cluster, or for a large job on a large machine.
Engine = Literal["auto", "local", "ray"]

_Settings = ParamSpec("_Settings")
_Config = TypeVar("_Config")
_Result = TypeVar("_Result")


def takes(
    config: Callable[_Settings, _Config],
) -> Callable[[Callable[[_Config], _Result]], Callable[_Settings, _Result]]:
    """Decorate a function of one config, so that it is called with that config's fields."""

    def decorate(run: Callable[[_Config], _Result]) -> Callable[_Settings, _Result]:
        def verb(*args: _Settings.args, **kwargs: _Settings.kwargs) -> _Result:
            return run(config(*args, **kwargs))

        for name in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(verb, name, getattr(run, name))
        result = inspect.signature(run).return_annotation
        vars(verb)["__signature__"] = inspect.signature(config).replace(return_annotation=result)
        return verb

    return decorate


def listed(paths: Paths | None) -> list[str]:
    """None, one path or several, as a list of strings."""
    several = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return [os.fspath(path) for path in several]


def part(config: object, kind: type[_Config], **changes: Any) -> _Config:
    """The settings that `config` inherits from the dataclass `kind`."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: getattr(config, name) for name in names} | changes)


def require_choice(field: str, value: str, literal: object) -> None:
    require(value in get_args(literal), field, value, f"one of {get_args(literal)}")
