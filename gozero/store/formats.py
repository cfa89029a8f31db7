"""The text formats of an export.

A profile is rendered once, with a mark in place of each value that is the protein's own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gozero.arrays import Array
from gozero.config.export import ExportConfig
from gozero.store.text import cell
from gozero.store.views import literal

# A format with no score states each term as a fact, so it needs a stricter cut-off than the store.
CONFIDENT = 0.3
UNIDENTIFIED = 32644

_PROTEIN = "chr(1)"
_UNIPROT = r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?"
_MEMBER_DATABASES = {"Pfam": "PF", "Prosite": "PS", "PANTHER": "PTHR", "SMART": "SM"}


@dataclass(frozen=True, kw_only=True)
class Format:
    # SQL for the text of a row. It sees a term's columns, `depth` and `in_complex`.
    row: str
    # The ends of rows, from their scores and `most_specific`. Such rows are written best first.
    ending: Callable[[Array, bool], pa.Array] | None = None
    # The text of a profile, from that of its rows.
    profile: Callable[[bytes], bytes] = bytes
    # SQL over `stored.proteins` for what replaces the marks chr(1), chr(2)...
    values: tuple[str, ...] = ("protein",)
    header: str = ""
    min_score: float = CONFIDENT
    # Which terms may be written. The user's class expressions have spaces, and no other tool's id.
    terms: str = "NOT contains(term, ' ')"
    most_specific_only: bool = False
    max_terms: int = 2**31
    zero_scores: bool = True
    # Protein ids that the format's readers would cut in two.
    unwritable: str = "[[:cntrl:]]"


def text_format(config: ExportConfig, manifest: Mapping[str, Any]) -> Format:
    match config.format:
        case "cafa":
            return Format(
                row=_cells(_PROTEIN, "term", "''"),
                ending=lambda scores, _: _printed(scores, "%.3g\n"),
                min_score=0,
                max_terms=1500,
                zero_scores=False,
                unwritable="[[:cntrl:] ]",
            )
        case "topgo":
            return Format(row="term || ','", profile=_one_line, most_specific_only=True)
        case "goatools":
            # goatools propagates over is_a alone, and would lose the part_of ancestors.
            return Format(row="term || ';'", profile=_one_line, unwritable="[[:cntrl:] ]")
        case "clusterprofiler":
            return Format(row=_cells("term", f"{_PROTEIN} || chr(10)"))
        case "gaf":
            return _gaf(config, manifest)
        case _:
            return _tsv()


def _tsv() -> Format:
    labels = (cell(column, "\t") for column in ("term", "name", "aspect"))
    return Format(
        row=_cells(_PROTEIN, *labels, "zero_shot", "''"),
        ending=lambda scores, leaf: _printed(scores, f"%s\t{str(leaf).lower()}\n"),
        values=(cell("protein", "\t"),),
        header="protein\tterm\tname\taspect\tzero_shot\tscore\tmost_specific\n",
        min_score=0,
        terms="true",
        unwritable="[\\x00-\\x08]",
    )


def _gaf(config: ExportConfig, manifest: Mapping[str, Any]) -> Format:
    date = manifest["finished"][:10]
    relation = (
        "CASE aspect WHEN 'mf' THEN 'enables' WHEN 'bp' THEN 'involved_in' "
        "ELSE if(in_complex, 'part_of', 'located_in') END"
    )
    aspect = "CASE aspect WHEN 'mf' THEN 'F' WHEN 'bp' THEN 'P' ELSE 'C' END"
    source = literal(config.assigned_by)
    columns = [
        *("chr(2)", _PROTEIN, _PROTEIN, relation, "term", literal(config.reference), "'IEA'"),
        *("chr(3)", aspect, "''", "''", "'protein'", "chr(4)", literal(date.replace("-", ""))),
        *(source, "''", "chr(10)"),
    ]
    header = {"gaf-version": "2.2", "generated-by": config.assigned_by, "date-generated": date}
    return Format(
        row=_cells(*columns),
        values=(
            "protein",
            f"if(regexp_full_match(protein, '{_UNIPROT}'), 'UniProtKB', {source})",
            _with_from(manifest["model_id"]),
            f"'taxon:' || coalesce(taxon, {UNIDENTIFIED})",
        ),
        header="".join(f"!{key}: {value}\n" for key, value in header.items()),
        # In a GAF, a root says that nothing is known.
        terms="term LIKE 'GO:_______' AND depth > 1 AND 'gocheck_do_not_annotate' NOT IN subsets",
        most_specific_only=True,
    )


def _with_from(model: str) -> str:
    """The protein's InterPro entries, or else its other domains, its homologs or the model."""

    def domains(database: str, prefix: str) -> str:
        matching = f"regexp_full_match(d, '{prefix}\\d+')"
        return f"['{database}:' || d FOR d IN domains IF {matching}]"

    homologs = (
        f"[if(regexp_full_match(h.protein, '{_UNIPROT}'), 'UniProtKB:', 'gozero:') || h.protein "
        "FOR h IN homologs]"
    )
    members = " || ".join(domains(*pair) for pair in _MEMBER_DATABASES.items())
    lists = [
        f"if(status LIKE 'domains%', {found}, [])"
        for found in (domains("InterPro", "IPR"), members)
    ]
    choices = [f"nullif(array_to_string({found}, '|'), '')" for found in (*lists, homologs)]
    return f"coalesce({', '.join(choices)}, {literal(f'gozero:{model}')})"


def _cells(*cells: str) -> str:
    return f"concat_ws(chr(9), {', '.join(cells)})"


def _one_line(terms: bytes) -> bytes:
    return b"\x01\t" + terms[:-1] + b"\n"


def _printed(scores: Array, template: str) -> pa.Array:
    return pa.array([template % score for score in scores.tolist()], pa.string())
