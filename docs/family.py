"""Draws family.png. Run it from the repository's root: python docs/family.py"""

from dataclasses import replace

from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from gozero.config.embed import EmbeddingConfig, Method
from gozero.embeddings import methods
from gozero.ontology.document import Document
from gozero.ontology.expressions import Some
from gozero.ontology.files import read_document

STYLES = {
    "Person": {"ec": "0.3", "fill": False},
    "Female": {"ec": "#d55e00", "fill": False},
    "Male": {"ec": "#0072b2", "fill": False},
    "Parent": {"ec": "#009e73", "fill": False, "ls": (0, (3, 3)), "lw": 2.5},
    "Mother": {"fc": "#d55e00", "alpha": 0.3},
    "Father": {"fc": "#0072b2", "alpha": 0.3},
}

family = read_document("docs/family.ofn")
childless = replace(family, axioms=[a for a in family.axioms if Some not in map(type, a)])
panels: list[tuple[str, Method, Document]] = [
    ("elem", "elem", family),
    ("elbe", "elbe", family),
    ("elbe, without the hasChild axioms", "elbe", childless),
]
figure = Figure(figsize=(10, 3.9), layout="constrained")
for axes, (title, method, document) in zip(figure.subplots(1, 3), panels, strict=True):
    embedding = methods.fit(document, EmbeddingConfig(method=method, dimensions=2))
    for name, style in STYLES.items():
        row = embedding.terms.to_pylist().index(f"http://example.org/family#{name}")
        centre, size = embedding.vectors[row], embedding.sizes[row]
        style = {"label": name, "lw": 1.5} | style
        box = method == "elbe"
        axes.add_patch(
            Rectangle(centre - size, *2 * size, **style) if box else Circle(centre, size, **style)
        )
    axes.set_title(f"{title}\nloss {embedding.manifest['axiom_loss']:.5f}", fontsize=10)
    axes.set_aspect("equal", "datalim")
    axes.autoscale()
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
figure.savefig("docs/family.png", dpi=100)
