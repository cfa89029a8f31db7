"""Zero-shot protein function prediction. Each verb is imported when it is first used."""

import importlib
import os
from typing import TYPE_CHECKING

from gozero.errors import GozeroError
from gozero.version import __version__

# On a busy machine, OpenMP threads that spin as they wait make torch many times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_VERBS = {
    "prepare": "gozero.pipelines.prepare",
    "features": "gozero.pipelines.features",
    "train": "gozero.pipelines.train",
    "annotate": "gozero.pipelines.annotate",
    "load_model": "gozero.pipelines.load",
    "evaluate": "gozero.pipelines.evaluate",
    "explain": "gozero.pipelines.explain",
    "fetch": "gozero.pipelines.fetch",
    "embed": "gozero.pipelines.embed",
    "similar": "gozero.pipelines.similar",
    "connect": "gozero.store",
    "export": "gozero.store",
}
__all__ = [
    "GozeroError",
    "__version__",
    "annotate",
    "connect",
    "embed",
    "evaluate",
    "explain",
    "export",
    "features",
    "fetch",
    "load_model",
    "prepare",
    "similar",
    "train",
]

if TYPE_CHECKING:
    from gozero.pipelines.annotate import annotate
    from gozero.pipelines.embed import embed
    from gozero.pipelines.evaluate import evaluate
    from gozero.pipelines.explain import explain
    from gozero.pipelines.features import features
    from gozero.pipelines.fetch import fetch
    from gozero.pipelines.load import load_model
    from gozero.pipelines.prepare import prepare
    from gozero.pipelines.similar import similar
    from gozero.pipelines.train import train
    from gozero.store import connect, export
else:

    def __getattr__(name: str) -> object:
        if name not in _VERBS:
            raise AttributeError(f"module 'gozero' has no attribute {name!r}")
        return getattr(importlib.import_module(_VERBS[name]), name)

    def __dir__() -> list[str]:
        return __all__
