"""Training, in the two steps that a pipeline runs: `fit` on every worker, then `finish` once."""

from gozero.config.training import TrainingConfig
from gozero.model.examples import COLUMNS
from gozero.model.loop import fit
from gozero.model.presets import PRESETS
from gozero.model.publish import finish

__all__ = ["COLUMNS", "finish", "fit", "needs_fitting"]


def needs_fitting(config: TrainingConfig) -> bool:
    return config.preset in PRESETS
