"""Prints mOWL's CPU seconds as JSON. `benchmarks.embeddings` runs it in mOWL's own environment."""

import json
import sys
import time
from typing import Any

import mowl

mowl.init_jvm("8g")

from java.io import File  # noqa: E402
from mowl.datasets import Dataset  # noqa: E402
from mowl.models import ELEmbeddings  # noqa: E402
from mowl.ontology.normalize import ELNormalizer  # noqa: E402
from org.semanticweb.owlapi.apibinding import OWLManager  # noqa: E402

seconds: dict[str, float] = {}
normalize = ELNormalizer.normalize


def timed_normalize(*arguments: Any, **options: Any) -> Any:
    start = time.process_time()
    result = normalize(*arguments, **options)
    seconds["normalise"] = time.process_time() - start
    return result


ELNormalizer.normalize = timed_normalize
dimensions, *paths = sys.argv[1:]
start = time.process_time()
manager = OWLManager.createOWLOntologyManager()
merged, *others = (manager.loadOntologyFromOntologyDocument(File(path)) for path in paths)
for other in others:
    manager.addAxioms(merged, other.getAxioms())
seconds["read"] = time.process_time() - start
ends: list[float] = []
model = ELEmbeddings(Dataset(merged), embed_dim=int(dimensions))
model.train(4, epoch_callback=lambda *_: ends.append(time.process_time()))
seconds["epoch"] = (ends[-1] - ends[0]) / 3
print(json.dumps(seconds))
