"""A model for a notebook, without Ray."""

from gozero.model import Model

load_model = Model.load
