"""The libraries that only the `embeddings` extra installs."""

import importlib
from typing import Any

from gozero.errors import GozeroError

INSTALL = "pip install '.[embeddings]' in a clone of gozero"


def import_extra(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise GozeroError(f"{purpose} needs {error.name}: {INSTALL}") from None
