"""The values of `--split` that name a rule."""

from dataclasses import dataclass
from datetime import date

from gozero.errors import ConfigError

USAGE = (
    "a file, `domains`, `identity[:PERCENT][+domains]`, `peptides[+domains]`, "
    "`time:DATE[,DATE[,DATE]]` or `species:TAXON[,TAXON...]`"
)
PAPER_IDENTITY = 50.0


@dataclass(frozen=True)
class Groups:
    """Keep together proteins with the same domains, this percent identity, or a shared peptide."""

    domains: bool
    identity: float | None = None
    peptides: bool = False


@dataclass(frozen=True)
class Time:
    """The days on which each period starts. Without `valid`, validation comes out of training."""

    valid: date | None
    test: date
    end: date = date.max


@dataclass(frozen=True)
class Species:
    test: tuple[int, ...]


Policy = Groups | Time | Species


def parse_policy(text: str) -> Policy | None:
    """None if `text` names no policy, and so is a path."""
    spelling = text.replace(" ", "").lower()
    name, _, value = spelling.removesuffix("+domains").partition(":")
    domains = spelling.endswith("domains")
    try:
        if spelling == "domains":
            return Groups(domains)
        if name == "identity":
            return Groups(domains, identity=_percent(value))
        if name == "peptides" and not value:
            return Groups(domains, peptides=True)
        if name == "time":
            return _time([date.fromisoformat(day) for day in value.split(",")])
        if name == "species":
            return Species(tuple(int(taxon) for taxon in value.split(",")))
    except ValueError as error:
        raise ConfigError(f"split must be {USAGE}, not {text!r} ({error})") from None
    return None


def _percent(text: str) -> float:
    percent = float(text.removesuffix("%")) if text else PAPER_IDENTITY
    if not 20 <= percent <= 100:
        raise ValueError("the identity is a percentage from 20 to 100")
    return percent


def _time(days: list[date]) -> Time:
    if len(days) > 3 or days != sorted(set(days)):
        raise ValueError("give one to three dates, in rising order")
    return Time(None, days[0]) if len(days) == 1 else Time(*days)
