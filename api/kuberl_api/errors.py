"""The errors that KubeRL explains to its user."""

import difflib
from collections.abc import Iterable


class KubeRLError(Exception):
    """The base class of the errors that KubeRL raises on purpose."""


class RunFailedError(KubeRLError):
    """The run did not reach its end. The same call resumes it from its last checkpoint."""


class InputError(KubeRLError):
    """The input is wrong. The message names the field or file; it needs no traceback, and no retry helps."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known word is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""
