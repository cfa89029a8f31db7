from dataclasses import replace

import numpy as np
import pyarrow as pa

import gozero
from gozero import schemas
from gozero.model.domains import Domains
from tests.toy import HELD_OUT, make_proteins, train_in_process

TRAINED = pa.table([["A", "B", "C"], [5, 1, 2]], schema=schemas.DOMAINS)


def test_without_names_each_domain_is_its_own_part():
    domains = Domains.of(TRAINED, schemas.DOMAIN_NAMES.empty_table())
    assert domains.ids.to_pylist() == ["A", "B", "C"]
    assert (domains.parts.toarray() == np.eye(3)).all()


def test_an_untrained_domain_is_kept_if_it_shares_words_with_a_trained_one():
    names = {"A": "Zinc finger", "B": "Kinase", "X": "KINASE-like", "Y": "Porin", "Z": "Porin"}
    table = pa.table([list(names), list(names.values())], schema=schemas.DOMAIN_NAMES)
    ids, count, parts = Domains.of(TRAINED, table)
    assert dict(zip(ids.to_pylist(), count, strict=True)) == {"A": 5, "B": 1, "C": 2, "X": 0}
    assert ((parts @ parts.T).toarray()[3] > 0).tolist() == [False, True, False, True]


def test_a_model_scores_a_domain_that_it_knows_only_by_name(toy, toy_dataset, tmp_path):
    rng, known = np.random.default_rng(0), toy_dataset.domains["domain"].to_pylist()
    words = {domain: "".join(rng.choice(list("abcdefghijklm"), 9)) for domain in known}
    twin = {domain: f"IPR9{index:05}" for index, domain in enumerate(known)}
    lines = (f"{id}\t{word} domain\n" for d, word in words.items() for id in (d, twin[d]))
    (tmp_path / "names.tsv").write_text("".join(lines))
    files = vars(toy) | {"domain_names": tmp_path / "names.tsv"}
    dataset = gozero.prepare(**files, output=tmp_path / "dataset")
    model = train_in_process(dataset, tmp_path / "model", epochs=8)
    proteins = [replace(p, domains=[twin[d] for d in p.domains]) for p in make_proteins(40, seed=5)]
    rows = model.predict({p.id: p.domains for p in proteins}, min_score=0.3, zero_shot=0)
    found = {(row["protein"], row["term"]) for row in rows.to_pylist()}
    assert (
        np.mean([(p.id, t) in found for p in proteins for t in p.terms if t not in HELD_OUT]) > 0.7
    )
