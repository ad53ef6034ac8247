"""Words for the terminal. It is imported for `--help`, so it stays light."""

import re
import shlex
import shutil
import sys
from pathlib import Path

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Control characters but for tab and line feed, those that reorder text, and halves of a character.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Others' text, which must not steer the terminal. Colours are dropped, and any other control is spelt out."""
    plain = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], plain)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def is_plugin() -> bool:
    return Path(sys.argv[0]).name == "kubectl-rl"


def how_to_call(program: str = "kuberl") -> str:
    """With its folder, if the environment that we run from is not active."""
    if program == "kuberl" and is_plugin():
        return "kubectl rl"
    ours = Path(sys.executable).with_name(program)
    if not ours.exists() or shutil.which(program) == str(ours):
        return program
    return shlex.quote(str(ours.relative_to(Path.cwd()) if ours.is_relative_to(Path.cwd()) else ours))


def try_next(ideas: dict[str, str]) -> str:
    """Commands, each with what it is for."""
    width = max(map(len, ideas))
    return "\n".join(["", "Try next:", *(f"  {command:{width}}  # {why}" for command, why in ideas.items())])
