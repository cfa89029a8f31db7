"""A job spec: YAML whose sections are the settings of the verbs."""

import difflib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import MISSING, fields
from datetime import datetime
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Self, get_type_hints

import pydantic
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from gozero import storage
from gozero.config import require_url
from gozero.config.annotate import AnnotateConfig
from gozero.config.evaluate import EvaluateConfig
from gozero.config.features import FeaturesConfig
from gozero.config.fetch import FetchConfig
from gozero.config.operations import DiffConfig, GateConfig
from gozero.config.prepare import PrepareConfig
from gozero.config.train import TrainConfig
from gozero.config.verbs import PathLike, Paths
from gozero.errors import InputError
from gozero.operations.cron import Schedule
from gozero.pipelines.split.policy import parse_policy

STEPS = ("fetch", "prepare", "features", "train", "retrain", "evaluate", "annotate")

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def _several(kind: Any) -> Any:
    """A list, which may be written as its only item."""

    def as_list(value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [value]

    return Annotated[list[kind], BeforeValidator(as_list, json_schema_input_type=kind | list[kind])]


def _policy_or_path(split: str) -> str:
    return split if parse_policy(split) else storage.absolute(split)


def _plain_url(url: str) -> str:
    require_url("it", url)
    return url


# Paths are made absolute, so that they mean the same to whichever process runs the job.
Path = Annotated[str, Field(min_length=1), AfterValidator(storage.absolute)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)]
_BY_TYPE = {
    PathLike: Path,
    PathLike | None: Path | None,
    Paths: _several(Path),
    str | Sequence[str]: _several(str),
}
# The paths that their types do not give away.
_BY_NAME = {
    (PrepareConfig, "split"): Annotated[str, AfterValidator(_policy_or_path)] | None,
    (TrainConfig, "interpro2go"): Path | None,
    (TrainConfig, "features"): Path | None,
}


class _UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        close = difflib.get_close_matches(key.lower(), known, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(known)}"
        super().__init__(f"unknown key {key!r}. {advice}")
        self.key = key


class Section(BaseModel, extra="forbid", validate_default=True):
    # The settings class that this section is made from, and its fields that name files.
    kind: ClassVar[Any] = None
    paths: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _require_known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise _UnknownKeyError(str(key), list(cls.model_fields))
        return given

    @model_validator(mode="after")
    def _require_valid_settings(self) -> Self:
        if self.kind:
            required = (field.name for field in fields(self.kind) if field.default is MISSING)
            self.kind(**dict.fromkeys(required, "supplied later") | dict(self))
        return self


def _section(name: str, kind: Any, *without: str) -> Any:
    hints = get_type_hints(kind)
    types = {key: _BY_NAME.get((kind, key)) or _BY_TYPE.get(t, t) for key, t in hints.items()}
    definitions: dict[str, Any] = {
        field.name: (types[field.name], ... if field.default is MISSING else field.default)
        for field in fields(kind)
        if field.name not in without
    }
    section = pydantic.create_model(name, __base__=Section, **definitions)
    paths = {key for key, hint in hints.items() if hint in (PathLike, PathLike | None, Paths)}
    paths |= {key for owner, key in _BY_NAME if owner is kind}
    section.kind, section.paths = kind, frozenset(paths)
    return section


Fetches: Any = _several(_section("Fetch", FetchConfig, "update"))
Prepare: Any = _section("Prepare", PrepareConfig)
Features: Any = _section("Features", FeaturesConfig)
Train: Any = _section("Train", TrainConfig)
Evaluate: Any = _section("Evaluate", EvaluateConfig)
Annotate: Any = _section("Annotate", AnnotateConfig)
Gate: Any = _section("Gate", GateConfig)
Diff: Any = _section("Diff", DiffConfig)
# The registry decides where these write.
Release: Any = _section("Release", PrepareConfig, "output", "overwrite", "previous_split")
Candidate: Any = _section("Candidate", TrainConfig, "dataset", "output", "overwrite")
Proteome: Any = _section("Proteome", AnnotateConfig, "model", "output", "overwrite")


class Retrain(Section):
    """The whole cycle: prepare, train, gate, annotate, diff and promote."""

    registry: Path
    prepare: Release
    train: Candidate = Candidate()
    gate: Gate = Gate()
    annotate: dict[Name, Proteome] = Field(default={})
    diff: Diff = Diff()


class Cron(Section):
    kind = Schedule

    cron: str
    timezone: str = Schedule.timezone

    def after(self, moment: datetime) -> datetime:
        return Schedule(**dict(self)).after(moment)


class Spec(Section, title="gozero job"):
    """The steps run in the order of their keys here."""

    name: Name = "job"
    state: Path = "gozero-state"
    schedule: Cron | None = None
    pushgateway: Annotated[str, AfterValidator(_plain_url)] | None = None
    fetch: Fetches = ()
    prepare: Prepare | None = None
    features: Features | None = None
    train: Train | None = None
    retrain: Retrain | None = None
    evaluate: Evaluate | None = None
    annotate: Annotate | None = None

    @property
    def folder(self) -> str:
        """The job's own part of the state folder."""
        return storage.join(self.state, self.name)

    @model_validator(mode="after")
    def _require_a_step(self) -> Self:
        if not any(getattr(self, step) for step in STEPS):
            raise ValueError(f"a job needs at least one of {', '.join(STEPS)}")
        return self


def read_spec(path: str) -> Spec:
    """`-` is standard input. A job is named after its file, unless it has a `name`."""
    if path == "-":
        return _parse(sys.stdin.read(), "standard input", "job")
    with storage.open_text(storage.absolute(path)) as file:
        text = file.read()
    return _parse(text, path, re.sub(r"[^A-Za-z0-9.]+", "-", PurePath(path).stem).strip("-."))


def _parse(text: str, source: str, name: str) -> Spec:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise InputError.at(source, None, "a job spec is a YAML mapping of steps")
        return Spec.model_validate({"name": name} | loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark and error.problem_mark.line + 1
        raise InputError.at(source, line, str(error.problem)) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError.at(source, None, "this is not a YAML job spec") from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        keys, cause = first["loc"], first.get("ctx", {}).get("error")
        line = _line(root, [*keys, getattr(cause, "key", None)])
        place = ".".join(map(str, keys))
        problem = "a mapping is needed here" if first["type"] == "model_type" else first["msg"]
        raise InputError.at(source, line, f"{place and place + ': '}{cause or problem}") from None


def _line(node: Any, keys: list[Any]) -> int | None:
    """The line of the deepest of these nested keys that the file has."""
    line = None
    for key in keys:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node = node.value[key]
        elif isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if name.value == key:
                    line, node = name.start_mark.line + 1, value
    return line


class _Loader(yaml.SafeLoader):
    """Fills in `${NAME}` and `${NAME:-default}`, and refuses a repeated key."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise _problem(f"the key {name!r} is given twice", key)
            seen.add(name)
        return node

    def _text(self, node: yaml.ScalarNode) -> str | None:
        def value(match: re.Match[str]) -> str:
            if (found := os.environ.get(match[1]) or match[2]) is None:
                raise _problem(f"the environment variable {match[1]} is not set", node)
            return found

        return _VARIABLE.sub(value, node.value) or None


_Loader.add_constructor("tag:yaml.org,2002:str", _Loader._text)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader._text)


def _problem(text: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=node.start_mark)
