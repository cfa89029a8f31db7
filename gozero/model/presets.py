"""What each preset trains, and how."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gozero.arrays import Array
from gozero.model.networks.balls import BallClasses, index_axioms
from gozero.model.networks.base import Classes, Encoder
from gozero.model.networks.cnn import CnnEncoder
from gozero.model.networks.composed import ComposedClasses, EvidenceEncoder
from gozero.model.networks.mlp import FreeClasses, MlpEncoder
from gozero.model.objective import Loss
from gozero.model.parts import learnable_parts
from gozero.ontology import Ontology

# From the ontology and the mask of trained terms, to a maker of classes of a given width.
ClassesFactory = Callable[[Ontology, Array], Callable[[int], Classes]]


@dataclass(frozen=True, kw_only=True)
class Preset:
    encoder: type[Encoder]
    classes: ClassesFactory
    hidden: int
    width: int
    epochs: int
    batch_size: int
    learning_rate: float
    # Networks that are trained side by side and averaged, in a space of `merged_width`.
    members: int = 1
    merged_width: int | None = None
    # Weight decay of the domain embeddings and of the class table.
    domain_decay: float = 0.0
    class_decay: float = 0.0
    # The learning rate of the layers between those two tables, as a share of theirs.
    layer_pace: float = 1.0
    # How much of Adam's estimate of a gradient's size lasts from step to step.
    size_memory: float = 0.999
    # The weights that are kept are a moving average, over about this share of all steps.
    averaged_share: float = 0.0
    loss: Loss = Loss()  # noqa: RUF009


def _composed(ontology: Ontology, trained: Array) -> Callable[[int], Classes]:
    return partial(ComposedClasses, learnable_parts(ontology, trained))


def _balls(ontology: Ontology, trained: Array) -> Callable[[int], Classes]:
    return partial(BallClasses, index_axioms(ontology))


def _free(ontology: Ontology, trained: Array) -> Callable[[int], Classes]:
    return partial(FreeClasses, len(ontology))


PRESETS = {
    "default": Preset(
        encoder=EvidenceEncoder,
        classes=_composed,
        hidden=384,
        width=96,
        epochs=12,
        batch_size=512,
        learning_rate=5e-3,
        members=2,
        merged_width=96,
        domain_decay=5.0,
        class_decay=0.8,
        layer_pace=0.25,
        size_memory=0.97,
        averaged_share=0.15,
        loss=Loss(ranking=0.8, evenness=0.4),
    ),
    "paper": Preset(
        encoder=MlpEncoder,
        classes=_balls,
        hidden=384,
        width=384,
        epochs=4,
        batch_size=512,
        learning_rate=2e-3,
    ),
    "mlp": Preset(
        encoder=MlpEncoder,
        classes=_free,
        hidden=512,
        width=512,
        epochs=4,
        batch_size=512,
        learning_rate=1e-3,
    ),
    "cnn": Preset(
        encoder=CnnEncoder,
        classes=_free,
        hidden=0,
        width=128,
        epochs=3,
        batch_size=128,
        learning_rate=3e-3,
    ),
}
