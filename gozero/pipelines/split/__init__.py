"""Training, validation and test splits that do not leak, and stay put from release to release."""

from gozero.pipelines.split.assign import assign_splits
from gozero.pipelines.split.dates import usable_annotations

__all__ = ["assign_splits", "usable_annotations"]
