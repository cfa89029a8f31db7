"""One spelling for each InterPro entry and member-database accession."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column
from gozero.readers.cells import NO_TEXT, is_missing, matches, regroup, whole

# The shape of an accession, which sets it apart from the name of a domain.
ACCESSION = r"[A-Za-z_]{2,5}\d{5}[\w:-]*|(?:G3DSA:)?\d\.\d+\.\d+\.\d[\w:]*"

_CANONICAL = r"^(?:(?:IPR|PF|PS|PR|SM|SSF|PTHR|TIGR|NF|PIRSF|MF_|cd)\d+|G3DSA:[\d.]+)$"
_KNOWN_PREFIX = (
    r"(?i)^(?:\w+:)?(?:IPR|PF|PFAM|PS|PR|PD|SM|SSF|PTHR|TIGR|A?NF|PIRS[FR]|MF_|[CS]D|SFLD[SGF])\d"
    r"|^(?:G3DSA:|GENE3D:)?\d\.\d+\.\d+\.\d"
)
# Applied in turn to an accession in capitals. The result is InterProScan's spelling.
_RESPELLINGS = (
    (r"^(?:INTERPRO|PFAM|PROSITE|GENE3D):", ""),
    (r"^PFAM(\d)", r"PF\1"),
    (r"^((?:PF|TIGR|NF)\d+)\.\d+$", r"\1"),
    (r"^(\d\.)", r"G3DSA:\1"),
    (r"^CD(\d)", r"cd\1"),
    (r"^SD(\d)", r"sd\1"),
)


def domain_sets(rows: Array, domains: Column, count: int) -> pa.ListArray:
    """For each of `count` rows, its domains respelled, sorted and distinct."""
    encoded = whole(domains).dictionary_encode()
    spelled = spell(encoded.dictionary)
    vocabulary = pc.unique(spelled).drop_null().sort()
    ranks = pc.index_in(spelled, vocabulary).fill_null(-1).to_numpy()[encoded.indices.to_numpy()]
    pairs = np.sort((rows.astype(np.int64) << 32 | ranks)[ranks >= 0])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return regroup(pairs >> 32, vocabulary.take(pairs & 0xFFFFFFFF), count)


def spell(names: pa.Array) -> pa.Array:
    """Null for a placeholder. A name from no known database stays as it is."""
    unusual = pc.invert(matches(names, _CANONICAL))
    given = pc.utf8_trim(names.filter(unusual), " .[]'\"\xa0")
    spelled = pc.ascii_upper(given)
    for pattern, replacement in _RESPELLINGS:
        spelled = pc.replace_substring_regex(spelled, pattern, replacement)
    spelled = pc.if_else(matches(given, _KNOWN_PREFIX), spelled, given)
    return pc.replace_with_mask(names, unusual, pc.if_else(is_missing(given), NO_TEXT, spelled))
