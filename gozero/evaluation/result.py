"""One method's metrics, with the curves and classes behind them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from gozero.arrays import Array
from gozero.evaluation.bootstrap import ratio, resampled_means
from gozero.evaluation.calibration import BINS, by_kind, expected_error
from gozero.evaluation.curves import summarise, to_curves
from gozero.evaluation.truth import Truth

# Stands for every aspect together, where a metric is a mean over classes or rows.
ALL = "all"
CLASS_METRICS = ("auc", "within_species_auc", "ap", "within_species_ap")

_SIZE_STARTS = np.array([0, 1, 3, 10, 30, 100, 300, 1000])
_SIZE_NAMES = ("0", "1-2", "3-9", "10-29", "30-99", "100-299", "300-999", "1000+")


@dataclass(frozen=True, eq=False)
class Result:
    # [aspect][metric]: the measured value, then its value in each resample.
    samples: dict[str, dict[str, Array]]
    # `curves`, `classes`, `class_sizes` and `calibration`.
    tables: dict[str, pa.Table]

    @property
    def metrics(self) -> dict[str, dict[str, float | None]]:
        """[aspect][metric], with None for what is undefined. The last aspect is `all`."""
        return {
            aspect: {name: number(sample[0]) for name, sample in samples.items()}
            for aspect, samples in self.samples.items()
        }

    @classmethod
    def of(cls, truth: Truth, sums: Array, calibration: Array, classes: dict[str, Array]) -> Self:
        """From the totals of the two passes."""
        samples: dict[str, dict[str, Array]] = {}
        curve_tables, calibration_tables = [], []
        thresholds = np.round(truth.thresholds.astype(float), 6)
        by_class = _by_class(truth, classes)
        present = np.flatnonzero(truth.counted.any(axis=0))
        for index in present:
            aspect, curves = truth.ontology.aspects[index], to_curves(sums[index])
            curves = {"threshold": np.broadcast_to(thresholds, curves["f"].shape), **curves}
            samples[aspect] = summarise(curves, truth.config.convention)
            samples[aspect]["proteins"] = truth.counted[:, index].sum(keepdims=True)
            curve_tables.append(_table({"aspect": aspect}, {k: v[0] for k, v in curves.items()}))
        samples[ALL] = {}
        for aspect, indices in zip(samples, [*present[:, None], present], strict=True):
            terms = np.isin(truth.ontology.aspect_of, indices) & ~np.isnan(by_class["auc"])
            samples[aspect] |= _class_samples(truth, by_class, np.flatnonzero(terms))
            for kind, bins in by_kind(truth, calibration[indices].sum(axis=0)).items():
                samples[aspect]["ece" if kind == "all" else f"ece_{kind}"] = expected_error(bins)
                calibration_tables.append(_calibration_table(aspect, kind, bins))
        class_table = _class_table(truth, by_class)
        tables = {
            "curves": pa.concat_tables(curve_tables),
            "classes": class_table,
            "class_sizes": _size_table(class_table),
            "calibration": pa.concat_tables(calibration_tables),
        }
        return cls(samples, tables)


def number(value: np.generic) -> float | None:
    return None if np.isnan(value) else value.item()


def _by_class(truth: Truth, classes: dict[str, Array]) -> dict[str, Array]:
    """Arrays over terms. A zero-shot class's baseline moves beside it, under `parent_`."""
    width = len(truth.ontology)
    by_class = {
        name: np.where(truth.measured, classes[name][:width], np.nan)
        for name in ("positives", *CLASS_METRICS)
    }
    for name in CLASS_METRICS:
        by_class[f"parent_{name}"] = np.full(width, np.nan)
        by_class[f"parent_{name}"][truth.zero_shot] = classes[name][width:]
    return by_class


def _class_samples(truth: Truth, by_class: dict[str, Array], terms: Array) -> dict[str, Array]:
    """Means over classes. Their intervals come from resampling classes."""
    zero_shot = np.isin(terms, truth.zero_shot)
    values = {name: by_class[name][terms] for name in CLASS_METRICS}
    counts = {"classes": np.array([len(terms)])}
    if len(truth.zero_shot):
        counts["zero_shot_classes"] = zero_shot.sum(keepdims=True)
        for name in CLASS_METRICS:
            values[f"zero_shot_{name}"] = np.where(zero_shot, values[name], np.nan)
            values[f"parent_{name}"] = by_class[f"parent_{name}"][terms]
    means = resampled_means(np.stack(list(values.values()), axis=1), terms, truth.config)
    return dict(zip(values, means.T, strict=True)) | counts


def _class_table(truth: Truth, by_class: dict[str, Array]) -> pa.Table:
    terms = np.flatnonzero(~np.isnan(by_class["auc"]))
    counts = pa.nulls(len(terms)) if truth.train_count is None else truth.train_count[terms]
    described = truth.ontology.terms.take(terms)
    columns = {
        **{name: described[name] for name in ("aspect", "term", "name")},
        "train_count": pa.array(counts, pa.int64()),
        "zero_shot": np.isin(terms, truth.zero_shot),
        **{name: pa.array(v[terms], from_pandas=True) for name, v in by_class.items()},
    }
    return pa.table(columns | {"positives": by_class["positives"][terms].astype(np.int64)})


def _size_table(classes: pa.Table) -> pa.Table:
    """Means by the number of training proteins, or of tested ones if training is not known."""
    sizes = classes["positives" if classes["train_count"].null_count else "train_count"].to_numpy()
    band = np.searchsorted(_SIZE_STARTS, sizes, side="right") - 1
    keys = {
        "aspect": classes["aspect"],
        "size_from": _SIZE_STARTS[band],
        "size": pa.array(_SIZE_NAMES).take(band),
    }
    banded = pa.table(keys | {name: classes[name] for name in CLASS_METRICS})
    wanted = [("auc", "count"), *((name, "mean") for name in CLASS_METRICS)]
    means = banded.group_by(list(keys), use_threads=False).aggregate(wanted)
    means = means.rename_columns([*keys, "classes", *CLASS_METRICS])
    return means.sort_by([("aspect", "ascending"), ("size_from", "ascending")])


def _calibration_table(aspect: str, kind: str, bins: Array) -> pa.Table:
    rows, score, right = bins.T
    columns = {
        "score_from": np.arange(BINS) / BINS,
        "rows": rows.astype(np.int64),
        "mean_score": ratio(score, rows),
        "share_right": ratio(right, rows),
    }
    return _table({"aspect": aspect, "terms": kind}, columns).filter(rows > 0)


def _table(labels: dict[str, str], columns: dict[str, Array]) -> pa.Table:
    length = len(next(iter(columns.values())))
    return pa.table({name: pa.repeat(label, length) for name, label in labels.items()} | columns)
