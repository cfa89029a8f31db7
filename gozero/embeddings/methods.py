"""Each method, from an ontology to an `Embedding`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

from gozero import schemas
from gozero.arrays import to_table
from gozero.config.embed import WORD2VEC_METHODS, EmbeddingConfig
from gozero.embeddings import sentences
from gozero.embeddings.embedding import Embedding
from gozero.embeddings.projections import Edge, project
from gozero.embeddings.ranking import Links, stated_pairs
from gozero.embeddings.shapes import LOSSES
from gozero.embeddings.spaces import Balls, Boxes, Points, Siamese
from gozero.embeddings.trainer import Trainer
from gozero.errors import ConfigError, GozeroError
from gozero.learning.axioms import KINDS, IndexedAxioms, index_forms
from gozero.ontology.document import Document
from gozero.ontology.expressions import BOTTOM, TOP, Axiom, SubClassOf, signature
from gozero.ontology.extras import import_extra
from gozero.ontology.normalise import Form, Normal, normalise
from gozero.ontology.reasoner import inferred

# Unless epochs are given, word2vec reads about this many words, in 1 to 100 epochs.
_WORDS = 10_000_000
_WORD2VEC_RATE = 0.05
_NO_AXIOM = "the ontology has no axiom that this method can use"
_NETWORK = EmbeddingConfig(learning_rate=0.01)


def fit(document: Document, config: EmbeddingConfig, valid: Sequence[Links] = ()) -> Embedding:
    """The same ontology, settings and number of threads give the same vectors."""
    if not document.axioms:
        raise GozeroError(_NO_AXIOM)
    if config.network is not None:
        _links(document, config.network)  # A misspelt relation is refused before the work.
    if config.reason:
        document = replace(document, axioms=[*document.axioms, *inferred(document)])
    if config.method not in WORD2VEC_METHODS:
        return trainer(document, config).fit(valid)
    embedding = _word2vec(document, config)
    return embedding if config.network is None else refine(embedding, document, config, valid)


def trainer(document: Document, config: EmbeddingConfig) -> Trainer:
    losses, graph = LOSSES[config.method], config.method == "transe"
    axioms = (
        _graph(document, config) if graph else _index(_theory(document), losses, _classes(document))
    )
    kind = {"transe": Points, "elbe": Boxes}.get(config.method, Balls)
    space = kind(axioms, config.dimensions, torch.Generator().manual_seed(config.seed))
    return Trainer(space, axioms, losses, config)


def refine(
    embedding: Embedding, document: Document, config: EmbeddingConfig, valid: Sequence[Links] = ()
) -> Embedding:
    """Pass the vectors through a network that brings together the classes that a relation links."""
    rows = ((Form.NF3, *edge) for edge in _links(document, config.network or ""))
    axioms = _index(rows, [Form.NF3], embedding.terms)
    space = Siamese(axioms, embedding.vectors, torch.Generator().manual_seed(config.seed))
    valid = [links for links in valid if links.relation == config.network]
    fitted = Trainer(space, axioms, {}, replace(_NETWORK, seed=config.seed)).fit(valid)
    return replace(embedding, vectors=fitted.vectors, manifest=fitted.manifest)


def _theory(document: Document) -> list[Normal]:
    """Normal forms. If they mention owl:Thing, it is a shape too, around all the others."""
    axioms = [a for a in document.axioms if not _is_trivial(a)]
    classes, _ = signature(axioms)
    forms = normalise(axioms)
    if TOP in classes:
        for form, *names in forms:
            classes.update(
                n for kind, n in zip(KINDS[form], names, strict=False) if kind == "c" and n
            )
        classes.update(_classes(document).to_pylist())
        forms += normalise(SubClassOf(name, TOP) for name in classes - {BOTTOM})
    return forms


def _is_trivial(axiom: Axiom) -> bool:
    return isinstance(axiom, SubClassOf) and (axiom.sub == BOTTOM or axiom.sup == TOP)


def _graph(document: Document, config: EmbeddingConfig) -> IndexedAxioms:
    edges = project(document, config.projection or "dl2vec")
    return _index(((Form.NF3, *edge) for edge in edges), [Form.NF3], _classes(document))


def _links(document: Document, relation: str) -> list[Edge]:
    pairs = stated_pairs(document.axioms)
    if relation not in pairs:
        raise ConfigError(f"network must be one of the relations {sorted(pairs)}, not {relation!r}")
    return [(head, relation, tail) for head, tail in zip(*pairs[relation], strict=True)]


def _index(rows: Iterable[Normal], forms: Iterable[Form], classes: pa.Array) -> IndexedAxioms:
    table = to_table(rows, schemas.AXIOMS).sort_by([(column, "ascending") for column in "abc"])
    axioms = index_forms(table, forms, classes)
    if not axioms.forms:
        raise GozeroError(_NO_AXIOM)
    return axioms


def _classes(document: Document) -> pa.Array:
    live = {id for id, term in document.terms.items() if not term.obsolete}
    return pa.array(sorted((live | signature(document.axioms)[0]) - {TOP, BOTTOM}), pa.string())


def _word2vec(document: Document, config: EmbeddingConfig) -> Embedding:
    models = import_extra("gensim.models", config.method)
    if config.method == "walks":
        graph = _graph(document, config)
        classes, relations = graph.classes.to_pylist(), graph.relations.to_pylist()
        corpus = sentences.walks(graph.forms[Form.NF3], classes, relations, config.seed)
    else:
        classes, relations = _classes(document).to_pylist(), sorted(signature(document.axioms)[1])
        corpus = sentences.axioms(document)
        if config.method == "opa2vec":
            corpus += sentences.annotations(document)
    corpus += [[name] for name in classes + relations]  # So that each has a vector.
    corpus = [corpus[i] for i in np.random.default_rng(config.seed).permutation(len(corpus))]
    epochs = config.epochs or int(np.clip(round(_WORDS / sum(map(len, corpus))), 1, 100))
    model = models.Word2Vec(
        corpus,
        vector_size=config.dimensions,
        alpha=config.learning_rate or _WORD2VEC_RATE,
        epochs=epochs,
        seed=config.seed,
        sg=1,
        min_count=1,
        workers=1,  # More would make the result depend on how threads are scheduled.
    )
    # With a word's context vector added, words that occur together are close too.
    vectors, index = model.wv.vectors + model.syn1neg, model.wv.key_to_index
    parts = [
        (pa.array(names, pa.string()), vectors[[index[name] for name in names]])
        for names in (classes, relations)
    ]
    return Embedding(*parts[0], *parts[1], False, manifest={"epochs": epochs})
