"""The text formats of an export, as SQL.

A format is rendered once for each profile, with a mark in place of each value that is the
protein's own. Its expressions see the columns of `predictions`, plus `depth` and `in_complex`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gozero.config.export import ExportConfig
from gozero.store.text import cell
from gozero.store.views import literal

# A format with no score states each term as a fact, so it needs a stricter cut-off than the store.
CONFIDENT = 0.3
UNIDENTIFIED = 32644

_CAFA_TERMS = 1500
_PROTEIN = "chr(1)"
_UNIPROT = r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?"
_MEMBER_DATABASES = {"Pfam": "PF", "Prosite": "PS", "PANTHER": "PTHR", "SMART": "SM"}


@dataclass(frozen=True, kw_only=True)
class Format:
    # The text of a profile: an aggregate over its rows.
    text: str
    # What stands for the marks chr(1), chr(2)...: expressions over `stored.proteins`.
    values: tuple[str, ...] = ("protein",)
    header: str = ""
    min_score: float = CONFIDENT
    # Which terms may be written. The user's class expressions have spaces, and no other tool's id.
    terms: str = "NOT contains(term, ' ')"
    most_specific_only: bool = False
    # Protein ids that the format's readers would cut in two.
    unwritable: str = "[[:cntrl:]]"


def text_format(config: ExportConfig, manifest: Mapping[str, Any]) -> Format:
    match config.format:
        case "cafa":
            # Among equal scores ancestors come first, so that the limit never cuts one off.
            line = _line(_PROTEIN, "term", "printf('%.3g', score)")
            best = f"list({line} ORDER BY score DESC, depth, term) FILTER (score > 0)"
            text = f"array_to_string(({best})[:{_CAFA_TERMS}], '')"
            return Format(text=text, min_score=0, unwritable="[[:cntrl:] ]")
        case "topgo":
            return Format(text=_listed(","), most_specific_only=True)
        case "goatools":
            # goatools propagates over is_a alone, and would lose the part_of ancestors.
            return Format(text=_listed(";"), unwritable="[[:cntrl:] ]")
        case "clusterprofiler":
            return Format(text=_lines("term", _PROTEIN, order="term"))
        case "gaf":
            return _gaf(config, manifest)
        case _:
            return _tsv()


def _tsv() -> Format:
    columns = ["protein", "term", "name", "aspect", "score", "zero_shot", "most_specific"]
    return Format(
        text=_lines(_PROTEIN, *columns[1:], order="aspect, score DESC, depth, term"),
        values=(cell("protein", "\t"),),
        header="\t".join(columns) + "\n",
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
        *(source, "''", "''"),
    ]
    header = {"gaf-version": "2.2", "generated-by": config.assigned_by, "date-generated": date}
    return Format(
        text=_lines(*columns, order="aspect, term"),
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


def _line(*cells: str) -> str:
    return f"concat_ws(chr(9), {', '.join(cells)}) || chr(10)"


def _lines(*cells: str, order: str) -> str:
    return f"string_agg({_line(*cells)}, '' ORDER BY {order})"


def _listed(separator: str) -> str:
    return _line(_PROTEIN, f"string_agg(term, '{separator}' ORDER BY term)")
