"""A model for a notebook, without Ray."""

from gozero.locate import locate
from gozero.model import Model
from gozero.storage import PathLike


def load_model(path: PathLike) -> Model:
    """Open a model's folder, or `REGISTRY@current`. Its `predict` scores proteins."""
    return Model.load(locate(path))
