"""The README and the docs, as blocks of code and shell commands."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A line goes on after a backslash, and within quotes.
_COMMAND = re.compile(r"""^(?:\\\n|"[^"]*"|'[^']*'|[^\n#"'])+""", re.MULTILINE)


def blocks(page):
    """(language, code)"""
    return FENCE.findall(page.read_text())


def prose(page):
    return FENCE.sub("", page.read_text())


def commands(script):
    return [line.replace("\\\n", "").strip() for line in _COMMAND.findall(script)]


def gozero_arguments(command):
    """Those of the `gozero` that a command starts, up to any redirection; or else None."""
    words = shlex.split(command)
    while re.match(r"[A-Z_]+=", words[0]):
        del words[0]
    end = next((i for i, word in enumerate(words) if word in ("<", ">", "|", "&")), None)
    return words[1:end] if words[0] == "gozero" else None
