"""The names that a column goes by, as `formats.plain` spells them, the most telling first."""

PROTEIN = (
    *("entry", "accession", "entryid", "entry id", "protein id", "protein accession", "protein"),
    *("proteins", "uniprot id", "uniprot accession", "uniprot", "db object id", "query"),
    *("query name", "target", "id", "gene id", "gene"),
)
TAXON = (
    *("organism (id)", "organism id", "taxon", "taxon id", "taxid", "tax id", "taxonomy id"),
    "ncbi taxid",
)
SEQUENCE = ("sequence", "sequences", "seq", "protein sequence")
# InterPro and its member databases, as UniProt names them in every format.
DATABASES = (
    *("InterPro", "AntiFam", "CDD", "FunFam", "Gene3D", "HAMAP", "NCBIfam", "PANTHER", "Pfam"),
    *("PIRSF", "PRINTS", "ProDom", "PROSITE", "SFLD", "SMART", "SUPFAM", "TIGRFAMs"),
)
DOMAINS = (
    *("domains", "domain", "interpros", "interpro id", "interpro ids"),
    *(form.format(name.lower()) for name in DATABASES for form in ("{}", "xref {}")),
    *(f"cross-reference ({name.lower()})" for name in DATABASES),
)
TERM = (
    *("go id", "term id", "go term id", "term", "go term", "go", "terms", "go ids", "go terms"),
    *("gos", "goid"),
)
# UniProt's columns of GO terms, which give no evidence codes.
UNIPROT_TERMS = (
    *("gene ontology ids", "gene ontology (go)", "gene ontology (molecular function)"),
    *("gene ontology (biological process)", "gene ontology (cellular component)"),
)
EVIDENCE = ("go evidence code", "evidence code", "evidence", "eco id")
QUALIFIER = ("qualifier", "qualifiers", "relation")
DATE = ("date",)
SCORE = ("score", "probability", "confidence", "prediction")
SPLIT = ("split", "set", "partition", "subset")
WEIGHT = ("ia", "weight", "information accretion", "ic")
