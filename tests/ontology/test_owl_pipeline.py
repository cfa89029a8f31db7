"""An OWL file that imports other ontologies' classes, as go-plus does, from prepare to a store."""

import gozero
from gozero.ontology.expressions import And, Some, SubRoleOf
from gozero.ontology.files import read_document
from tests.ontology.test_owl import written
from tests.toy import train_in_process


def functional(item):
    match item:
        case str():
            return item if item.startswith("owl:") else "obo:" + item.replace(":", "_")
        case Some(relation, filler):
            return f"ObjectSomeValuesFrom(:{relation} {functional(filler)})"
        case And(parts):
            return f"ObjectIntersectionOf({' '.join(map(functional, parts))})"
        case SubRoleOf():
            return ""
    kind = type(item).__name__.replace("EquivalentTo", "EquivalentClasses")
    return f"{kind}({' '.join(map(functional, item))})"


def test_imported_classes_are_not_predicted(toy, tmp_path):
    go = read_document(str(toy.ontology))
    lines = [*map(functional, go.axioms), "SubClassOf(obo:CHEBI_2 obo:CHEBI_1)"]
    for term in go.terms.values():
        subject = functional(term.id)
        if not term.obsolete:
            lines.append(f'AnnotationAssertion(in:hasOBONamespace {subject} "{term.namespace}")')
            lines.append(f'AnnotationAssertion(rdfs:label {subject} "{term.name}")')
        if term.name.endswith(" binding"):
            lines.append(f"SubClassOf({subject} ObjectSomeValuesFrom(:has_input obo:CHEBI_2))")
    (tmp_path / "go-plus.ofn").write_text(written("\n".join(lines)))
    files = {
        "annotations": toy.annotations,
        "split": toy.split,
        "ontology": tmp_path / "go-plus.ofn",
    }
    dataset = gozero.prepare(toy.proteins, output=tmp_path / "dataset", **files)
    model = train_in_process(dataset, tmp_path / "model", epochs=2)
    store = gozero.annotate(toy.proteins, model=model.path, output=tmp_path / "store")
    aspects = gozero.connect(store).sql("SELECT DISTINCT aspect FROM predictions").fetchall()
    assert sorted(aspects) == [("bp",), ("cc",), ("mf",)]
