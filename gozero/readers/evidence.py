"""GO's evidence codes."""

from collections.abc import Collection

from gozero.errors import ConfigError

# The codes of the DeepGOZero paper and of CAFA.
EXPERIMENTAL = (
    *("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "TAS", "IC"),
    *("HTP", "HDA", "HMP", "HGI", "HEP"),
)

# The ids in the Evidence and Conclusion Ontology that UniProt and GO write for each code.
CODES = {
    **{"EXP": [269], "IDA": [314], "IPI": [353], "IMP": [315], "IGI": [316], "IEP": [270]},
    **{"HTP": [6056], "HDA": [7005], "HMP": [7001], "HGI": [7003], "HEP": [7007]},
    **{"IBA": [318], "IBD": [319], "IKR": [320], "IRD": [321]},
    **{"ISS": [250], "ISO": [266], "ISA": [247], "ISM": [255], "IGC": [317], "RCA": [245]},
    **{"TAS": [304], "NAS": [303], "IC": [305], "ND": [307]},
    "IEA": [501, 7669, 256, 265, 249, 322, 323, 363, 366, 7322],
}


def spellings(evidence: Collection[str]) -> list[str] | None:
    """The codes with their ECO ids; None for `all`."""
    codes = {code.strip().upper() for code in evidence}
    if "ALL" in codes:
        return None
    if unknown := sorted(c for c in codes if c not in CODES and not c.startswith("ECO:")):
        raise ConfigError(f"evidence must be `all` or codes from {', '.join(CODES)}, not {unknown}")
    return [*codes, *(f"ECO:{id:07}" for code in codes for id in CODES.get(code, ()))]
