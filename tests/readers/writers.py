"""Proteins written in each format as its tool writes them, and read back as plain Python."""

import csv
import hashlib
import io
import json
import textwrap
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import strategies as st

from gozero import readers, schemas
from gozero.readers import documents, sorting, source


class Signature(NamedTuple):
    accession: str
    entry: str
    database: str
    # How UniProt spells the accession.
    in_uniprot: str


SIGNATURES = [
    Signature("PF00069", "IPR000719", "Pfam", "PF00069"),
    Signature("PS50011", "IPR000719", "PROSITE", "PS50011"),
    Signature("G3DSA:3.40.50.300", "IPR027417", "Gene3D", "3.40.50.300"),
    Signature("cd00009", "IPR003593", "CDD", "cd00009"),
]


class Protein(NamedTuple):
    id: str
    taxon: int
    sequence: str
    signatures: list[Signature]

    def row(self, *fields):
        """What a reader should give from a format that has only `fields`."""
        domains = {name for s in self.signatures for name in (s.accession, s.entry)}
        return {
            "protein": self.id,
            "taxon": self.taxon if "taxon" in fields else None,
            "domains": sorted(domains) if "domains" in fields else [],
            "sequence": self.sequence if "sequence" in fields else None,
        }

    @property
    def header_id(self):
        return f"sp|{self.id}|NAME_HUMAN"


protein_lists = st.lists(
    st.builds(
        Protein,
        st.integers(0, 99_999).map("P{:05}".format),
        st.integers(1, 3_000_000),
        st.text("DEFHIKLMPQRSVWY", min_size=1, max_size=150).map("M{}".format),
        st.lists(st.sampled_from(SIGNATURES), min_size=1, max_size=4),
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda protein: protein.id,
)
KINASE = Protein("P00001", 9606, "MKVLEERHD", SIGNATURES[:2])
ATPASE = Protein("P00002", 562, "MSTQWYPLK", SIGNATURES[2:])


def table(rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def fasta(proteins):
    return "".join(
        f">{p.header_id} A protein OS=Some species OX={p.taxon} GN=a\n{textwrap.fill(p.sequence)}\n"
        for p in proteins
    )


def uniprot_rows(proteins, header=("Entry", "Organism (ID)", "InterPro", "{}", "Sequence")):
    *start, database, sequence = header
    yield [*start, *(database.format(s.database) for s in SIGNATURES), "Protein names", sequence]
    for p in proteins:
        members = [f"{s.in_uniprot};" * (s in p.signatures) for s in SIGNATURES]
        entries = "".join(f"{s.entry};" for s in p.signatures)
        yield [p.id, p.taxon, entries, *members, 'Ribosomal 5" protein, small; odd', p.sequence]


def uniprot_tsv(proteins):
    return table(uniprot_rows(proteins))


def legacy_tsv(proteins):
    header = (
        "Entry",
        "Organism ID",
        "Cross-reference (InterPro)",
        "Cross-reference ({})",
        "Sequence",
    )
    return table(uniprot_rows(proteins, header))


def uniprot_csv(proteins, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(uniprot_rows(proteins))
    return text.getvalue()


def flat(proteins, extra=""):
    return "".join(
        f"ID   NAME_HUMAN   Reviewed;   {len(p.sequence)} AA.\nAC   {p.id}; Q99999;\nAC   Q88888;\n"
        f"OX   NCBI_TaxID={p.taxon} {{ECO:0000313|EMBL:X1.1}};\nOH   NCBI_TaxID=10090; Mus.\n"
        f"DR   PDB; 1ABC; X-ray; 2.30 A; A=1-9.\n{extra}"
        + "".join(
            f"DR   InterPro; {s.entry}; Name.\nDR   {s.database}; {s.in_uniprot}; Name; 1.\n"
            for s in p.signatures
        )
        + f"SQ   SEQUENCE   {len(p.sequence)} AA;  1 MW;  0 CRC64;\n"
        + textwrap.indent(textwrap.fill(" ".join(textwrap.wrap(p.sequence, 10))), " " * 5)
        + "\n//\n"
        for p in proteins
    )


def uniprot_xml(proteins, extra=""):
    entries = "".join(
        f'<entry dataset="Swiss-Prot"><accession>{p.id}</accession><accession>Q99999</accession>\n'
        f'<organism><dbReference type="NCBI Taxonomy" id="{p.taxon}"/></organism>'
        '<organismHost><dbReference type="NCBI Taxonomy" id="10090"/></organismHost>'
        f'<comment><isoform><sequence type="displayed"/></isoform></comment>{extra}'
        + "".join(
            f'<dbReference type="InterPro" id="{s.entry}"/>'
            f'<dbReference type="{s.database}" id="{s.in_uniprot}"/>'
            for s in p.signatures
        )
        + f"<sequence>\n{textwrap.fill(p.sequence)}\n</sequence></entry>\n"
        for p in proteins
    )
    return (
        f'<?xml version="1.0"?>\n<uniprot xmlns="http://uniprot.org/uniprot">\n{entries}</uniprot>'
    )


def interproscan_tsv(proteins):
    """Rows of a protein are not adjacent, and have 11 to 15 columns."""
    rows = []
    for p in proteins:
        md5 = hashlib.md5(p.sequence.encode()).hexdigest()
        for s in p.signatures:
            row = [p.header_id, md5, len(p.sequence), s.database, s.accession, '"odd', 1, 2]
            row += ["1.0E-5", "T", "01-01-2025"]
            rows += [row, [*row, s.entry, "Name"], [*row, "-", "-", "-", "-"]]
    return table(sorted(rows, key=len))


def protein2ipr(proteins):
    return table((p.id, s.entry, "A, B", s.accession, 1, 9) for p in proteins for s in p.signatures)


def gff3_5(proteins):
    rows = []
    for p in proteins:
        rows.append([p.header_id, ".", "polypeptide", 1, 9, ".", "+", ".", f"ID={p.header_id}"])
        for s in p.signatures:
            attributes = f'ID=match$1_1_2;Name={s.accession};Dbxref="InterPro:{s.entry}","KEGG:1"'
            rows.append([p.header_id, s.database, "protein_match", 1, 2, ".", "+", ".", attributes])
    sequences = "".join(f">{p.header_id}\n{p.sequence}\n" for p in proteins)
    return f"##gff-version 3\n{table(rows)}##FASTA\n{sequences}>match$1_1_2\nMK\n"


def gff3_6(proteins):
    template = "Name=Pkinase;Alias={0.accession};Dbxref=InterPro:{0.entry};representative=true"
    return "##gff-version 3.1.26\n" + table(
        [p.header_id, s.database, "polypeptide_domain", 1, 2, ".", ".", ".", template.format(s)]
        for p in proteins
        for s in p.signatures
    )


def interproscan_xml(proteins, root="protein-matches"):
    records = "".join(
        f'<protein><sequence md5="0">{p.sequence}</sequence><xref id="{p.header_id}"/><matches>\n'
        + "".join(
            f'<match><signature ac="{s.accession}"><entry ac="{s.entry}"/></signature></match>\n'
            for s in p.signatures
        )
        + "</matches></protein>\n"
        for p in proteins
    )
    return f'<{root} interproscan-version="5.69">\n{records}</{root}>\n'


def json_result(p):
    matches = [
        {"signature": {"accession": s.accession, "entry": {"accession": s.entry}}, "evalue": 1e-5}
        for s in p.signatures
    ]
    return {"sequence": p.sequence, "matches": matches, "xref": [{"id": p.header_id}]}


def interproscan_json(proteins, indent=1):
    results = list(map(json_result, proteins))
    return json.dumps({"interproscan-version": "6.0", "n": 12.5, "results": results}, indent=indent)


def parquet(columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


ALL = ("taxon", "domains", "sequence")
# Each format's writer, and what it carries.
FORMATS = {
    "fasta": (fasta, ("taxon", "sequence")),
    "uniprot tsv": (uniprot_tsv, ALL),
    "legacy tsv": (legacy_tsv, ALL),
    "uniprot csv": (uniprot_csv, ALL),
    "semicolons": (lambda ps: uniprot_csv(ps, delimiter=";", quoting=csv.QUOTE_ALL), ALL),
    "flat": (flat, ALL),
    "uniprot xml": (uniprot_xml, ALL),
    "interproscan tsv": (interproscan_tsv, ("domains",)),
    "protein2ipr": (protein2ipr, ("domains",)),
    "gff3 5": (gff3_5, ("domains", "sequence")),
    "gff3 6": (gff3_6, ("domains",)),
    "interproscan xml 5": (interproscan_xml, ("domains", "sequence")),
    "interproscan xml 6": (lambda ps: interproscan_xml(ps, "results"), ("domains", "sequence")),
    "json": (interproscan_json, ("domains", "sequence")),
    "json lines": (
        lambda ps: "".join(interproscan_json([p], None) + "\n" for p in ps),
        ("domains", "sequence"),
    ),
    "parquet": (lambda ps: parquet(pa.Table.from_pylist([p.row(*ALL) for p in ps])), ALL),
}


def rows(tables):
    return [row for table in tables for row in table.to_pylist()]


def read(*paths, **options):
    tables = list(readers.read_proteins(paths, **options))
    assert all(table.schema == schemas.PROTEINS for table in tables)
    return rows(tables)


@contextmanager
def tiny_buffers(size):
    """Records straddle blocks, and a few of them fill a run on disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_SIZE", size)
        patch.setattr(documents, "_READ_SIZE", size)
        patch.setattr(sorting, "RUN_BYTES", size)
        patch.setattr(sorting, "CHUNK_BYTES", size // 2)
        patch.setattr(sorting, "FAN_IN", 3)
        yield
