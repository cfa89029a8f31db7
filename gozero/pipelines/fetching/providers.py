"""Where GO, UniProt, InterPro and NCBI publish their files, and their checksums."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree

from gozero.errors import GozeroError
from gozero.pipelines.fetching.web import NotFoundError, Web

_UNIPROT = "https://ftp.uniprot.org/pub/databases/uniprot"
_NCBI = "https://ftp.ncbi.nlm.nih.gov/pub/taxonomy"
_INTERPRO = "https://ftp.ebi.ac.uk/pub/databases/interpro"
_CONSTRAINTS = ("go-computed-taxon-constraints.obo", "go-taxon-groupings.obo")
_SWISSPROT = "uniprot_sprot.dat.gz"


class Remote(NamedTuple):
    url: str
    md5: str | None = None
    release: str | None = None
    # The file to take out, if the download is a tar archive of several.
    member: str | None = None


class Wanted(NamedTuple):
    # The path within the output folder. It is known without asking any server.
    name: str
    locate: Callable[[Web], Remote]
    # What to try if the server has no such file.
    advice: str
    # Whether `--update` looks for a newer one. NCBI's taxonomy changes daily, and hardly matters.
    updated: bool


def wanted_files(names: Sequence[str]) -> list[Wanted]:
    requests = [name.lower().partition("@")[::2] for name in names]
    go_release = dict(requests).get("go", "")
    files: list[Wanted] = []
    for name, release in requests:
        if name == "go":
            files.append(_go(f"go{_suffix(release)}.obo", "go.obo", release))
        elif name == "constraints":
            release = release or go_release
            folder = f"taxon-constraints{_suffix(release)}"
            files += (_go(f"{folder}/{file}", f"imports/{file}", release) for file in _CONSTRAINTS)
        elif name == "taxonomy":
            local = f"taxdump-{release}.zip" if release else "taxdump.tar.gz"
            advice = "NCBI archives the taxonomy on the first day of a month"
            files.append(Wanted(local, partial(_taxonomy, release), advice, False))
        elif name == "swissprot":
            local = f"swissprot{_suffix(release)}.dat.gz"
            advice = f"{_UNIPROT}/previous_releases/ lists the releases that UniProt keeps"
            files.append(Wanted(local, partial(_swissprot, release), advice, not release))
        elif name == "interpro":
            files.append(_interpro(release))
        else:
            id = name.upper()
            advice = "https://www.uniprot.org/proteomes lists the reference proteomes"
            files.append(Wanted(f"{id}.dat.gz", partial(_proteome, id), advice, True))
    return list({file.name: file for file in files}.values())


def _suffix(release: str) -> str:
    return release and f"-{release}"


def _go(name: str, path: str, release: str) -> Wanted:
    archive = "https://release.geneontology.org"
    root = f"{archive}/{release}" if release else "https://current.geneontology.org"
    remote = Remote(f"{root}/ontology/{path}", release=release or None)
    return Wanted(name, lambda web: remote, f"{archive}/ lists GO's releases", not release)


def _interpro(release: str) -> Wanted:
    folder = f"releases/{release}" if release else "current_release"
    remote = Remote(f"{_INTERPRO}/{folder}/entry.list", release=release or None)
    advice = f"{_INTERPRO}/releases/ lists InterPro's releases"
    return Wanted(f"entry{_suffix(release)}.list", lambda web: remote, advice, not release)


def _taxonomy(release: str, web: Web) -> Remote:
    if release:
        return Remote(f"{_NCBI}/taxdump_archive/taxdmp_{release}.zip", release=release)
    url = f"{_NCBI}/taxdump.tar.gz"
    found = re.match(rb"[0-9a-f]{32}\b", web.read(f"{url}.md5"))
    if not found:
        raise GozeroError(f"{url}.md5: this is not a checksum; the server may be down")
    return Remote(url, found[0].decode())


def _swissprot(release: str, web: Web) -> Remote:
    current = partial(_listed, web, f"{_UNIPROT}/current_release/knowledgebase/complete")
    if not release:
        return current(re.escape(_SWISSPROT))
    for archive in ("previous_releases", "previous_major_releases"):
        with suppress(NotFoundError):
            folder = f"{_UNIPROT}/{archive}/release-{release}/knowledgebase"
            return _listed(web, folder, r"uniprot_sprot-only.*\.tar\.gz")._replace(
                member=_SWISSPROT
            )
    remote = current(re.escape(_SWISSPROT))
    if remote.release != release:
        raise NotFoundError(f"UniProt has no release {release}; the latest is {remote.release}")
    return remote


def _proteome(id: str, web: Web) -> Remote:
    """The flat file, which has domains as well as sequences. Its name holds the taxon."""
    for group in ("Eukaryota", "Bacteria", "Archaea", "Viruses"):
        with suppress(NotFoundError):
            folder = f"{_UNIPROT}/current_release/knowledgebase/reference_proteomes/{group}/{id}"
            return _listed(web, folder, rf"{id}_\d+\.dat\.gz")
    raise NotFoundError(f"UniProt has no reference proteome {id}")


def _listed(web: Web, folder: str, pattern: str) -> Remote:
    """A file from the Metalink that UniProt puts in each folder."""
    url = f"{folder}/RELEASE.metalink"
    try:
        metalink = ElementTree.fromstring(web.read(url))
    except ElementTree.ParseError:
        raise GozeroError(f"{url}: this is not a Metalink file; the server may be down") from None
    for file in metalink.iterfind(".//{*}file"):
        if re.fullmatch(pattern, name := file.get("name", "")):
            md5 = file.findtext(".//{*}hash[@type='md5']", "").strip().lower()
            return Remote(f"{folder}/{name}", md5 or None, metalink.findtext("{*}version"))
    raise NotFoundError(f"{url} lists no file like {pattern}")
