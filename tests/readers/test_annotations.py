from datetime import date

import pytest

from gozero import readers, schemas
from gozero.errors import ConfigError, InputError
from tests.readers import writers
from tests.readers.writers import KINASE, parquet, rows

ONE, TWO = "GO:0000001", "GO:0000002"


def pairs(path, **options):
    tables = list(readers.read_annotations([path], **options))
    assert all(table.schema == schemas.ANNOTATIONS for table in tables)
    return [(row["protein"], row["term"]) for row in rows(tables)]


def gaf_row(id="P1", qualifier="", term=ONE, code="IDA", day="20200102", db="UniProtKB", form=""):
    described = [db, id, "A", qualifier, term, "PMID:1", code, "", "F", '5" end', "", "protein"]
    return writers.table([[*described, "taxon:9606", day, "X", "", form]])


def test_gaf_gives_experimental_positives_with_dates(save):
    path = save(
        "!gaf-version: 2.2\n"
        + gaf_row("P1", "enables")
        + gaf_row("P2", "NOT|enables")
        + gaf_row("P3", "NOT")
        + gaf_row("P4", code="IEA")
    )
    assert rows(readers.read_annotations([path])) == [
        {"protein": "P1", "term": ONE, "date": date(2020, 1, 2)}
    ]
    assert pairs(path, evidence=["iea"]) == [("P4", ONE)]
    assert pairs(path, evidence=["all"]) == [("P1", ONE), ("P4", ONE)]
    with pytest.raises(ConfigError, match="IDX"):
        pairs(path, evidence=["IDX"])


@pytest.mark.parametrize(("known", "expected"), [("P1", "P1"), ("S1", "S1"), ("other", "S1")])
def test_a_model_organism_gaf_meets_either_kind_of_id(save, known, expected):
    path = save(gaf_row("S1", db="SGD", form="UniProtKB:P1"))
    assert pairs(path) == [("S1", ONE)]
    proteins = readers.read_proteins([save(f">{known}\nMKV\n")])
    assert pairs(path, proteins=proteins) == [(expected, ONE)]


@pytest.mark.parametrize(
    "content",
    [
        f"EntryID\tterm\taspect\nP00001\t{ONE}\tF\nP00001\t{TWO}\tF\n",
        f"sp|P00001|A_B {ONE}\nP00001  go:0000002\n",
        f"P00001\t{ONE};{TWO}\n",
        f"{ONE}\tP00001\n{TWO}\tP00001\n",
        f"P00001,{ONE},IDA\nP00001,{TWO},TAS\nP00001,GO:0000003,IEA\n",
        f'Term,Protein,Qualifier\n"{ONE}, {TWO}",P00001,\nGO:0000003,P00001,not\n',
        f"Entry\tGene Ontology (GO)\nP00001\ta, b [{ONE}]; c; d [{TWO}]\nP2\t\n",
        parquet({"protein": ["P00001"], "terms": [[ONE, TWO]]}),
        writers.flat(
            [KINASE],
            f"DR   GO; {ONE}; F:a; b; IDA:UniProtKB.\nDR   GO; {TWO}; C:c; HDA:SGD.\n"
            "DR   GO; GO:0000003; F:d; IEA:InterPro.\n",
        ),
        writers.uniprot_xml(
            [KINASE],
            "".join(
                f'<dbReference type="GO" id="{term}"><property type="evidence" value="{code}"/>'
                "</dbReference>"
                for term, code in {ONE: "ECO:0000314", TWO: "IMP:X", "GO:3": "ECO:0007669"}.items()
            ),
        ),
    ],
    ids=range(10),
)
def test_annotations_from_every_format(save, content):
    assert pairs(save(content)) == [("P00001", ONE), ("P00001", TWO)]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("UniProtKB\tP2\n", "15 to 17 columns"),
        (gaf_row(term="nucleus, inner"), "not a term id"),
        (gaf_row(code="PMID:1"), "not an evidence code"),
        (gaf_row(day="20200230"), "not YYYYMMDD"),
    ],
)
def test_a_malformed_annotation(save, bad, reason):
    path, rejected = save("!gaf-version: 2.1\n" + bad + gaf_row()), []
    with pytest.raises(InputError, match=f":2: .*{reason}"):
        pairs(path)
    assert pairs(path, on_invalid=rejected.append) == [("P1", ONE)]
    assert [record.line for record in rejected] == [2]


@pytest.mark.parametrize("format", ["fasta", "uniprot tsv", "flat", "interproscan tsv", "parquet"])
def test_proteins_without_annotations(save, format):
    path = save(writers.FORMATS[format][0]([KINASE]))
    assert pairs(path, optional=True) == []
    with pytest.raises(InputError, match="no annotations"):
        pairs(path)


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        (
            f"AUTHOR A B\nMODEL 1\nKEYWORDS sequence, protein, id.\nACCURACY 1 PR=0.5; RC=0.3\n"
            f"sp|P1|A_B  {ONE} 0.25\nP1\t{TWO}\t1\nEND\n",
            (0.25, 1),
        ),
        (f"Score;GO ID;Protein\n0,25;{ONE};P1\n1e-3;{TWO};P1\n", (0.25, 0.001)),
        (parquet({"protein": ["P1"] * 2, "term": [ONE, TWO], "score": [1 / 3, 0]}), (1 / 3, 0)),
        (f"## emapper\n#query\tseed_ortholog\tGOs\nP1\tx\t{ONE},{TWO}\nP2\tx\t-\n## 2\n", (1, 1)),
        (f"P1\tx\t0\t1\tCOG1@1|root\tx\tx\tx\tx\t{ONE},{TWO}\t-\n", (1, 1)),
    ],
    ids=range(5),
)
def test_predictions(save, content, scores):
    assert rows(readers.read_predictions(save(content))) == [
        {"protein": "P1", "term": term, "score": score}
        for term, score in zip((ONE, TWO), scores, strict=True)
    ]


@pytest.mark.parametrize("score", ["", "high", "nan", "1.5", "-0.1"])
def test_a_bad_score(save, score):
    with pytest.raises(InputError, match=r":2: .*score"):
        list(readers.read_predictions(save(f"P1\t{ONE}\t0.5\nP1\t{TWO}\t{score}\n")))


def test_split(save):
    path = save("group,Split,Protein\n1,TRAIN,sp|P1|A_B\n2,validation,P2\n1,train,P1\n")
    assert readers.read_split(path).to_pydict() == {
        "protein": ["P1", "P2"],
        "split": ["train", "valid"],
    }
    with pytest.raises(InputError, match=r":2: P1 has the split test here, and train on line 1"):
        readers.read_split(save("P1\ttrain\nP1\ttest\n"))
    with pytest.raises(InputError, match=r":3: the split 'holdout'"):
        readers.read_split(save("protein\tsplit\nP1\ttrain\nP2\tholdout\n"))


def test_terms(save):
    expression = f"{ONE} and part_of some {TWO}"
    path = save(f'term\n# mine\n{ONE} ! a name\n\n"go:0000002"\n{ONE}\tagain\n{expression}\n')
    assert readers.read_terms(path) == [ONE, TWO, expression]


@pytest.mark.parametrize("row", ["{},a name", "{};a name", "a name\t{}", '"a name, too","{}"'])
def test_terms_beside_their_names(save, row):
    path = save(f"My list\n\n{row.format('id')}\n{row.format(ONE)}\n{row.format(TWO)}\n")
    assert readers.read_terms(path) == [ONE, TWO]


@pytest.mark.parametrize(
    "text",
    [
        "ENTRY_AC\tENTRY_TYPE\tENTRY_NAME\nIPR000001\tDomain\tLoop, long\nPF00002\tFamily\tPump\n",
        "IPR000001\tLoop, long\r\n\r\npf00002.7\tPump\r\nPF00002\tAgain\r\n",
        'id,name\nIPR000001,"Loop, long"\nPF00002,Pump\n',
    ],
)
def test_domain_names(save, text):
    expected = {"domain": ["IPR000001", "PF00002"], "name": ["Loop, long", "Pump"]}
    assert readers.read_domain_names(save(text)).to_pydict() == expected
    with pytest.raises(InputError, match=r":\d: expected a domain"):
        readers.read_domain_names(save(f"{text}IPR000003\n"))


def test_a_first_term_without_its_weight_is_no_title(save):
    with pytest.raises(InputError, match=":1: the weight"):
        readers.read_weights(save(f"{ONE}\t\n{TWO}\t3.5\n"))


def test_weights(save):
    table = readers.read_weights(save(f"{ONE}\t0.0\n{TWO}\t3.5\n"))
    assert table.to_pydict() == {"term": [ONE, TWO], "weight": [0, 3.5]}


def test_interpro2go(save):
    path = save(f"!date: today\nInterPro:IPR000001 A > B; C > GO:a ; b ; {ONE}\n")
    assert readers.read_interpro2go(path).to_pylist() == [{"domain": "IPR000001", "term": ONE}]
