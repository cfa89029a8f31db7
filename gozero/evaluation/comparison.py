"""Several methods side by side, on the same proteins and the same resamples."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import pyarrow as pa

from gozero.arrays import Array, to_table
from gozero.evaluation.bootstrap import interval, p_value
from gozero.evaluation.result import ALL, CLASS_METRICS, Result, number

_KEYS = [(name, pa.string()) for name in ("method", "aspect", "metric")]
_INTERVAL = [("low", pa.float64()), ("high", pa.float64())]
METRICS = pa.schema([*_KEYS, ("value", pa.float64()), *_INTERVAL])
COMPARISONS = pa.schema(
    [*_KEYS, ("versus", pa.string()), ("difference", pa.float64()), *_INTERVAL, ("p", pa.float64())]
)
PARENT_SCORE = "parent score"

_COMPARED = ["fmax", "wfmax", "smin", "aupr", *CLASS_METRICS]
_COMPARED += [f"zero_shot_{name}" for name in CLASS_METRICS]


class Evaluation(dict[str, Any]):
    """What `--json` prints: {aspect: metrics}, or {method: {aspect: metrics}} for several methods.

    `results` has each method's `Result`, and `tables` has every number, as a report saves them.
    """

    def __init__(self, results: Mapping[str, Result]) -> None:
        self.results = dict(results)
        nested = {method: self._by_aspect(method) for method in results}
        super().__init__(nested if len(nested) > 1 else next(iter(nested.values())))

    @cached_property
    def tables(self) -> dict[str, pa.Table]:
        """`metrics` and `comparisons`, and the tables of each `Result` with a `method` column."""
        metrics = [
            (method, aspect, name, number(sample[0]), *interval(sample))
            for method, result in self.results.items()
            for aspect, samples in result.samples.items()
            for name, sample in samples.items()
        ]
        tables = {
            "metrics": to_table(metrics, METRICS),
            "comparisons": to_table(self._comparisons(), COMPARISONS),
        }
        for name in next(iter(self.results.values())).tables:
            parts = ((method, result.tables[name]) for method, result in self.results.items())
            tables[name] = pa.concat_tables(
                part.add_column(0, "method", pa.repeat(method, len(part))) for method, part in parts
            )
        return tables

    def _comparisons(self) -> Iterator[tuple[Any, ...]]:
        for method, aspect, name, other, change in self._differences():
            if (p := p_value(change)) is not None:
                yield method, aspect, name, other, number(change[0]), *interval(change), p

    def _differences(self) -> Iterator[tuple[str, str, str, str, Array]]:
        """Each method less the first, and each method's zero-shot metrics less its baseline's."""
        first, reference = next(iter(self.results.items()))
        for method, result in self.results.items():
            for aspect, samples in result.samples.items():
                for name in (name for name in _COMPARED if name in samples):
                    if method != first:
                        change = samples[name] - reference.samples[aspect][name]
                        yield method, aspect, name, first, change
                    if name.startswith("zero_shot_"):
                        change = samples[name] - samples[name.replace("zero_shot_", "parent_")]
                        yield method, aspect, name, PARENT_SCORE, change

    def _by_aspect(self, method: str) -> dict[str, dict[str, Any]]:
        nested: dict[str, dict[str, Any]] = self.results[method].metrics
        for row in self.tables["metrics"].drop_null().to_pylist():
            if row["method"] == method:
                intervals = nested[row["aspect"]].setdefault("intervals", {})
                intervals[row["metric"]] = [row["low"], row["high"]]
        for row in self.tables["comparisons"].to_pylist():
            if row.pop("method") == method:
                versus = nested[row.pop("aspect")].setdefault("versus", {})
                other, name = row.pop("versus"), row.pop("metric")
                versus.setdefault(other, {})[name] = row
        del nested[ALL]
        return nested
