import logging
import shutil
from collections import Counter

import pytest

import gozero
from gozero import schemas, storage
from gozero.arrays import to_table
from gozero.errors import GozeroError
from gozero.ontology.taxonomy import Taxonomy
from tests import toy as world
from tests.pipelines.harness import files


@pytest.fixture
def prepare(toy, tmp_path):
    def run(proteins=toy.proteins, **changes):
        options = {"ontology": toy.ontology, "annotations": toy.annotations, "split": toy.split}
        return gozero.prepare(proteins, **{"output": tmp_path / "dataset", **options, **changes})

    return run


def terms_by_protein(dataset, split, column):
    ids = dataset.ontology.ids.to_pylist()
    return {
        row["protein"]: {ids[i] for i in row[column]} for row in dataset.read(split).to_pylist()
    }


def test_labels_are_the_annotations_and_their_ancestors(prepare):
    dataset = prepare()
    assert [dataset.size(split) for split in ("train", "valid", "test")] == [640, 80, 80]
    direct = terms_by_protein(dataset, "train", "annotations")
    labels = terms_by_protein(dataset, "train", "labels")
    for protein in world.make_proteins(320)[1:]:
        assert direct[protein.id] == set(protein.terms)
    for name in ("glucose kinase activity", "kinase activity", "glucose metabolic process"):
        assert world.TERMS[name] in labels["P00000"]
    assert {world.MF, world.BP} <= labels["P00000"]


def test_counts_come_from_the_training_split_only(prepare, tmp_path):
    proteins = world.make_proteins(world.PROTEINS)
    proteins[-1].domains.append("IPR999999")
    dataset = prepare(world.write_proteins(tmp_path / "proteins.tsv", proteins))
    train = dataset.read("train").to_pylist()
    domains = Counter(domain for row in train for domain in row["domains"])
    assert dict(zip(*dataset.domains.to_pydict().values(), strict=True)) == domains
    assert "IPR999999" not in domains
    terms = Counter(term for row in train for term in row["labels"])
    assert dataset.train_count.tolist() == [terms[i] for i in range(len(dataset.ontology))]


def test_hold_out_strips_descendants_before_propagation_but_not_from_test(prepare, tmp_path):
    (tmp_path / "terms.txt").write_text(world.TERMS["transport"])
    dataset = prepare(hold_out=tmp_path / "terms.txt")
    hidden = {id for name, id in world.TERMS.items() if name.endswith("transport")}
    assert dataset.manifest["held_out"] == [world.TERMS["transport"]]
    for split in ("train", "valid"):
        labels = terms_by_protein(dataset, split, "labels")
        assert not hidden & set().union(*labels.values())
    # A transporter has no other process, so it does not even keep the root.
    assert world.BP not in terms_by_protein(dataset, "train", "labels")["P00008"]
    assert hidden & set().union(*terms_by_protein(dataset, "test", "labels").values())


def test_what_was_remapped_and_dropped_is_reported(prepare, toy, tmp_path, caplog):
    extra = tmp_path / "extra.tsv"
    extra.write_text(f"P00001\tGO:7777777\nQ99999\t{world.NUCLEUS}\n")
    with caplog.at_level(logging.INFO, "gozero"):
        report = prepare(annotations=[toy.annotations, extra]).manifest["report"]
    expected = {"alt_id": world.ALT_ID, "replaced_by": world.REPLACED, "obsolete": world.OBSOLETE}
    expected |= {"unknown_term": "GO:7777777", "unknown_protein": "Q99999"}
    for reason, id in expected.items():
        assert report[reason] == {"annotations": 1, "commonest": [id]}
        assert id in caplog.text


def test_a_taxon_constraint_that_training_contradicts_is_relaxed(prepare, toy, tmp_path):
    cytosol, rules = world.TERMS["cytosol"], tmp_path / "only_in_taxon.tsv"
    rules.write_text(toy.taxon_constraints.read_text() + f"{cytosol}\tNCBITaxon:2759\n")
    dataset = prepare(taxonomy=toy.taxonomy, taxon_constraints=rules)
    forbidden = Taxonomy.load(dataset.path).forbidden(world.E_COLI, dataset.ontology)
    assert forbidden[dataset.ontology.resolve([cytosol, world.NUCLEUS])].tolist() == [False, True]
    relaxed = dataset.manifest["report"]["relaxed_taxon_constraints"]
    assert relaxed == [{"term": cytosol, "only": True, "taxa": [2759]}]


def test_domain_names_are_kept_whole_and_must_name_a_training_domain(prepare, tmp_path):
    plain = prepare(output=tmp_path / "plain")
    assert plain.domain_names == schemas.DOMAIN_NAMES.empty_table()
    assert "domain_names" not in storage.read_json(f"{plain.path}/gozero-job.json")["identity"]
    (names := tmp_path / "names.dat").write_text("IPR999999\tUnseen\n")
    with pytest.raises(GozeroError, match=r"like IPR999999, and the training .* like IPR000"):
        prepare(domain_names=names)
    names.write_text("IPR999999\tUnseen\nIPR000100\tKinase\n")
    named = prepare(domain_names=names)
    rows = [("IPR000100", "Kinase"), ("IPR999999", "Unseen")]
    assert named.domain_names == to_table(rows, schemas.DOMAIN_NAMES)
    assert named.manifest["id"] != plain.manifest["id"]


def test_without_a_split_equal_domain_sets_stay_together(prepare, tmp_path):
    proteins = world.make_proteins(world.PROTEINS)
    path = world.write_proteins(tmp_path / "domains.tsv", proteins, sequences=False)
    dataset = prepare(path, split=None)
    train, valid, test = (
        set(map(tuple, dataset.read(split)["domains"].to_pylist()))
        for split in ("train", "valid", "test")
    )
    assert test
    assert not (train & valid or train & test or valid & test)


def test_annotations_inside_uniprot_entries_follow_the_evidence_codes(prepare, tmp_path):
    entry = (
        "ID   {0}_HUMAN Reviewed; 4 AA.\nAC   {0};\nOX   NCBI_TaxID=9606;\n"
        f"DR   GO; {world.NUCLEUS}; C:nucleus; IDA:UniProtKB.\n"
        f"DR   GO; {world.TERMS['binding']}; F:binding; IEA:InterPro.\n"
        "DR   InterPro; IPR000001; Kringle.\nSQ   SEQUENCE   4 AA;\n     MKVL\n//\n"
    )
    path = tmp_path / "entries.dat"
    path.write_text(entry.format("P00000") + entry.format("P00320"))
    for codes, term in ((None, world.NUCLEUS), (["iea"], world.TERMS["binding"])):
        dataset = prepare(path, annotations=(), evidence_codes=codes, overwrite=True)
        assert terms_by_protein(dataset, "train", "annotations") == {"P00000": {term}}


def test_invalid_records_stop_the_run_or_are_listed(prepare, toy, tmp_path):
    path = tmp_path / "proteins.tsv"
    path.write_text(toy.proteins.read_text() + "P99999\thuman\tIPR000100;\tMKVL\n")
    with pytest.raises(GozeroError, match=r"proteins\.tsv:802"):
        prepare(path)
    dataset = prepare(path, skip_invalid=True)
    assert storage.read_table(f"{dataset.path}/rejected.parquet")["line"].to_pylist() == [802]


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("annotations", f"Q1\t{world.NUCLEUS}\n", "no annotated protein is in the protein files"),
        ("annotations", "P00001\tHP:0000001\n", "no annotation names a live term"),
        ("split", "protein\tsplit\nP00001\ttest\nP00002\tvalid\n", "train"),
        ("hold_out", "GO:7777777\n", "not live terms of the ontology: GO:7777777"),
        ("hold_out", f"{world.MF}\n{world.BP}\n{world.CC}\n", "left in the train split"),
    ],
)
def test_data_that_cannot_train_is_refused(prepare, tmp_path, option, content, message):
    (tmp_path / "file.tsv").write_text(content)
    with pytest.raises(GozeroError, match=message):
        prepare(**{option: tmp_path / "file.tsv"})
    assert not (tmp_path / "dataset").exists()


def test_protein_files_without_annotations_need_some(prepare):
    with pytest.raises(GozeroError, match="Give some with --annotations"):
        prepare(annotations=())


def test_a_rerun_changes_nothing_and_another_job_is_refused(prepare, toy, tmp_path):
    before = files(prepare().path)
    moved = shutil.copy(toy.proteins, tmp_path / "moved.tsv")
    assert files(prepare(moved).path) == before
    with pytest.raises(GozeroError, match="differs in hold_out"):
        prepare(hold_out=toy.hold_out)
    with pytest.raises(GozeroError, match="no such file"):
        prepare(annotations=tmp_path / "absent.tsv", overwrite=True)
    assert files(tmp_path / "dataset") == before
    assert prepare(hold_out=toy.hold_out, overwrite=True).manifest["held_out"]
