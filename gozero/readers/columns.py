"""The names that a column goes by, the most telling first."""

import re
import unicodedata


def plain(name: str) -> str:
    """A column name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def _names(*names: str) -> tuple[str, ...]:
    return tuple(map(plain, names))


PROTEIN = _names(
    *("entry", "accession", "entry id", "protein id", "protein accession", "protein stable id"),
    *("protein", "proteins", "uniprot id", "uniprot accession", "uniprot", "db object id"),
    *("query", "query name", "target", "id", "gene product id", "gene id", "gene"),
)
TAXON = _names("organism id", "taxon", "taxon id", "tax id", "taxonomy id", "ncbi tax id")
SEQUENCE = _names("sequence", "sequences", "seq", "protein sequence")

# InterPro and its member databases, as UniProt names them in every format.
DATABASES = (
    *("InterPro", "AntiFam", "CDD", "FunFam", "Gene3D", "HAMAP", "NCBIfam", "PANTHER", "Pfam"),
    *("PIRSF", "PRINTS", "ProDom", "PROSITE", "SFLD", "SMART", "SUPFAM", "TIGRFAMs"),
)
# Under these names, a protein takes a row for each of its domains.
ONE_DOMAIN = _names(
    "domain", *(f"{name} {kind}" for name in ("domain", *DATABASES) for kind in ("id", "accession"))
)
_LIST_NAMES = ("{}", "{}s", "{} ids", "{} domains", "xref {}", "cross-reference {}")
DOMAINS = ONE_DOMAIN + _names(
    "domains", *(form.format(name) for name in DATABASES for form in _LIST_NAMES)
)

TERM = _names(
    *("go id", "term id", "go term id", "go term accession", "term", "go term", "go"),
    *("terms", "go ids", "go terms", "gos"),
)
# UniProt's columns of GO terms, which give no evidence codes.
UNIPROT_TERMS = _names(
    *("gene ontology ids", "gene ontology (go)", "gene ontology (molecular function)"),
    *("gene ontology (biological process)", "gene ontology (cellular component)"),
)
EVIDENCE = _names(
    "go evidence code", "go term evidence code", "evidence code", "evidence", "eco id"
)
QUALIFIER = _names("qualifier", "qualifiers", "relation")
DATE = _names("date")
SCORE = _names("score", "probability", "confidence", "prediction")
SPLIT = _names("split", "set", "partition", "subset")
WEIGHT = _names("ia", "weight", "information accretion", "ic")
