"""Two unrelated reasoners must agree: one on the original axioms, one on their normal forms."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from gozero.ontology.expressions import BOTTOM, TOP, And, EquivalentTo, Some, SubClassOf, SubRoleOf
from gozero.ontology.normalise import Form, normalise

NAMES = list("ABCD")
ROLES = st.sampled_from("rs")
EXPRESSIONS = st.recursive(
    st.sampled_from([*NAMES * 3, TOP]),
    lambda inner: (
        st.builds(Some, ROLES, inner)
        | st.builds(And, st.lists(inner, min_size=1, max_size=3).map(tuple))
    ),
    max_leaves=4,
)
AXIOMS = st.lists(
    st.one_of(
        st.builds(SubClassOf, st.sampled_from(NAMES), EXPRESSIONS),
        st.builds(SubClassOf, EXPRESSIONS, EXPRESSIONS | st.just(BOTTOM)),
        st.builds(EquivalentTo, st.sampled_from(NAMES), EXPRESSIONS),
        st.builds(SubRoleOf, st.lists(ROLES, min_size=1, max_size=3).map(tuple), ROLES),
    ),
    min_size=2,
    max_size=7,
)


class CanonicalModel:
    """The least model with one individual for each expression that must have an instance."""

    def __init__(self, axioms, individuals):
        self.classes, self.edges = {}, set()
        for expression in individuals:
            self.individual(expression)
        size = None
        while size != (size := (len(self.edges), sum(map(len, self.classes.values())))):
            for axiom, x in product(axioms, list(self.classes)):
                self.enforce(axiom, x)
            for x, _, y in self.edges:
                self.classes[x] |= self.classes[y] & {BOTTOM}

    def individual(self, expression):
        if expression not in self.classes:
            self.classes[expression] = {TOP}
            self.make(expression, expression)
        return expression

    def enforce(self, axiom, x):
        if isinstance(axiom, SubRoleOf):
            reached = {x}
            for role in axiom.chain:
                reached = {z for y, r, z in self.edges if r == role and y in reached}
            self.edges |= {(x, axiom.sup, z) for z in reached}
            return
        for sub, sup in [axiom, axiom[::-1]] if isinstance(axiom, EquivalentTo) else [axiom]:
            if self.holds(x, sub):
                self.make(x, sup)

    def holds(self, x, expression):
        match expression:
            case And(parts):
                return all(self.holds(x, part) for part in parts)
            case Some(role, filler):
                return any(self.holds(z, filler) for y, r, z in self.edges if (y, r) == (x, role))
        return expression in self.classes[x]

    def make(self, x, expression):
        match expression:
            case And(parts):
                for part in parts:
                    self.make(x, part)
            case Some(role, filler):
                self.edges.add((x, role, self.individual(filler)))
            case _:
                self.classes[x].add(expression)


def complete(forms, names):
    """The completion rules of EL++ (Baader, Brandt and Lutz, 2005). Returns (sub, sup) pairs."""
    classes = {*names, *(c for form, _, _, c in forms if form == Form.NF3)}
    under, linked = {(x, sup) for x in classes for sup in (x, TOP)}, set()
    size = None
    while size != (size := len(under) + len(linked)):
        under |= {(x, BOTTOM) for x, _, y in linked if (y, BOTTOM) in under}
        for form, a, b, c in forms:
            below_a = {x for x in classes if (x, a) in under}
            over_a = {(x, y) for x, role, y in linked if role == a}
            match form:
                case Form.NF1:
                    under |= {(x, b) for x in below_a}
                case Form.NF2 | Form.DISJOINT:
                    under |= {(x, c or BOTTOM) for x in below_a if (x, b) in under}
                case Form.NF3:
                    linked |= {(x, b, c) for x in below_a}
                case Form.NF4:
                    under |= {(x, c) for x, y in over_a if (y, b) in under}
                case Form.SUBROLE:
                    linked |= {(x, b, y) for x, y in over_a}
                case Form.CHAIN:
                    linked |= {(x, c, z) for x, y in over_a for z in classes if (y, b, z) in linked}
    return under


@settings(max_examples=300)
@given(AXIOMS, st.lists(EXPRESSIONS, max_size=3))
def test_normal_forms_entail_exactly_what_the_axioms_do(axioms, probes):
    # Naming an expression lets the normal forms be asked about it too.
    named = {name: name for name in NAMES} | {f"Q{i}": probe for i, probe in enumerate(probes)}
    definitions = [EquivalentTo(name, e) for name, e in named.items() if name != e]
    under = complete(normalise(axioms + definitions), named)
    model = CanonicalModel(axioms, named.values())
    for (sub, x), (sup, y) in product(named.items(), [*named.items(), (BOTTOM, BOTTOM)]):
        entailed = model.holds(x, y) or model.holds(x, BOTTOM)
        assert ((sub, sup) in under or (sub, BOTTOM) in under) == entailed, (x, y)


@given(AXIOMS)
def test_the_order_of_axioms_does_not_matter(axioms):
    forms = normalise(axioms)
    assert set(forms) == set(normalise(reversed(axioms))) and len(forms) == len(set(forms))


def test_a_logical_definition_goes_both_ways():
    auxiliary = "[r some C]"
    assert set(normalise([EquivalentTo("A", And(("B", Some("r", "C"))))])) == {
        (Form.NF1, "A", "B", None),
        (Form.NF3, "A", "r", "C"),
        (Form.NF4, "r", "C", auxiliary),
        (Form.NF2, "B", auxiliary, "A"),
    }
