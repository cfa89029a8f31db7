"""From the paths that a user types to the files that they stand for."""

import glob
import os
import re
from collections.abc import Iterable

from gozero import storage
from gozero.errors import InputError

# What lies beside data in a folder without being data, or stands for a folder on S3.
_COMPANION = re.compile(r"(^|/)([._]|readme)|\.(md5|sha256|log|fai|dmnd)$|/$", re.IGNORECASE)


def expand(paths: Iterable[storage.PathLike] | storage.PathLike) -> list[str]:
    """The absolute path of every file named by a path, glob or folder, each once."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    return list(dict.fromkeys(file for path in paths for file in _files(os.fspath(path))))


def _files(given: str) -> list[str]:
    path = storage.absolute(given)
    filesystem = storage.filesystem(path)
    scheme = "s3://" if storage.is_remote(path) else ""
    if filesystem.isdir(path):
        found = (scheme + name for name in sorted(filesystem.find(path)))
        files = [file for file in found if not _COMPANION.search(file[len(path) :])]
        problem = "this folder has no files"
    elif filesystem.isfile(path):
        return [path]
    elif filesystem.exists(path):
        files, problem = [], "inputs are read more than once, so a pipe will not do; save it first"
    elif glob.has_magic(given):
        pattern = os.path.expanduser(given)
        matches = filesystem.glob(path) if scheme else glob.glob(pattern, recursive=True)
        files = [file for match in sorted(matches) for file in _files(scheme + match)]
        problem = "no file matches this pattern"
    else:
        files, problem = [], "no such file"
    if not files:
        raise InputError.at(path, None, problem)
    return files
