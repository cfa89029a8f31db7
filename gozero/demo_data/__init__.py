"""The data that `gozero demo` uses. CREDITS.md says where it comes from."""

from pathlib import Path

FOLDER = Path(__file__).parent
ONTOLOGY = str(FOLDER / "go.obo.gz")
PROTEINS = str(FOLDER / "proteins.tsv.gz")
ANNOTATIONS = str(FOLDER / "annotations.tsv.gz")
