"""Every verb, on the human proteins that ship with the package."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from gozero import demo_data, storage, store
from gozero.arrays import flatten
from gozero.dataset import Dataset
from gozero.evaluation.text import to_text
from gozero.pipelines.annotate import annotate
from gozero.pipelines.cluster import ray_session
from gozero.pipelines.evaluate import evaluate
from gozero.pipelines.prepare import prepare
from gozero.pipelines.train import train
from gozero.store.text import write_result

# Hidden from training with their descendants, so that the zero-shot answers can be checked.
HELD_OUT = (
    "GO:0004725",  # protein tyrosine phosphatase activity
    "GO:0016579",  # protein deubiquitination
    "GO:0008076",  # voltage-gated potassium channel complex
)

QUESTIONS = {
    "Which are protein kinases? One gene for each of the highest scores.": """
SELECT DISTINCT ON (score) gene, description, score, confirmed FROM answers
WHERE name = 'protein kinase activity' ORDER BY score DESC, gene LIMIT 5""",
    "What are the surest predictions of rare terms?": """
SELECT DISTINCT ON (term) gene, aspect, name, score, confirmed FROM answers
WHERE train_count BETWEEN 1 AND 100 AND most_specific ORDER BY score DESC, term, gene LIMIT 8""",
    "Zero-shot: which rank first for the terms that were hidden from training?": """
SELECT name, row_number() OVER (PARTITION BY term ORDER BY score DESC, gene) AS rank,
    gene, description, confirmed
FROM answers WHERE zero_shot AND term IN {held_out} QUALIFY rank <= 4 ORDER BY name, rank""",
}
_ANSWERS = """
CREATE TEMP VIEW answers AS
SELECT *, experiments.term IS NOT NULL AS confirmed
FROM predictions JOIN terms USING (term, name, aspect) JOIN genes USING (protein)
LEFT JOIN experiments USING (protein, term)"""


def demo(folder: str, overwrite: bool) -> None:
    dataset_path, model, output = (storage.join(folder, n) for n in ("dataset", "model", "store"))
    with tempfile.TemporaryDirectory() as scratch:
        hold_out = Path(scratch, "hold-out.txt")
        hold_out.write_text("\n".join(HELD_OUT))
        dataset = prepare(
            demo_data.PROTEINS,
            output=dataset_path,
            ontology=demo_data.ONTOLOGY,
            annotations=demo_data.ANNOTATIONS,
            hold_out=hold_out,
            overwrite=overwrite,
        )
    with ray_session():
        train(dataset.path, output=model, overwrite=overwrite)
        unseen = dataset.files("test")
        annotate(unseen, model=model, output=output, engine="ray", overwrite=overwrite)
    print(f"On {dataset.size('test'):,} human proteins whose domain sets training never saw:\n")
    print(to_text(evaluate(model=model, dataset=dataset.path)))
    _answer(output, dataset)
    # After `make demo`, the environment is not active.
    program = "gozero" if shutil.which("gozero") else f"{shlex.quote(sys.executable)} -m gozero"
    print(f'\nAsk your own: {program} query {shlex.quote(output)} "FROM predictions LIMIT 10"')


def _answer(path: str, dataset: Dataset) -> None:
    connection = store.connect(path)
    connection.register("genes", _genes())
    connection.register("experiments", _experiments(dataset))
    connection.execute(_ANSWERS)
    print("\n`answers` is `predictions` with gene names, and whether an experiment confirms a row.")
    for question, template in QUESTIONS.items():
        sql = template.format(held_out=HELD_OUT)
        print(f"\n-- {question}{sql};\n", flush=True)
        write_result(connection.sql(sql), "table", sys.stdout.buffer)


def _genes() -> pa.Table:
    options = pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False)
    table = pyarrow.csv.read_csv(demo_data.PROTEINS, parse_options=options)
    return table.select([0, 1, 2]).rename_columns(["protein", "gene", "description"])


def _experiments(dataset: Dataset) -> pa.Table:
    test = dataset.read("test", ["protein", "labels"])
    rows, terms = flatten(test["labels"])
    pairs = {"protein": test["protein"].take(rows), "term": dataset.ontology.ids.take(terms)}
    return pa.table(pairs)
