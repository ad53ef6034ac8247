"""Gives entry points to the classes and functions that the caller passes, and pickles those that have no file."""

import functools
import io
import linecache
import marshal
import re
import sys
from types import CodeType
from typing import Any

import cloudpickle
import gymnasium

from kuberl.library.digest import CACHED_FUNCTION, Digest, is_importable
from kuberl_api.errors import InputError, did_you_mean
from kuberl_trainer.system.notebook_objects import PREFIX, Pickled

_DIGEST = re.compile(r"_[0-9a-f]{8}$")


def name_in(entry_point: str) -> str:
    """The object's name in the notebook: Battery for __main__:Battery_1a2b3c4d."""
    return _DIGEST.sub("", entry_point.removeprefix(PREFIX))


def defined_in_main(entry_point: str, field: str) -> Any:
    variables, name = vars(sys.modules["__main__"]), name_in(entry_point)
    if name not in variables:
        raise InputError(f"{field}: this notebook or script defines no {name}.{did_you_mean(name, variables)}")
    return variables[name]


class Objects:
    """The notebook's classes and functions that one run uses, by entry point.

    Each is pickled when it is added, so the run keeps the version that it was trained with.
    """

    def __init__(self) -> None:
        self.originals: dict[str, Any] = {}
        self.pickled: dict[str, Pickled] = {}

    def add(self, value: Any, field: str, always_pickles: bool = False) -> str:
        """Returns the entry point. If the value has no file, that ends in a digest: a changed value is another run."""
        if not callable(value) or isinstance(value, gymnasium.Env):
            raise InputError(
                f"{field} must be a class or a function, because each worker creates its own copies, but it is "
                f"an instance of {type(value).__name__}. To pass arguments, write lambda: YourClass(...)."
            )
        if is_importable(value) and not always_pickles and (value.__module__ + value.__qualname__).isascii():
            return f"{value.__module__}:{value.__qualname__}"
        data = pickle_for_a_child(value, field)
        digest = Digest(value)
        named = value.func if isinstance(value, functools.partial) else value
        name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__), flags=re.ASCII)
        entry_point = f"{PREFIX}{name.lstrip('0123456789')[:100]}_{digest.text}"
        cells = {file: linecache.getlines(file) for file in digest.file_names}
        self.originals[entry_point], self.pickled[entry_point] = value, Pickled(data, cells, digest.text)
        return entry_point

    def alias(self, entry_point: str, stored: str) -> None:
        """Lets an object stand in for the version of it that a stored run names."""
        self.originals[stored], self.pickled[stored] = self.originals[entry_point], self.pickled[entry_point]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle drops the file's name from code, and a traceback could then not show the user's lines.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        # A function under functools.cache is otherwise pickled by its name, which no other process has.
        if isinstance(value, CACHED_FUNCTION) and not is_importable(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def pickle_for_a_child(value: Any, field: str) -> bytes:
    file = io.BytesIO()
    try:
        _Pickler(file).dump(value)
    except Exception as error:  # An object's own __reduce__ may raise anything.
        raise InputError(
            f"{field} refers to something that cannot be copied to another process: {error}. "
            "Open files, connections and locks inside the class or function, and not in a variable that it uses."
        ) from None
    return file.getvalue()
