"""Real files, against Biopython where it reads the format and a plain loop where it does not."""

import gzip
import re
from collections import defaultdict

import pytest
from Bio import SearchIO, SeqIO, SwissProt
from Bio.UniProt.GOA import gafiterator

from gozero import readers
from gozero.errors import InputError
from tests.readers.writers import read, rows

pytestmark = pytest.mark.real_data


def files(data, *patterns):
    found = [path for pattern in patterns for path in sorted(data.glob(pattern))]
    assert found
    return found


def text(path):
    return gzip.open(path, "rt") if path.suffix == ".gz" else path.open()


def cells(path):
    with text(path) as file:
        return [line.rstrip("\n").split("\t") for line in file if line[0] not in "!#"]


def accession(id):
    return re.sub(r"^(?:sp|tr)\|(\w+)\|.*", r"\1", id)


def by_id(path, column):
    return {row["protein"]: row[column] for row in read(path)}


def pairs(path, **options):
    return [(r["protein"], r["term"]) for r in rows(readers.read_annotations([path], **options))]


def interpro(names):
    return sorted({name for name in names if name.startswith("IPR")})


def test_fasta(data):
    for path in files(data, "formats/fasta/*", "proteomes/*.fa*"):
        with text(path) as file:
            expected = {accession(r.id): str(r.seq).rstrip("*") for r in SeqIO.parse(file, "fasta")}
        assert by_id(path, "sequence") == expected


def test_flat_files(data):
    for path in files(data, "formats/uniprot_flat/*"):
        entries = list(SwissProt.parse(path))
        assert [
            (*list(r.values())[:2], interpro(r["domains"]), r["sequence"]) for r in read(path)
        ] == sorted(
            (
                e.accessions[0],
                int(e.taxonomy_id[0]),
                interpro(x[1] for x in e.cross_references),
                e.sequence,
            )
            for e in entries
        )
        assert pairs(path) == [
            (e.accessions[0], x[1])
            for e in entries
            for x in e.cross_references
            if x[0] == "GO" and x[3].partition(":")[0] in readers.EXPERIMENTAL
        ]


def test_uniprot_xml(data):
    for path in files(data, "formats/uniprot_xml/*"):
        entries = list(SeqIO.parse(path, "uniprot-xml"))
        assert {r["protein"]: (interpro(r["domains"]), r["sequence"]) for r in read(path)} == {
            e.id: (interpro(x.removeprefix("InterPro:") for x in e.dbxrefs), e.seq) for e in entries
        }
        assert set(pairs(path, evidence=["all"])) == {
            (e.id, x[3:]) for e in entries for x in e.dbxrefs if x.startswith("GO:")
        }


def test_one_release_reads_the_same_as_text_and_as_xml(data):
    flat, xml = files(data, "formats/uniprot_*/multi_ex.*")
    assert read(flat) == read(xml) == read(flat, xml)


def test_uniprot_tables(data):
    for path in files(data, "formats/uniprot_tsv/*", "swissprot/proteins.tsv.gz"):
        header, *body = cells(path)
        entries = [defaultdict(str, zip(header, row, strict=True)) for row in body]
        assert {r["protein"]: (interpro(r["domains"]), r["sequence"]) for r in read(path)} == {
            e["Entry"]: (interpro(e["InterPro"].split(";")), e["Sequence"] or None) for e in entries
        }


def test_interproscan_tables(data):
    for path in files(data, "formats/interproscan*/*.tsv*", "proteomes/*.tsv.gz"):
        expected = defaultdict(set)
        for row in cells(path):
            expected[accession(row[0])] |= {row[4], *row[11:12]} - {"", "-"}
        assert by_id(path, "domains") == {id: sorted(names) for id, names in expected.items()}


def test_interproscan_xml(data):
    for path in files(data, "formats/interproscan5/*.xml"):
        found = by_id(path, "domains")
        for result in SearchIO.parse(path, "interproscan-xml"):
            entries = interpro(x.removeprefix("IPR:") for hit in result for x in hit.dbxrefs)
            assert found[result.id] == sorted({*entries, *result.hit_keys})


def test_interproscan_versions_and_formats_agree(data):
    five, six = (
        by_id(path, "domains")
        for path in files(data, "formats/*5/*_protein.json", "formats/*6/*.json")
    )
    assert five.keys() == six.keys()
    assert all(set(six[id]) <= set(five[id]) for id in six)
    gff3, tsv = (by_id(path, "domains") for path in files(data, "formats/*6/*.head300.*"))
    assert {name[:2] for names in gff3.values() for name in names} <= {
        name[:2] for names in tsv.values() for name in names
    }


@pytest.mark.parametrize(
    ("pattern", "proteins", "with_domains"),
    [
        ("proteomes/ecoli_k12.*", 4352, 4100),
        ("formats/*/BGC0001472.*", 16, 14),
        ("formats/protein2ipr", 2, 2),
    ],
)
def test_merged_inputs(data, pattern, proteins, with_domains):
    found = read(data / pattern)
    assert (len(found), sum(bool(row["domains"]) for row in found)) == (proteins, with_domains)


def test_a_nucleotide_run_gives_its_orfs(data):
    assert "Bob_orf108" in by_id(data / "formats/interproscan5/ips5.69_nucleotide.json", "domains")


def test_matches_without_an_id_are_refused(data):
    with pytest.raises(InputError, match="no xref"):
        read(data / "formats/interproscan6/ips6dev_pfam.xml")


def test_gaf(data):
    for path in files(data, "formats/gaf/*", "gaf/*"):
        assert pairs(path) == [
            (row[1], row[4])
            for row in cells(path)
            if row[6] in readers.EXPERIMENTAL and "NOT" not in row[3]
        ]


def test_gaf_dates_against_biopython(data):
    path = data / "formats/gaf/goa_yeast.gaf"
    with text(path) as file:
        expected = [row["Date"] for row in gafiterator(file) if "NOT" not in row["Qualifier"]]
    found = rows(readers.read_annotations([path], evidence=["all"]))
    assert [f"{row['date']:%Y%m%d}" for row in found] == expected


def test_sgd_annotations_meet_uniprot_sequences(data):
    fasta = data / "proteomes/yeast.fasta.gz"
    found = pairs(data / "gaf/sgd_2025.gaf.gz", proteins=readers.read_proteins([fasta]))
    assert len({protein for protein, _ in found} & by_id(fasta, "taxon").keys()) > 5000


def test_cafa_tables(data):
    truth = data / "swissprot/annotations.tsv.gz"
    assert pairs(truth) == [tuple(row[:2]) for row in cells(truth)[1:]]
    for path in files(data, "formats/cafa/*.txt", "formats/cafa/*/pred_*"):
        assert [tuple(row.values()) for row in rows(readers.read_predictions(path))] == [
            (row[0], row[1], float(row[2])) for row in cells(path) if len(row) == 3
        ]


def test_eggnog(data):
    for path in files(data, "formats/eggnog/*"):
        assert [(r["protein"], r["term"]) for r in rows(readers.read_predictions(path))] == [
            (row[0], term) for row in cells(path) for term in re.findall(r"GO:\d+", row[9])
        ]


def test_lists(data):
    assert len(readers.read_split(data / "swissprot/split.tsv.gz")) == 49_288
    assert len(readers.read_terms(data / "swissprot/zero-shot-300.txt")) == 300
    mappings = data / "interpro/interpro2go.gz"
    assert len(readers.read_interpro2go(mappings)) == len(cells(mappings))
