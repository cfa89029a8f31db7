"""The layout of every Arrow table that crosses a module boundary or reaches a Parquet file."""

from enum import StrEnum

import pyarrow as pa

_STRINGS = pa.list_(pa.string())
_TERM_INDICES = pa.list_(pa.int32())

# Ontology. A term's index is its row in TERMS.

TERMS = pa.schema(
    [
        ("term", pa.string()),
        ("name", pa.string()),
        ("aspect", pa.string()),
        ("definition", pa.string()),
        ("subsets", _STRINGS),
    ]
)
# `term` is null for an obsolete id that has no single replacement.
ALIASES = pa.schema([("alias", pa.string()), ("term", pa.string()), ("reason", pa.string())])
# What the ontology tells about a term: `is_a` or a relation, and whether it is a conjunct of the
# term's logical definition.
LINKS = pa.schema(
    [
        ("term", pa.string()),
        ("relation", pa.string()),
        ("target", pa.string()),
        ("defining", pa.bool_()),
    ]
)
# See `gozero.ontology.normalise.Form` for what a, b and c are in each form.
AXIOMS = pa.schema(
    [("form", pa.string()), ("a", pa.string()), ("b", pa.string()), ("c", pa.string())]
)

# What the readers yield.

# One row a protein. `domains` is sorted, distinct and never null; the others may be null.
PROTEINS = pa.schema(
    [
        ("protein", pa.string()),
        ("taxon", pa.int32()),
        ("domains", _STRINGS),
        ("sequence", pa.string()),
    ]
)
ANNOTATIONS = pa.schema([("protein", pa.string()), ("term", pa.string()), ("date", pa.date32())])
REJECTED = pa.schema([("file", pa.string()), ("line", pa.int64()), ("reason", pa.string())])

# Dataset.

SPLITS = ("train", "valid", "test")
# `annotations` are direct; `labels` adds their ancestors, roots included. Both are sorted.
EXAMPLES = pa.schema([*PROTEINS, ("annotations", _TERM_INDICES), ("labels", _TERM_INDICES)])
# Row for row with TERMS, from the training split. `ic` is the information content and `ia` the
# information accretion, in bits. Datasets, models and stores all carry it.
TERM_STATISTICS = pa.schema(
    [("train_count", pa.int32()), ("ic", pa.float64()), ("ia", pa.float64())]
)
DOMAINS = pa.schema([("domain", pa.string()), ("train_count", pa.int32())])
DOMAIN_NAMES = pa.schema([("domain", pa.string()), ("name", pa.string())])
TAXA = pa.schema([("taxon", pa.int32()), ("train_count", pa.int32())])

# Store.


class Status(StrEnum):
    """The evidence that a protein was scored from, or why it was not scored."""

    DOMAINS = "domains"
    DOMAINS_AND_SEQUENCE = "domains+sequence"
    HOMOLOGY = "homology"
    SEQUENCE = "sequence"
    FREQUENCY = "frequency"
    NO_KNOWN_DOMAIN = "no_known_domain"


HOMOLOGS = pa.list_(pa.struct([("protein", pa.string()), ("bitscore", pa.float32())]))
# Proteins with the same evidence share a profile, which is scored and stored once. It is null for
# a protein that was not scored. `sequence` is kept only where the score depends on it.
SCORED_PROTEINS = pa.schema(
    [*PROTEINS, ("homologs", HOMOLOGS), ("status", pa.string()), ("profile", pa.int64())]
)
# Sorted by term, then profile, within a file.
SCORES = pa.schema(
    [
        ("profile", pa.int64()),
        ("term", pa.int32()),
        ("score", pa.float64()),
        ("most_specific", pa.bool_()),
    ]
)
