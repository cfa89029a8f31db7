"""Resampling that is the same for every method and every way of sharding.

A sample is an array: the measured value, then its value in each resample.
"""

import math

import numpy as np

from gozero.arrays import Array
from gozero.config.evaluate import MetricConfig

_POISSON = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(12)])
# How often an item is drawn, for each value of 16 random bits.
_DRAWS = np.searchsorted(_POISSON, (np.arange(2**16) + 0.5) / 2**16).astype(np.float64)


def multiplicities(items: Array, config: MetricConfig) -> Array:
    """[1 + resamples, item]: ones, then Poisson(1) counts that depend on the item alone."""
    resample = np.arange(1 + (config.bootstrap or 0), dtype=np.uint64)
    streams = _mix(resample + np.uint64(config.seed << 32))
    counts = _DRAWS[_mix(streams[:, None] + _mix(items.astype(np.uint64))) >> np.uint64(48)]
    counts[0] = 1
    return np.asarray(counts)


def resampled_means(values: Array, items: Array, config: MetricConfig) -> Array:
    """[1 + resamples, metric]: the means of `values` [item, metric], skipping NaN."""
    present = ~np.isnan(values)
    parts = np.stack([np.where(present, values, 0), present])
    blocks = np.array_split(np.arange(len(items)), 1 + len(items) // 1024)
    top, bottom = np.sum([multiplicities(items[b], config) @ parts[:, b] for b in blocks], axis=0)
    return ratio(top, bottom, np.nan)


def interval(sample: Array) -> tuple[float | None, float | None]:
    """The central 95% of the resamples."""
    resamples = sample[1:][~np.isnan(sample[1:])]
    if not len(resamples):
        return None, None
    low, high = np.percentile(resamples, [2.5, 97.5])
    return float(low), float(high)


def p_value(differences: Array) -> float | None:
    """Two-sided, for a sample of paired differences against no difference."""
    resamples = differences[1:][~np.isnan(differences[1:])]
    rarer = min((resamples <= 0).sum(), (resamples >= 0).sum())
    return min(1.0, float(2 * (rarer + 1) / (len(resamples) + 1))) if len(resamples) else None


def ratio(top: Array, bottom: Array, otherwise: float = 0.0) -> Array:
    result = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    return np.asarray(np.divide(top, bottom, out=result, where=bottom > 0))


def _mix(x: Array) -> Array:
    """SplitMix64, a hash of 64-bit integers."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(x ^ (x >> np.uint64(31)))
