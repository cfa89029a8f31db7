import gzip
import json
import os
import re
import tempfile

import pyarrow as pa
import pytest

from gozero import readers
from gozero.errors import InputError
from tests.readers import writers
from tests.readers.writers import ALL, ATPASE, KINASE, parquet, read, tiny_buffers

BOTH = [KINASE, ATPASE]
DNA = "ATGGCGTACGTTAGCCGATTACGGATCCATGA"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("mkv lu\nee*", "MKVLUEE"),
        ("XMKV.", "XMKV"),
        ("MK*V--L.E**", "MKXVLXE"),
        ("GAGAGA" * 20 + "MSEQ" * 9, "GAGAGA" * 20 + "MSEQ" * 9),
        ("MK" * 50_000, "MK" * 50_000),
    ],
    ids=range(5),
)
def test_unusual_sequences_are_accepted(save, given, expected):
    assert read(save(f">a\n{given}\n"))[0]["sequence"] == expected


def test_ids_are_kept_as_given(save):
    ids = ["007", "NA", "contig_1_2", "gi|75|ref|NP_1.1|", "p1", "é"]
    headers = [*(f"{id} # 1 # 9 # ID=1_2" for id in ids), "tr|Z0A000-2|X_Y"]
    found = read(save("".join(f">{header}\nMKV\n" for header in headers)))
    assert [row["protein"] for row in found] == sorted([*ids, "Z0A000-2"])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("PF00069.28; pfam00069|pf00069", ["PF00069"]),
        ("3.40.50.300,G3DSA:3.40.50.300", ["G3DSA:3.40.50.300"]),
        ("['InterPro:IPR000719', 'CD00009', 'NF000001.2']", ["IPR000719", "NF000001", "cd00009"]),
        ('"IPR000001; Kringle.";"IPR000177; Apple_dom.";', ["IPR000001", "IPR000177"]),
        ("mobidb-lite;myDomain", ["mobidb-lite", "myDomain"]),
        ("-", []),
    ],
)
def test_domains_have_one_spelling(save, cell, expected):
    assert read(save(f"protein\tdomains\nP1\t{cell}\n"))[0]["domains"] == expected


@pytest.mark.parametrize(
    "content",
    [
        "Exported proteins,,\n\nENTRY,organism_id,Inter Pro,,\nP1, 9606.0 ,IPR000001,,\n,,,,\n",
        '"","protein","taxon","domains"\n"1","P1",9606,"IPR000001"\n',
        "#Entry\tTaxID\tInterPro\nP1\t9606\tIPR000001\n#Entry\tTaxID\tInterPro\n",
        "Entry\tTaxID\tInterPro\nEntry\tTaxID\tInterPro\nP1\t9606\tIPR000001\n",
        "protein;taxon;domain\nP1;9606;IPR000001\nP1;NA;\n",
        "Entry\tName\tTaxID\tInterPro\nP1\tµ-chain\t9606\tIPR000001\n".encode("cp1252"),
        parquet(
            {
                "Entry": pa.array(["P1"]).dictionary_encode(),
                "taxon": [9606.0],
                "interpros": pa.array([["IPR000001", None]], pa.large_list(pa.large_string())),
                "sequence": [None],
            }
        ),
    ],
    ids=range(7),
)
def test_tables_as_people_save_them(save, content):
    expected = {"protein": "P1", "taxon": 9606, "domains": ["IPR000001"], "sequence": None}
    assert read(save(content)) == [expected]


def test_lookalikes_are_not_taken_for_another_format(save):
    assert read(save(">protein sequence\nMKV\n"))[0]["sequence"] == "MKV"
    header = "Entry", "Entry Name", "Organism (ID)", "A", "B", "C", "Length", "Mass", "InterPro"
    row = "P1", "A_HUMAN", 9606, "a", "b", "c", 3, 376, "IPR000001;"
    assert read(save(writers.table([header, row])))[0]["domains"] == ["IPR000001"]


def test_interproscan_tsv_with_a_header(save):
    header = "protein_accession\tmd5\tlength\tanalysis\tsignature\tname\tstart\tstop\te\tok\tdate\n"
    content = "".join(header + writers.interproscan_tsv([protein]) for protein in BOTH)
    assert read(save(content)) == [protein.row("domains") for protein in BOTH]


def test_fasta_lists_the_proteins_that_had_no_match(save):
    paths = save(writers.interproscan_tsv([KINASE])), save(writers.fasta(BOTH))
    assert read(*paths) == [KINASE.row(*ALL), ATPASE.row("taxon", "sequence")]


def test_tables_of_different_databases_add_up(save):
    paths = save("Entry\tPfam\nP1\tPF00001\n"), save("Entry\tInterPro\nP1\tIPR000001\n")
    assert read(*paths)[0]["domains"] == ["IPR000001", "PF00001"]


def test_orfs_are_named_after_their_contig(save):
    frames = [{"protein": writers.json_result(KINASE) | {"xref": [{"id": "orf1"}]}}]
    result = {"sequence": DNA, "crossReferences": [{"id": "c1"}], "openReadingFrames": frames}
    gff3 = writers.table(
        ["c1", "x", kind, 1, 9, ".", "+", 0, attributes]
        for kind, attributes in [
            ("CDS", "ID=c1_orf1"),
            ("polypeptide_domain", "Name=PF00069;Parent=c1_orf1"),
        ]
    )
    paths = save(json.dumps({"results": [result]})), save(f"{gff3}##FASTA\n>c1\n{DNA}\n")
    assert read(*paths) == [KINASE._replace(id="c1_orf1").row("domains", "sequence")]


@pytest.mark.parametrize(
    ("first", "second", "change", "what"),
    [
        ((writers.fasta, 3), (writers.uniprot_tsv, 2), {"sequence": "MEEE"}, "sequence"),
        ((writers.fasta, 3), (writers.flat, 1), {"taxon": 7}, "taxon"),
        ((writers.fasta, 3), (writers.interproscan_tsv, 1), {"sequence": "MEEE"}, "sequence"),
        ((writers.uniprot_tsv, 3), (writers.uniprot_tsv, 2), {"signatures": []}, "list of domains"),
    ],
)
@pytest.mark.parametrize("size", [60, 1 << 20])
def test_a_conflict_names_both_places(save, first, second, change, what, size):
    paths = save(first[0](BOTH)), save(second[0]([ATPASE._replace(**change)]))
    with tiny_buffers(size), pytest.raises(InputError, match=f"P00002 .* {what}") as error:
        read(*paths, on_invalid=lambda _: None)
    assert f"{paths[0]}:{first[1]}." in str(error.value)
    assert f"{paths[1]}:{second[1]}:" in str(error.value)


@pytest.mark.parametrize(
    ("format", "bad", "reason"),
    [
        ("fasta", ">x\n", "no sequence"),
        ("fasta", ">\nMKV\n", "id is missing"),
        ("fasta", ">x\nMK1V\n", "'1', which is no amino acid"),
        ("fasta", ">x OX=human\nMKV\n", "not an NCBI taxon"),
        ("fasta", f">x\n{DNA}\n", "nucleotides"),
        ("uniprot tsv", "x\t9606\n", "2 columns, and the header has 9"),
        ("uniprot tsv", "x" + "\t1" * 9 + "\n", "10 columns"),
        ("flat", "ID   X Reviewed;\nAC   X;\n", "does not end with '//'"),
        ("flat", "ID   X Reviewed;\n//\n", "no AC line"),
        ("flat", "ID   X\nAC   X;\nSQ   SEQUENCE   9 AA;\n     MK\n//\n", "SQ line says 9"),
        ("interproscan tsv", "x\t0\t9\tPfam\n", "11 to 15 columns"),
        ("interproscan tsv", "x\t0\t9\tPfam\tPF1\tA\tB\t1\t2\t0\tT\tdate\n", "start of a match"),
        ("protein2ipr", "x\tname\tname\tPF1\t1\t2\n", "InterPro entry"),
        ("gff3 6", "x\tPfam\n", "9 columns"),
        ("json lines", '{"results": [{"sequence": "MK"}]}\n', "not an InterProScan result"),
        ("json lines", '{"results": [{"matches": []}]}\n', "no xref"),
    ],
)
@pytest.mark.parametrize("size", [40, 1 << 20])
def test_a_malformed_record_stops_the_run_or_is_listed(save, format, bad, reason, size):
    write, fields = writers.FORMATS[format]
    before = write([KINASE])
    path, line = save(before + bad + write([ATPASE])), before.count("\n") + 1
    rejected = []
    with tiny_buffers(size):
        with pytest.raises(InputError, match=f"{path}:{line}: .*{re.escape(reason)}"):
            read(path)
        assert read(path, on_invalid=rejected.append) == [p.row(*fields) for p in BOTH]
    assert [(record.file, record.line) for record in rejected] == [(path, line)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(b" \n\n"), "is empty"),
        (gzip.compress(writers.fasta(BOTH * 9999).encode())[:-99], "gzip file is truncated"),
        (f">chr1\n{DNA.lower()}\n>chr2\nNNNNACGT\n", "are nucleotides"),
        (f"protein,sequence\nx,{DNA}\n", "are nucleotides"),
        ("<!DOCTYPE html>\n<html><title>404 Not Found</title></html>", "error page.*404"),
        ('{"messages": ["Resource not found"]}', "error page"),
        (">a\nMKV\n".encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04", "Excel"),
        (b"PAR1 cut short", "Parquet file is truncated"),
        ("Entry\tSequence\n", "no proteins"),
        ("MKVLEE\n", "no protein format"),
        ("c1\tx\tgene\t1\t9\t.\t+\t.\tID=g\n", "describes genes"),
        (writers.uniprot_xml(BOTH)[:-30], r":\d+: the XML is truncated"),
        (writers.interproscan_json(BOTH)[:-30], r":\d+: the JSON is truncated"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_useless_file_is_refused_with_its_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(content), on_invalid=lambda _: None)


def test_a_pasted_header_with_no_break_spaces_keeps_its_id_and_taxon(save):
    (table,) = readers.read_proteins([save(">g1\xa0kinase\xa0OX=9606\xa0GN=K\nMKLVEEF\n")])
    assert (table["protein"][0].as_py(), table["taxon"][0].as_py()) == ("g1", 9606)


def test_grouping_on_disk_names_no_file_that_a_kill_would_leave(save, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = save(writers.fasta(KINASE._replace(id=f"P{i}") for i in range(30)))
    with tiny_buffers(200):
        batches = readers.read_proteins([path], batch_size=1)
        next(batches)
        assert not os.listdir(tmp_path)
        assert len(list(batches)) == 29


def test_folders_and_globs(tmp_path, monkeypatch):
    root = tmp_path / "run [1]"
    for name in ("a.faa", "sub/b.faa", "README.md", "a.faa.md5", ".hidden", "_SUCCESS"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    (root / "link.faa").symlink_to(root / "a.faa")
    monkeypatch.chdir(root)
    expected = [str(root / name) for name in ("a.faa", "link.faa", "sub/b.faa")]
    assert readers.expand([root]) == readers.expand(["**/*.faa", "a.faa"]) == expected
    os.mkfifo("pipe")
    for path, problem in {
        "*.tsv": "no file matches",
        "x": "no such file",
        "pipe": "a pipe",
    }.items():
        with pytest.raises(InputError, match=problem):
            readers.expand([path])
