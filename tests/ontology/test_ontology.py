import gc
from math import log2

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from gozero.errors import InputError
from gozero.ontology import Ontology, closure, levels
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import Some, SubClassOf
from gozero.ontology.statistics import term_statistics

SIZE = 9
NODES = st.integers(0, SIZE - 1)
LINKS = st.lists(st.tuples(NODES, st.sampled_from(["is_a", "part_of", "regulates"]), NODES))


def aspect(node):
    return "x" if node < 6 else "y"


def build(links):
    """Term n has index n."""
    terms = {f"T:{n}": Term(f"T:{n}", namespace=aspect(n)) for n in range(SIZE)}
    axioms = [
        SubClassOf(f"T:{a}", f"T:{b}" if relation == "is_a" else Some(relation, f"T:{b}"))
        for a, relation, b in links
    ]
    return Ontology.from_document(Document("v1", terms, axioms))


def parents(links, node):
    return {
        b for a, r, b in links if a == node != b and r != "regulates" and aspect(a) == aspect(b)
    }


def search(start, neighbours):
    seen, pending = set(), [start]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += neighbours(node)
    return seen


@given(st.sets(st.tuples(NODES, NODES)))
def test_closure_agrees_with_a_search_even_on_cycles(pairs):
    edges = np.array([[(a, b) in pairs for b in range(SIZE)] for a in range(SIZE)])
    for node, row in enumerate(closure(sp.csr_array(edges)).toarray()):
        assert set(np.flatnonzero(row)) == search(node, lambda n: [b for a, b in pairs if a == n])


@given(st.sets(st.tuples(NODES, NODES)))
def test_levels_are_the_lengths_of_shortest_paths(pairs):
    edges = sp.csr_array(np.array([[(a, b) in pairs for b in range(SIZE)] for a in range(SIZE)]))
    steps = shortest_path(edges, unweighted=True)
    expected = [(steps == n).tolist() for n in np.unique(steps[np.isfinite(steps)])]
    assert [level.toarray().tolist() for level in levels(edges)] == expected


@given(LINKS, NODES)
def test_ancestors_follow_is_a_and_part_of_within_an_aspect(links, top):
    ontology = build(links)
    expected = [search(node, lambda n: parents(links, n)) for node in range(SIZE)]
    assert [set(np.flatnonzero(row)) for row in ontology.ancestors.toarray()] == expected
    assert ontology.under(np.array([top])).tolist() == [top in each for each in expected]
    assert ontology.is_root.tolist() == [not parents(links, node) for node in range(SIZE)]


@given(LINKS, st.lists(st.sets(NODES), min_size=1, max_size=8))
def test_statistics_agree_with_their_definitions(links, direct):
    links = [(a, relation, b) for a, relation, b in links if a > b]
    proteins = [{a for n in own for a in search(n, lambda n: parents(links, n))} for own in direct]
    labels = sp.csr_array(np.array([[n in own for n in range(SIZE)] for own in proteins]))
    for node, row in enumerate(term_statistics(build(links), labels).to_pylist()):
        count = sum(node in own for own in proteins)
        in_aspect = sum(aspect(node) in map(aspect, own) for own in proteins)
        with_parents = sum((parents(links, node) or {node}) <= own for own in proteins)
        ic, ia = (-log2((count + 1) / (total + 1)) for total in (in_aspect, with_parents))
        assert row == pytest.approx({"train_count": count, "ic": ic, "ia": ia})


def test_old_ids_resolve_only_to_a_single_live_successor():
    def obsolete(id, *successors, **more):
        return Term(id, obsolete=True, replaced_by=successors, **more)

    terms = [
        Term("live", alt_ids=("alt", "merged")),
        Term("other"),
        obsolete("merged", "other"),
        obsolete("replaced", "live", alt_ids=("alt of replaced",)),
        obsolete("twice replaced", "replaced"),
        obsolete("replaced by alt", "alt"),
        obsolete("gone"),
        obsolete("split", "live", "other"),
        obsolete("ping", "pong"),
        obsolete("pong", "ping"),
    ]
    ontology = Ontology.from_document(Document("", {term.id: term for term in terms}))
    assert ontology.ids.to_pylist() == ["live", "other"]
    found = ["live", "alt", "merged", "replaced", "alt of replaced", "twice replaced"]
    assert set(ontology.resolve([*found, "replaced by alt"])) == {0}
    assert set(ontology.resolve(["gone", "split", "ping", "unknown"])) == {-1}


def test_a_saved_ontology_loads_the_same(tmp_path):
    ontology = build([(1, "is_a", 0), (2, "part_of", 1)])
    ontology.save(str(tmp_path))
    loaded = Ontology.load(str(tmp_path))
    assert loaded.release == "v1"
    for name in ("terms", "aliases", "links", "axioms"):
        assert getattr(loaded, name).equals(getattr(ontology, name))


def test_a_file_that_was_cut_short_is_refused(tmp_path):
    stanzas = [f"[Term]\nid: A:{n}\nis_a: A:{min(n + 20, 39)}\nis_a: B:{n}\n" for n in range(40)]
    (path := tmp_path / "a.obo").write_text("".join(stanzas))
    assert len(Ontology.read(path)) == 40
    path.write_text("".join(stanzas[:20]))
    with pytest.raises(InputError, match="20 terms that others are under are missing, like A:20"):
        Ontology.read(path)


def test_without_definitions_the_terms_and_their_links_are_the_same(toy):
    whole, quick = (Ontology.read(toy.ontology, definitions=wanted) for wanted in (True, False))
    assert quick.terms.drop_columns("definition") == whole.terms.drop_columns("definition")
    assert quick.aliases == whole.aliases
    assert not (quick.edges() != whole.edges()).nnz


def test_a_failed_read_leaves_the_garbage_collector_on(tmp_path):
    with pytest.raises(InputError):
        Ontology.read(tmp_path / "missing.obo")
    assert gc.isenabled()


@pytest.mark.real_data
def test_go(go):
    assert (go.release, len(go), go.aspects) == ("2026-06-15", 38245, ["mf", "bp", "cc"])
    assert go.ids.filter(go.is_root).to_pylist() == ["GO:0008150", "GO:0005575", "GO:0003674"]
