"""A small seeded world with real signal: an ontology, protein families and their annotations.

Each family has two domains, an ancestral sequence and a term in each aspect. Accessory domains add
terms of their own. No protein is annotated with a `negative regulation` term.
"""

import random
from dataclasses import dataclass
from pathlib import Path

HUMAN, E_COLI = 9606, 83333
MF, BP, CC = "GO:0003674", "GO:0008150", "GO:0005575"
NUCLEUS = "GO:0005634"  # Only in eukaryotes.
# Ids that are not live: an alternative id, a replaced term and an obsolete one.
ALT_ID, REPLACED, OBSOLETE = "GO:0900001", "GO:0900002", "GO:0900003"
FAMILIES, ACCESSORIES, PROTEINS = 40, 12, 800

_SUBSTRATES = ["glucose", "sucrose", "alanine", "serine", "zinc", "iron", "sterol", "purine"]
_PLACES = ["cytosol", "membrane", "ribosome", "vesicle", "nucleus"]
_NAMESPACES = {MF: "molecular_function", BP: "biological_process", CC: "cellular_component"}
_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def _build_terms():
    """{name: (id, root, other OBO lines)}"""
    terms = {name: (root, root, []) for root, name in _NAMESPACES.items()}

    def add(name, *parents, part_of=None, genus=None, differentia=None):
        lines = [f"is_a: {terms[parent][0]}" for parent in parents]
        if part_of:
            lines.append(f"relationship: part_of {terms[part_of][0]}")
        if genus:
            relation, target = differentia[0], terms[differentia[1]][0]
            lines.append(f"intersection_of: {terms[genus][0]}")
            lines += [f"{tag}: {relation} {target}" for tag in ("intersection_of", "relationship")]
        id = NUCLEUS if name == "nucleus" else f"GO:{100000 + len(terms):07}"
        terms[name] = (id, terms[parents[0]][1], lines)

    for name in ("metabolic process", "transport", "regulation"):
        add(name, "biological_process")
    add("negative regulation", "regulation")
    for name in ("kinase activity", "transporter activity", "binding"):
        add(name, "molecular_function")
    add("cell", "cellular_component")
    for place in _PLACES:
        add(place, "cellular_component", part_of="cell")
        add(f"{place} complex", "cellular_component", part_of=place)
    for substrate in _SUBSTRATES:
        process = f"{substrate} metabolic process"
        add(process, "metabolic process")
        add(f"{substrate} transport", "transport")
        regulated = f"regulation of {process}"
        add(regulated, "regulation", genus="regulation", differentia=("regulates", process))
        add(
            f"negative {regulated}",
            *(regulated, "negative regulation"),
            genus="regulation",
            differentia=("negatively_regulates", process),
        )
        add(f"{substrate} kinase activity", "kinase activity", part_of=process)
        add(f"{substrate} transporter activity", "transporter activity")
        add(f"{substrate} binding", "binding")
    return terms


_TERMS = _build_terms()
# Live ids by name, such as TERMS["zinc transport"].
TERMS = {name: id for name, (id, _, _) in _TERMS.items()}
HELD_OUT = [TERMS["zinc transport"], TERMS["regulation of serine metabolic process"]]


@dataclass(frozen=True)
class Protein:
    id: str
    taxon: int
    domains: list[str]
    sequence: str
    terms: list[str]


@dataclass(frozen=True)
class Toy:
    """The paths of the files."""

    ontology: Path
    proteins: Path
    annotations: Path
    split: Path
    hold_out: Path
    taxonomy: Path
    taxon_constraints: Path


def make_proteins(count, *, seed=0, prefix="P"):
    """Members of the same families, whatever the seed."""
    rng = random.Random(seed)
    return [_protein(f"{prefix}{number:05}", number % FAMILIES, rng) for number in range(count)]


def write_proteins(path, proteins, *, sequences=True):
    """In the layout of UniProt's TSV."""
    rows = [
        (p.id, p.taxon, "".join(f"{domain};" for domain in p.domains), p.sequence * sequences)
        for p in proteins
    ]
    return _write_table(path, ("Entry", "Organism (ID)", "InterPro", "Sequence"), rows)


def write_fasta(path, proteins):
    path.write_text("".join(f">{p.id} OX={p.taxon}\n{p.sequence}\n" for p in proteins))
    return path


def write_toy(folder):
    folder.mkdir(parents=True, exist_ok=True)
    proteins = make_proteins(PROTEINS)
    pairs = [(protein.id, term) for protein in proteins for term in protein.terms]
    pairs += [("P00000", ALT_ID), ("P00000", REPLACED), ("P00000", OBSOLETE)]
    rounds = ["train"] * 8 + ["valid", "test"]
    splits = [(p.id, rounds[number // FAMILIES % 10]) for number, p in enumerate(proteins)]
    constraint = (NUCLEUS, "nucleus", "NCBITaxon:2759", "Eukaryota", "")
    constraint_header = ("defined_class", "defined_class_label", "taxon", "taxon_label", "source")
    texts = {"toy.obo": _obo(), "hold-out.txt": "\n".join(HELD_OUT), "taxonomy.obo": _taxonomy()}
    for name, text in texts.items():
        (folder / name).write_text(text + "\n")
    return Toy(
        folder / "toy.obo",
        write_proteins(folder / "proteins.tsv", proteins),
        _write_table(folder / "annotations.tsv", ("EntryID", "term"), pairs),
        _write_table(folder / "split.tsv", ("protein", "split"), splits),
        folder / "hold-out.txt",
        folder / "taxonomy.obo",
        _write_table(folder / "only_in_taxon.tsv", constraint_header, [constraint]),
    )


def train_in_process(dataset, output, **settings):
    """A model from the same loop that Ray Train launches."""

    from gozero.config.training import TrainingConfig
    from gozero.model import Model, training

    config = TrainingConfig(**{"epochs": 10, "batch_size": 64, **settings})
    training.train_in_process(dataset, config, str(output))
    return Model.load(output)


def _protein(id, family, rng):
    substrate, kind = _SUBSTRATES[family % 8], family // 8 % 3
    names = [
        (f"{substrate} kinase activity", f"{substrate} metabolic process"),
        (f"{substrate} transporter activity", f"{substrate} transport"),
        (f"{substrate} binding", f"regulation of {substrate} metabolic process"),
    ][kind]
    place = _PLACES[family % 5]
    accessories = rng.sample(range(ACCESSORIES), rng.randrange(4))
    names += (place + " complex" * (family % 2),)
    names += tuple(f"{_SUBSTRATES[number]} binding" for number in accessories if number < 4)
    ancestor = random.Random(family).choices(_AMINO_ACIDS, k=120)
    residues = (rng.choice(_AMINO_ACIDS) if rng.random() < 0.2 else aa for aa in ancestor)
    domains = [100 + family, 200 + family % 24, *(300 + number for number in accessories)]
    return Protein(
        id,
        HUMAN if place == "nucleus" or rng.random() < 0.5 else E_COLI,
        [f"IPR{number:06}" for number in sorted(domains)],
        "M" + "".join(residues),
        sorted(
            {TERMS[name] for name in names[:1]} | {TERMS[n] for n in names if rng.random() < 0.9}
        ),
    )


def _obo():
    stanzas = ["format-version: 1.2\ndata-version: releases/2026-01-01"]
    for name, (id, root, lines) in _TERMS.items():
        head = ["[Term]", f"id: {id}", f"name: {name}", f"namespace: {_NAMESPACES[root]}"]
        head += [f"alt_id: {ALT_ID}"] * (name == "glucose kinase activity")
        stanzas.append("\n".join([*head, f'def: "Any kind of {name}." []', *lines]))
    gone = (
        "[Term]\nid: {}\nname: obsolete process\nnamespace: biological_process\nis_obsolete: true"
    )
    stanzas.append(gone.format(REPLACED) + f"\nreplaced_by: {TERMS['glucose metabolic process']}")
    stanzas.append(gone.format(OBSOLETE))
    stanzas.append("[Typedef]\nid: part_of\nis_transitive: true")
    stanzas += ["[Typedef]\nid: regulates", "[Typedef]\nid: negatively_regulates\nis_a: regulates"]
    return "\n\n".join(stanzas)


def _taxonomy():
    parents = {2: 1, 562: 2, E_COLI: 562, 2759: 1, HUMAN: 2759, 10090: 2759}
    stanzas = [f"[Term]\nid: NCBITaxon:{t}\nis_a: NCBITaxon:{p}" for t, p in parents.items()]
    return "\n\n".join(["format-version: 1.2", "[Term]\nid: NCBITaxon:1", *stanzas])


def _write_table(path, header, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path
