import gzip
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gozero.arrays import incidence
from gozero.errors import GozeroError
from gozero.ontology import Ontology, taxon_conflicts
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import Some, SubClassOf
from gozero.ontology.taxon_constraints import TAXON_CONSTRAINTS
from gozero.ontology.taxon_tree import TAXON_TREE
from gozero.ontology.taxonomy import Taxonomy

BACTERIA, ARCHAEA, EUKARYOTES, COLI, ANIMALS, HUMAN, YEAST = 2, 2157, 2759, 562, 33208, 9606, 4932
METAGENOME, OLD_COLI = 256318, 662101
PARENTS = {1: 1, BACTERIA: 1, ARCHAEA: 1, EUKARYOTES: 1, COLI: BACTERIA, YEAST: EUKARYOTES}
PARENTS |= {ANIMALS: EUKARYOTES, HUMAN: ANIMALS, 12908: 1, METAGENOME: 12908}
GROUPINGS = """
[Term]
id: NCBITaxon_Union:0000004
union_of: NCBITaxon:2 ! Bacteria
union_of: NCBITaxon:2157

[Term]
id: NCBITaxon_Union:0000005
union_of: NCBITaxon_Union:0000004
union_of: NCBITaxon:4932
"""
ONLY = """defined_class\tdefined_class_label\ttaxon\ttaxon_label\tsource
GO:1\tnucleus\tNCBITaxon:2759\tEukaryota\tPMID:1
GO:5 \tnucleoid, small\tNCBITaxon:Union_0000004 \tProkaryota\t
"""
NEVER = "GO:66\tnerve\tNCBITaxon_Union:0000005\nGO:77\tanimal wall\tNCBITaxon:33208\n"
RELEASE = """
[Term]
id: GO:1
relationship: RO:0002162 NCBITaxon:2759 ! Eukaryota
property_value: RO:0002175 NCBITaxon:9606

[Term]
id: GO:5
relationship: RO:0002162 NCBITaxon_Union:0000004

[Term]
id: GO:66
property_value: RO:0002161 NCBITaxon_Union:0000005

[Term]
id: GO:77
relationship: never_in_taxon NCBITaxon:33208

[Term]
id: NCBITaxon:2
relationship: RO:0002162 NCBITaxon:2
"""


def make_ontology(links):
    terms = {f"GO:{n}": Term(f"GO:{n}", f"term {n}", "bp" if n == 3 else "cc") for n in range(1, 8)}
    terms["GO:6"].alt_ids = ("GO:66",)
    terms["GO:77"] = Term("GO:77", obsolete=True, replaced_by=("GO:7",))
    axioms = [
        SubClassOf(f"GO:{a}", f"GO:{b}" if r == "is_a" else Some(r, f"GO:{b}")) for a, r, b in links
    ]
    return Ontology.from_document(Document("", terms, axioms))


ONTOLOGY = make_ontology([(2, "is_a", 1), (3, "part_of", 2), (4, "regulates", 1)])


def write(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return str(folder / name)


def write_dump(folder):
    folder.mkdir(exist_ok=True)
    write(folder, "merged.dmp", f"{OLD_COLI}\t|\t{COLI}\t|\n")
    rows = (f'{taxon}\t|\t{parent}\t|\tno "rank\t|\t\t|\n' for taxon, parent in PARENTS.items())
    return write(folder, "nodes.dmp", "".join(rows))


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return write_dump(tmp_path_factory.mktemp("taxdump"))


@pytest.fixture
def taxonomy(dump, tmp_path):
    files = {"only_in_taxon.tsv": ONLY, "never_in_taxon.tsv": NEVER, "unions.obo": GROUPINGS}
    return Taxonomy.read(dump, [write(tmp_path, *file) for file in files.items()])


def banned(taxonomy, taxon, ontology=ONTOLOGY):
    return {int(id[3:]) for id in ontology.ids.filter(taxonomy.forbidden(taxon, ontology)).tolist()}


@pytest.mark.parametrize("form", ["folder", "nodes", "gzipped", "gztar", "tar", "zip", "obo"])
def test_every_form_of_the_taxonomy_reads_the_same(tmp_path, form):
    folder = tmp_path / "taxdump"
    path = write_dump(folder)
    if form == "gzipped":
        for file in list(folder.iterdir()):
            Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
    elif form.endswith(("tar", "zip")):
        path = shutil.make_archive(tmp_path / "archive", form, tmp_path, "taxdump")
    elif form == "obo":
        stanzas = {
            t: f"[Term]\nid: NCBITaxon:{t}\nis_a: NCBITaxon:{p}\n" for t, p in PARENTS.items()
        }
        stanzas[1] = "[Term]\nid: NCBITaxon:1\n"
        stanzas[COLI] += f"alt_id: NCBITaxon:{OLD_COLI}\nis_a: NCBITaxon_Union:0000004\n"
        path = write(tmp_path, "slice.obo", "".join(stanzas.values()))
    taxonomy = Taxonomy.read(str(folder) if form in ("folder", "gzipped") else path)
    assert len(taxonomy.tree) == len(PARENTS) + 1
    assert taxonomy.lineage(HUMAN) == [HUMAN, ANIMALS, EUKARYOTES, 1]
    assert taxonomy.lineage(OLD_COLI) == taxonomy.lineage(np.int32(COLI)) == [COLI, BACTERIA, 1]
    assert taxonomy.lineage(2**40) == [2**40]
    assert taxonomy.knows(OLD_COLI) and not taxonomy.knows(3)


@pytest.mark.parametrize(
    ("taxon", "terms"),
    [
        (COLI, {1, 2, 3, 6}),
        (OLD_COLI, {1, 2, 3, 6}),
        (YEAST, {5, 6}),
        (HUMAN, {5}),
        (1, set()),
        (METAGENOME, set()),
        (12345, set()),
    ],
)
def test_forbidden_terms(taxonomy, taxon, terms):
    assert banned(taxonomy, taxon) == terms


TERMS = st.integers(1, 7)
TAXA = st.sampled_from([BACTERIA, ARCHAEA, EUKARYOTES, COLI, ANIMALS, HUMAN, YEAST])


@given(
    st.lists(
        st.tuples(TERMS, st.sampled_from(["is_a", "part_of", "regulates"]), TERMS), max_size=8
    ),
    st.lists(st.tuples(TERMS, st.sampled_from(["only", "never"]), TAXA), min_size=1, max_size=5),
    TAXA,
)
def test_constraints_agree_with_a_plain_search(dump, links, constraints, taxon):
    def within(a, b):
        return a == b or (a != 1 and within(PARENTS[a], b))

    expected = {
        term
        for term, kind, clade in constraints
        if (
            within(taxon, clade)
            if kind == "never"
            else not within(taxon, clade) | within(clade, taxon)
        )
    }
    for _ in links:
        expected |= {a for a, relation, b in links if relation != "regulates" and b in expected}
    rows = (f"GO:{term}\t{kind}_in_taxon\tNCBITaxon:{clade}\n" for term, kind, clade in constraints)
    taxonomy = Taxonomy.read(dump, [write(Path(dump).parent, "rules.tsv", "".join(rows))])
    assert banned(taxonomy, taxon, make_ontology(links)) == expected


def test_the_release_says_the_same_as_the_tables(taxonomy, dump, tmp_path):
    write(tmp_path, "go-taxon-groupings.obo", GROUPINGS)
    release = Taxonomy.read(dump, [write(tmp_path, "computed.obo", RELEASE)])
    assert release.constraints.equals(taxonomy.constraints)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffConstraints of 2026\r\n\r\n" + ONLY.replace("\n", "\r\n"),
        '"' + ONLY.replace("\t", '";"').replace("\n", '"\n"') + '"',
        ONLY.lower().replace("\t", ","),
        "\n".join("\t".join(row.split("\t")[::-1]) for row in ONLY.splitlines()),
    ],
)
def test_a_table_saved_another_way_reads_the_same(dump, tmp_path, text):
    files = [write(tmp_path, "Only in taxon.csv", text), write(tmp_path, "u.obo", GROUPINGS)]
    taxonomy = Taxonomy.read(dump, files)
    assert (banned(taxonomy, COLI), banned(taxonomy, HUMAN)) == ({1, 2, 3}, {5})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("only_in_taxon.tsv", ONLY, ":3: NCBITaxon_Union:0000004 is not defined"),
        ("rules.tsv", ONLY, ":2: cannot tell the kind"),
        ("only_in_taxon.tsv", "GO:1\tnucleus\t2759\n", ":1: expected a taxon"),
        ("only_in_taxon.tsv", "\tnucleus\tNCBITaxon:2759\tPMID:1\n", ":1: expected a term"),
        ("only_in_taxon.tsv", "<html>Not found</html>", "no taxon constraints"),
        ("go.obo", "[Term]\nid: GO:1\n", "no taxon constraints"),
        ("unions.obo", GROUPINGS, "only defines unions"),
    ],
)
def test_bad_constraints(dump, tmp_path, name, text, message):
    with pytest.raises(GozeroError, match=message):
        Taxonomy.read(dump, [write(tmp_path, name, text)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no taxonomy here"),
        ("[Term]\nid: GO:1\n", "no taxonomy here"),
        ("<html>", "HTML"),
        ("PK\x03\x04 cut short", "truncated"),
        ("1\t|\tall\t|\n", "not NCBI's nodes.dmp"),
        ("1\t|\t1\t|\n562\t|\t561\t|\n", "562 is under 561, which is missing"),
    ],
)
def test_bad_taxonomies(tmp_path, text, message):
    with pytest.raises(GozeroError, match=message):
        Taxonomy.read(write(tmp_path, "file", text))


def test_constraints_need_a_taxonomy():
    with pytest.raises(GozeroError, match="needs --taxonomy"):
        Taxonomy.read(None, ["only_in_taxon.tsv"])


def test_a_subtree_is_not_taken_to_lie_outside_its_own_ancestors(tmp_path):
    tree = write(tmp_path, "animals.obo", "[Term]\nid: NCBITaxon:9606\nis_a: NCBITaxon:33208\n")
    rules = write(tmp_path, "only.tsv", "GO:1\tNCBITaxon:2759\n")
    assert banned(Taxonomy.read(tree, [rules]), HUMAN) == set()


def constrain(dump, folder, *constraints):
    rows = (f"GO:{term}\t{kind}_in_taxon\tNCBITaxon:{clade}\n" for term, kind, clade in constraints)
    return Taxonomy.read(dump, [write(folder, "rules.tsv", "".join(rows))])


# Terms 2 and 4 are under 1, and 3 and 5 under 2.
TREE = make_ontology([(2, "is_a", 1), (4, "is_a", 1), (3, "part_of", 2), (5, "is_a", 2)])


def test_a_constraint_yields_to_one_below_it_and_keeps_its_other_branches(dump, tmp_path):
    given = constrain(dump, tmp_path, (1, "only", ANIMALS), (3, "only", YEAST))
    assert 3 in banned(given, YEAST, TREE)
    taxonomy, relaxed = taxon_conflicts.with_itself(given, TREE)
    assert relaxed == [{"term": "GO:1", "only": True, "taxa": [ANIMALS]}]
    found = [banned(taxonomy, taxon, TREE) for taxon in (YEAST, HUMAN, COLI)]
    assert found == [{4}, {3}, {1, 2, 3, 4, 5}]


@pytest.mark.parametrize("rule", [(1, "only", BACTERIA), (1, "never", EUKARYOTES)])
@pytest.mark.parametrize(
    ("term", "in_yeast", "in_bacteria", "still_banned"),
    [
        (1, 3, 0, set()),
        (3, 3, 50, {4}),
        (1, 2, 0, {1, 2, 3, 4, 5}),
        (1, 3, 100, {1, 2, 3, 4, 5}),
    ],
)
def test_a_constraint_yields_to_enough_training_proteins(
    dump, tmp_path, rule, term, in_yeast, in_bacteria, still_banned
):
    taxa = np.repeat([YEAST, COLI], [in_yeast, in_bacteria])
    terms = TREE.resolve([f"GO:{term}"] * len(taxa))
    annotations = incidence(np.arange(len(taxa)), terms, (len(taxa), len(TREE)))
    given = constrain(dump, tmp_path, rule)
    taxonomy, _ = taxon_conflicts.with_annotations(given, TREE, annotations, taxa)
    assert banned(taxonomy, YEAST, TREE) == banned(taxonomy, HUMAN, TREE) == still_banned
    assert not banned(taxonomy, COLI, TREE)


@given(
    st.lists(st.tuples(TERMS, st.just("is_a"), TERMS), max_size=8),
    st.lists(st.tuples(TERMS, st.sampled_from(["only", "never"]), TAXA), min_size=1, max_size=5),
)
def test_relaxing_bans_nothing_new_and_leaves_each_term_its_own_taxon(dump, links, constraints):
    ontology = make_ontology(links)
    given = constrain(dump, Path(dump).parent, *constraints)
    taxonomy, _ = taxon_conflicts.with_itself(given, ontology)
    for taxon in PARENTS:
        assert banned(taxonomy, taxon, ontology) <= banned(given, taxon, ontology)
    for term, kind, clade in constraints:
        assert kind == "never" or term not in banned(taxonomy, clade, ontology)


def test_saving_and_loading(taxonomy, tmp_path):
    folder = str(tmp_path / "model")
    Taxonomy.read(None).save(folder)
    empty = Taxonomy.load(folder)
    assert not empty and empty.lineage(COLI) == [COLI] and banned(empty, COLI) == set()
    taxonomy.save(folder)
    assert banned(Taxonomy.load(folder), OLD_COLI) == {1, 2, 3, 6}


@pytest.mark.real_data
def test_real_constraints(data, go):
    tables = [str(data / f"taxon/{kind}_in_taxon.tsv") for kind in ("only", "never")]
    taxonomy = Taxonomy.read(str(data / "taxon/ncbitaxon_import.obo"), tables)
    # Nucleus, nucleolus, immune synapse, compound eye morphogenesis and translation.
    terms = go.resolve(["GO:0005634", "GO:0005730", "GO:0001772", "GO:0001745", "GO:0006412"])
    expected = {83333: [1, 1, 1, 1, 0], 3702: [0, 0, 1, 1, 0], 10090: [0, 0, 0, 1, 0]}
    assert {taxon: taxonomy.forbidden(taxon, go)[terms].tolist() for taxon in expected} == expected
    taxonomy, _ = taxon_conflicts.with_itself(taxonomy, go)
    assert {taxon: taxonomy.forbidden(taxon, go)[terms].tolist() for taxon in expected} == expected
    flower_and_heart = go.resolve(["GO:0009908", "GO:0007507"])
    assert taxonomy.forbidden(3702, go)[flower_and_heart].tolist() == [False, True]


@given(st.integers(0, 40), st.integers(0, 4), st.integers(0, 4), st.integers(0, 999))
def test_a_representative_has_the_same_landmarks_and_bans(size, landmarks, constraints, seed):
    rng = np.random.default_rng(seed)
    taxa = np.r_[np.arange(size + 5), 12908]  # Some are not in the tree.
    ids = np.r_[np.arange(1, size + 1), 12908][: size + (size > 0)]
    parents = np.where(rng.random(len(ids)) < 0.1, rng.choice(taxa[1:], len(ids)), ids // 2)
    columns = [ids, np.where(ids == 1, 1, parents), (ids > 1) & (rng.random(len(ids)) < 0.1)]
    rules = [
        {"term": "GO:1", "only": rng.random() < 0.5, "taxa": rng.choice(taxa[1:], 2)}
        for _ in range(constraints)
    ]
    tree = pa.table(columns, schema=TAXON_TREE)
    taxonomy = Taxonomy(tree, pa.Table.from_pylist(rules, TAXON_CONSTRAINTS))
    marks = set(rng.choice(taxa[1:], landmarks).tolist())

    def described(taxon):
        return marks & set(taxonomy.lineage(taxon)), taxonomy.violated(taxon).tolist()

    found = taxonomy.representatives(taxa, marks).tolist()
    assert list(map(described, found)) == list(map(described, taxa.tolist()))


def test_species_that_nothing_names_share_a_representative():
    ids = np.arange(1, 1000)
    tree = pa.table([ids, np.maximum(ids // 2, 1), ids < 0], schema=TAXON_TREE)
    taxa = np.arange(500, 2000)
    assert len(set(Taxonomy(tree).representatives(taxa, [2]))) == 3
