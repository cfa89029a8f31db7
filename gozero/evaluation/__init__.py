"""Metrics of predictions against a truth, as statistics that add up over shards of proteins."""

from gozero.evaluation.comparison import Evaluation
from gozero.evaluation.measure import measure_scores
from gozero.evaluation.result import Result
from gozero.evaluation.truth import Truth

__all__ = ["Evaluation", "Result", "Truth", "measure_scores"]
