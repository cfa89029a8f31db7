"""A folder of the toy world under the file names, and the ids, that the docs use."""

import re
import shutil

import gozero
from tests import providers
from tests import toy as world
from tests.docs.pages import ROOT

_PROTEINS = world.make_proteins(80, seed=1, prefix="Q")
_STAND_INS = {
    "s3://": "s3/",
    "positively_regulates some GO:0043491": "regulates some " + world.TERMS["zinc transport"],
    "GO:0065007": world.TERMS["regulation"],
    "goslim_generic": "slim",
    "dehydratase": "regulation",
}


def in_toy_terms(code):
    """Each real id that the toy world lacks becomes one of its own."""
    for real, toy in _STAND_INS.items():
        code = code.replace(real, toy)
    code = re.sub(r"\b[OPQ]\d[A-Z\d]{3}\d\b", _PROTEINS[0].id, code)
    code = re.sub(r"IPR\d{6}", _PROTEINS[0].domains[0], code)
    known = world.TERMS.values()
    return re.sub(r"GO:\d{7}", lambda id: id[0] if id[0] in known else world.HELD_OUT[0], code)


def write_workspace(folder, toy, dataset, model):
    shutil.copytree(ROOT / "jobs", folder / "jobs")
    for name in ("dataset", "s3/lab/dataset"):
        shutil.copytree(dataset.path, folder / name)
    for name in ("model", "default", "paper", "mlp"):
        shutil.copytree(model.path, folder / name)
    _write_training_files(folder, toy)
    _write_proteomes(folder)
    _write_predictions(folder)
    inputs = [folder / "proteome.tsv", toy.proteins]
    gozero.annotate(inputs, model=model, ontology=folder / "go.obo", output=folder / "store")
    (folder / "question.sql").write_text("FROM runs")


def _write_training_files(folder, toy):
    copies = {"proteins.tsv": toy.proteins, "taxdump.tar.gz": toy.taxonomy}
    copies |= dict.fromkeys(["annotations.tsv", "truth.tsv"], toy.annotations)
    for name, path in copies.items():
        shutil.copy(path, folder / name)
    slim = toy.ontology.read_text().replace("name: transport\n", "name: transport\nsubset: slim\n")
    (folder / "go.obo").write_text(slim)
    (folder / "go-computed-taxon-constraints.obo").write_bytes(providers.CONSTRAINTS)
    (folder / "go-taxon-groupings.obo").write_bytes(providers.GROUPINGS)
    for step, name in enumerate(["interactions.owl", "valid.owl", "test.owl"], 1):
        links = (f"[Term]\nid: X:{i}\nrelationship: binds X:{(i + step) % 9}\n" for i in range(9))
        (folder / name).write_text("format-version: 1.2\n\n" + "\n".join(links))


def _write_proteomes(folder):
    (folder / "proteomes").mkdir()
    tables = "proteome.tsv ecoli.tsv ecoli.interproscan.tsv uniprot.tsv.gz proteomes/one.tsv"
    for name in tables.split():
        world.write_proteins(folder / name, _PROTEINS, sequences=False)
    fasta = (f">sp|{p.id}|TOY Name OX={p.taxon} GN=G{p.id},2\n{p.sequence}\n" for p in _PROTEINS)
    (folder / "yeast.fasta").write_text("".join(fasta))
    for name in ("proteome.faa", "ecoli.faa"):
        world.write_fasta(folder / name, _PROTEINS)
    (folder / "genes.txt").write_text("".join(f"G{p.id},2\n" for p in _PROTEINS[::8]))


def _write_predictions(folder):
    (folder / "predictions").mkdir()
    proteins = world.make_proteins(world.PROTEINS)
    for name in ("netgo.tsv", "predictions/one.tsv"):
        (folder / name).write_text("".join(f"{p.id}\t{p.terms[0]}\t0.5\n" for p in proteins))
    rows = "".join(f"{p.id}\tseed\t{','.join(p.terms)}\n" for p in proteins)
    (folder / "out.emapper.annotations").write_text("#query\tseed_ortholog\tGOs\n" + rows)
    (folder / "IA.tsv").write_text("".join(f"{term}\t1\n" for term in world.TERMS.values()))
