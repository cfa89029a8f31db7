"""The EL losses are in `gozero.learning.el_losses`."""

from gozero.learning.el_losses import *  # noqa: F403
