"""Loads the user's entry points, and keeps their errors apart from ours."""

import importlib
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kuberl_api.common import UserCode
from kuberl_api.errors import InputError, did_you_mean

_OUR_FOLDER = str(Path(__file__).parent)


class UserCodeError(Exception):
    """The user's code, or a library that it chose, failed. `details` has their traceback without our frames."""

    def __init__(self, summary: str, details: str = "") -> None:
        super().__init__(summary)
        self.details = details

    @classmethod
    def caught(cls, what: str, error: BaseException) -> "UserCodeError":
        trace = traceback.TracebackException.from_exception(error)
        trace.stack = users_frames(trace.stack)
        summary = f"{what} raised {type(error).__name__}: {error}".removesuffix(": ")
        return cls(summary, "".join(trace.format()))


def users_frames(stack: Sequence[traceback.FrameSummary]) -> traceback.StackSummary:
    ours = (_OUR_FOLDER, "<frozen ", importlib.__file__, contextmanager.__code__.co_filename)
    return traceback.StackSummary.from_list([frame for frame in stack if not frame.filename.startswith(ours)])


def failure_of(error: Exception) -> tuple[str, str]:
    """A line that says what went wrong, and the traceback that would help, if any."""
    if isinstance(error, InputError):
        return str(error), ""
    if isinstance(error, UserCodeError):
        return str(error), error.details
    return f"KubeRL itself raised {type(error).__name__}: {error}", "".join(traceback.format_exception(error))


@contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (InputError, UserCodeError):
        raise
    except Exception as error:
        raise UserCodeError.caught(what, error) from error


def resolve(entry_point: str, field: str) -> Any:
    """The callable that `module:name` names."""
    module_name, _, path = entry_point.partition(":")
    with blaming(f"Importing {module_name}"):
        try:
            found: Any = importlib.import_module(module_name)
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise  # The module exists, and one of its own imports does not.
            raise InputError(f"{field}: there is no module {module_name}, installed or beside the manifest") from None
    for name in path.split("."):
        if not hasattr(found, name):
            raise InputError(f"{field}: {module_name} has no {path}.{did_you_mean(name, dir(found))}")
        found = getattr(found, name)
    if not callable(found):
        raise InputError(f"{field}: {entry_point} is not a class or function")
    return found


def call(code: UserCode, field: str, *arguments: Any) -> Any:
    function = resolve(code.entry_point, f"{field}.entryPoint")
    with blaming(code.entry_point):
        return function(*arguments, **code.kwargs)
