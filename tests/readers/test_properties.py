import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gozero import readers
from gozero.errors import GozeroError
from gozero.readers.delimited import Layout, read_columns
from gozero.readers.source import Source
from tests.readers import writers
from tests.readers.writers import ATPASE, FORMATS, KINASE, protein_lists, read, rows, tiny_buffers

SAVED_AS = {
    "as written": lambda text: text,
    "on Windows": lambda text: "\ufeff" + text.replace("\r\n", "\n").replace("\n", "\r\n"),
    "with blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "with no last newline": str.rstrip,
}


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=12)
@given(protein_lists, st.sampled_from(list(SAVED_AS)), st.booleans(), st.integers(50, 2000))
def test_every_format_reads_back_what_was_written(save, format, proteins, style, gzipped, size):
    write, fields = FORMATS[format]
    content = write(proteins)
    path = save(content) if format == "parquet" else save(SAVED_AS[style](content), gzipped=gzipped)
    with tiny_buffers(size):
        assert read(path) == [protein.row(*fields) for protein in sorted(proteins)]


@settings(max_examples=30)
@given(protein_lists, st.data(), st.integers(100, 5000), st.integers(1, 4))
def test_any_mix_of_files_merges(save, proteins, data, size, batch_size):
    paths, fields = [], {}
    for format in data.draw(st.lists(st.sampled_from(list(FORMATS)), min_size=1, max_size=5)):
        write, carried = FORMATS[format]
        some = data.draw(st.lists(st.sampled_from(proteins), min_size=1, max_size=6))
        paths.append(save(write(some)))
        for protein in some:
            fields.setdefault(protein.id, set()).update(carried)
    with tiny_buffers(size):
        batches = list(readers.read_proteins(paths, batch_size=batch_size))
    assert rows(batches) == [p.row(*fields[p.id]) for p in sorted(proteins) if p.id in fields]
    assert {len(batch) for batch in batches[:-1]} <= {batch_size}


cell = st.text('ab1 ,;"é', max_size=5)


@given(st.lists(st.lists(cell, max_size=4), min_size=1), st.sampled_from(",;"), st.integers(5, 99))
def test_cells_agree_with_the_csv_module(save, table, delimiter, size):
    table = [["id", *row] for row in table]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(table)
    with tiny_buffers(size):
        found = rows(read_columns(Source(save(text.getvalue())), Layout(delimiter), {"x": 2}))
    assert [(row["line"], row["width"], row["x"].replace('"', "")) for row in found] == [
        (line, len(row), "".join(row[2:3]).strip(' "').replace('"', ""))
        for line, row in enumerate(table, 1)
    ]


GAF = "UniProtKB\tP1\tA\tenables\tGO:0000001\tPMID:1\tIDA\t\tF\t\t\tprotein\ttaxon:1\t20200102\tX\n"
GO_LINE = "DR   GO; GO:0000001; F:name; IDA:UniProtKB.\n"
TEXTS = [
    *(write([KINASE, ATPASE]) for name, (write, _) in FORMATS.items() if name != "parquet"),
    writers.flat([KINASE], GO_LINE),
    "!gaf-version: 2.2\n" + GAF * 2,
    "protein,term,date\nP1,GO:0000001;GO:0000002,2020-01-02\n",
    "AUTHOR X\nMODEL 1\nP1 GO:0000001 0.5\nP2\tGO:0000002\t1\nEND\n",
    "#query\tseed_ortholog\tGOs\nP1\tx\tGO:0000001,GO:0000002\nP2\tx\t-\n",
    "protein\tsplit\nP1\ttrain\nP2\ttest\n",
    "GO:0000001\t0.5\nGO:0000002\t1.5\n",
    "InterPro:IPR000001 Name > GO:name ; GO:0000001\n",
]
SAMPLES = [*(text.encode() for text in TEXTS), FORMATS["parquet"][0]([KINASE, ATPASE])]
READERS = [
    lambda path: read(path, on_invalid=lambda _: None),
    lambda path: list(readers.read_annotations([path], on_invalid=lambda _: None)),
    lambda path: list(readers.read_predictions(path)),
    readers.read_split,
    readers.read_terms,
    readers.read_domain_names,
    readers.read_weights,
    readers.read_interpro2go,
]
junk = st.sampled_from([b"", b"\t", b"\n", b'"', b";", b",", b">", b" ", b"\xff", b"9" * 25, b"{}"])
edits = st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 4, 20, 9999]), junk), max_size=4)


@pytest.mark.parametrize("sample", range(len(SAMPLES)))
@settings(max_examples=15)
@given(edits)
def test_damage_gives_a_result_or_a_message(save, sample, edits):
    content = SAMPLES[sample]
    for place, removed, inserted in edits:
        start = int(place * len(content))
        content = content[:start] + inserted + content[start + removed :]
    path = save(content)
    for reader in READERS:
        try:
            reader(path)
        except GozeroError as error:
            assert str(error).startswith(path)
