"""From predictions or models, and a truth, to metrics and a report."""

import logging

from gozero import storage
from gozero.config.evaluate import RESAMPLES, EvaluateConfig, MetricConfig
from gozero.config.verbs import part, takes
from gozero.evaluation import Evaluation, Result, Truth
from gozero.evaluation.measure import LocalRunner, measure
from gozero.evaluation.shards import Shard
from gozero.pipelines.evaluate.methods import find_methods, make_shards
from gozero.pipelines.evaluate.targets import read_targets

log = logging.getLogger(__name__)

# With fewer shards, about 200,000 proteins, starting Ray costs more than it saves.
RAY_SHARDS = 200


@takes(EvaluateConfig)
def evaluate(config: EvaluateConfig) -> Evaluation:
    """Measure one or more methods against the same truth. The first is the one to compare with."""
    folder = None if config.report is None else storage.absolute(config.report)
    if folder:
        # Importing matplotlib takes about as long as a small evaluation does.
        from gozero.evaluation import report

        if not config.overwrite:
            report.require_free(folder)
    methods = find_methods(config)
    usual = RESAMPLES if folder or len(methods) > 1 else 0
    resamples = usual if config.bootstrap is None else config.bootstrap
    targets = read_targets(config, part(config, MetricConfig, bootstrap=resamples), methods)
    results = {}
    for name, method in methods.items():
        log.info("Measuring %s on %s proteins", name, f"{len(targets.truth):,}")
        shards = make_shards(method, targets.truth, targets.proteins, config)
        results[name] = _measure(targets.truth, shards, config.engine)
    evaluation = Evaluation(results)
    if folder:
        log.info("Wrote %s", report.write(folder, evaluation, targets.truth, targets.facts))
    return evaluation


def _measure(truth: Truth, shards: list[Shard], engine: str) -> Result:
    if engine == "local" or (engine == "auto" and len(shards) < RAY_SHARDS):
        return measure(LocalRunner(truth, shards))
    from gozero.pipelines.evaluate.on_ray import measure_on_ray

    return measure_on_ray(truth, shards)
