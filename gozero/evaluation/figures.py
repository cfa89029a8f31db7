"""The report's figures. Each has a panel an aspect, and a colour a method."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gozero.arrays import Array
from gozero.evaluation.comparison import Evaluation
from gozero.evaluation.result import ALL
from gozero.evaluation.text import aspect_name

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_GUIDE: Any = {"color": "#c4c4c4", "linewidth": 0.6, "zorder": 0}
_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.hashsalt": "gozero",
}
# A bin with fewer rows shows noise.
FEWEST_ROWS = 20

# Draws one panel: the axes, the evaluation and the aspect.
Panel = Callable[[Axes, Evaluation, str], None]


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def draw(evaluation: Evaluation, *rows: Panel) -> bytes:
    """An SVG with a row of panels for each of `rows`."""
    aspects = [name for name in next(iter(evaluation.results.values())).samples if name != ALL]
    across, methods = min(len(aspects), 3), list(evaluation.results)
    down = -(-len(aspects) // across) * len(rows)
    methods = methods[:1] if rows == (zero_shot,) else methods
    columns = max(1, min(len(methods), 2 * across, 36 * across // (8 + max(map(len, methods)))))
    size = (3.1 * across, 2.9 * down + 0.2 * -(-len(methods) // columns))
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.subplots(down, across, squeeze=False).reshape(len(rows), -1)
        for panel, row in zip(rows, grid, strict=True):
            for axes, aspect in zip(row, aspects, strict=False):
                axes.set_title(aspect_name(aspect))
                panel(axes, evaluation, aspect)
            for axes in row[len(aspects) :]:
                axes.remove()
        handles = [Line2D([], [], **_line(number)) for number in range(len(methods))]
        figure.legend(handles, methods, loc="outside lower center", ncols=columns)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type")))
    return image.getvalue()


def precision_recall(axes: Axes, evaluation: Evaluation, aspect: str) -> None:
    for f in (0.2, 0.4, 0.6, 0.8):
        recall = np.linspace(f / (2 - f), 1, 60)
        axes.plot(recall, f * recall / (2 * recall - f), **_GUIDE)
        axes.text(1, f / (2 - f) + 0.015, f"F {f}", ha="right", va="bottom", **_note())
    _curves(axes, evaluation, aspect, "recall", "precision", lambda curve: curve["f"].argmax())
    axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel="Recall", ylabel="Precision")


def uncertainty(axes: Axes, evaluation: Evaluation, aspect: str) -> None:
    x, y = "remaining_uncertainty", "misinformation"
    _curves(axes, evaluation, aspect, x, y, lambda curve: curve["s"].argmin())
    everything = _rows(evaluation.tables["curves"], aspect=aspect)
    worst = max(result.samples[aspect]["smin"][0] for result in evaluation.results.values())
    reach = 1.08 * max(everything[x].max(), worst) or 1
    axes.set(xlim=(0, reach), ylim=(0, reach))
    axes.set(xlabel="Remaining uncertainty (bits)", ylabel="Misinformation (bits)")
    angle = np.linspace(0, np.pi / 2, 60)
    ticks = [tick for tick in MaxNLocator(5).tick_values(0, reach) if tick <= reach]
    axes.set(xticks=ticks, yticks=ticks)
    for radius in ticks[1:]:
        axes.plot(radius * np.cos(angle), radius * np.sin(angle), **_GUIDE)


def class_sizes(axes: Axes, evaluation: Evaluation, aspect: str) -> None:
    for number, method in enumerate(evaluation.results):
        bands = _rows(evaluation.tables["class_sizes"], aspect=aspect, method=method)
        axes.plot(bands["auc"], marker="o", zorder=100 - number, **_line(number))
    axes.axhline(0.5, **_GUIDE)
    sizes = [size.replace("-", "–") for size in bands["size"]]
    axes.set_xticks(range(len(sizes)), sizes, rotation=45, ha="right", rotation_mode="anchor")
    lowest = min(0.47, (pc.min(evaluation.tables["class_sizes"]["auc"]).as_py() or 1) - 0.04)
    for place, count in enumerate(bands["classes"]):
        axes.text(place, 1.015, f"{count:,}", ha="center", **_note())
    trained = not evaluation.tables["classes"]["train_count"].null_count
    axes.set(xlim=(-0.6, len(sizes) - 0.4), ylim=(lowest, 1.045), ylabel="Mean AUC")
    axes.set_xlabel(f"{'Training' if trained else 'Tested'} proteins in the class")


def calibration(axes: Axes, evaluation: Evaluation, aspect: str) -> None:
    axes.plot([0, 1], [0, 1], **_GUIDE)
    told_apart = not evaluation.tables["classes"]["train_count"].null_count
    zero_shot = {"linestyle": ":", "marker": "^", "markerfacecolor": "white", "markersize": 4.5}
    kinds: dict[str, Any] = {"trained": {}, "zero_shot": zero_shot} if told_apart else {"all": {}}
    for number, method in enumerate(evaluation.results):
        for kind, style in kinds.items():
            table = evaluation.tables["calibration"].filter(pc.field("rows") >= FEWEST_ROWS)
            bins = _rows(table, aspect=aspect, method=method, terms=kind)
            look = _line(number) | {"marker": "o", "clip_on": False} | style
            axes.plot(bins["mean_score"], bins["share_right"], **look)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Score", ylabel="Share of predictions that are true")


def zero_shot(axes: Axes, evaluation: Evaluation, aspect: str) -> None:
    """A point for each zero-shot class of the first method."""
    method = next(iter(evaluation.results))
    classes = _rows(evaluation.tables["classes"], aspect=aspect, method=method, zero_shot=True)
    area = np.minimum(6 * np.sqrt(classes["positives"]), 60)
    look: Any = {"color": colour(0), "alpha": 0.5, "linewidths": 0, "clip_on": False}
    axes.scatter(classes["parent_auc"], classes["auc"], area, **look)
    axes.plot([0, 1], [0, 1], **_GUIDE)
    better = (classes["auc"] > classes["parent_auc"]).sum()
    axes.text(0.98, 0.03, f"{better:,} of {len(area):,} above the line", ha="right", color="#555")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="AUC of the parents’ score", ylabel="Zero-shot AUC")


def _curves(
    axes: Axes,
    evaluation: Evaluation,
    aspect: str,
    x: str,
    y: str,
    best: Callable[[dict[str, Array]], Any],
) -> None:
    predicting = evaluation.tables["curves"].filter(pc.field("coverage") > 0)
    for number, method in enumerate(evaluation.results):
        curve = _rows(predicting, aspect=aspect, method=method)
        if len(curve[x]):
            # The highest thresholds leave a handful of proteins, whose average is noise.
            steady = curve["coverage"] >= 0.01 * curve["coverage"][0]
            curve = {name: values[steady] for name, values in curve.items()}
            marker = {"marker": "o", "markersize": 6, "markeredgecolor": "white"}
            look: Any = _line(number) | marker | {"zorder": 100 - number}
            axes.plot(curve[x], curve[y], markevery=[int(best(curve))], **look)


def _rows(table: pa.Table, **wanted: object) -> dict[str, Array]:
    for name, value in wanted.items():
        table = table.filter(pc.field(name) == value)
    return {name: table[name].to_numpy() for name in table.column_names}


def _line(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)]}


def _note() -> dict[str, Any]:
    return {"color": "#777", "fontsize": 6.5}
