"""Loads the classes and functions that exist only in the memory of the notebook or script that called KubeRL.

That process pickles them into a temporary file that has no name, and its descendants inherit the open file. So these
pickles never reach a store or a network, and nothing is unpickled that did not come from our own ancestor.
"""

import functools
import linecache
import mmap
import os
import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

from kuberl_api.errors import InputError
from kuberl_api.schema import Model

# An entry point that starts like this names such an object.
PREFIX = "__main__:"
FILE_VARIABLE = "KUBERL_NOTEBOOK_OBJECTS"
# These fields of a manifest hold the user's own data, in which `entryPoint` is a key like any other.
FREE_FIELDS = ("kwargs", "resetOptions", "podTemplate")


class Pickled(NamedTuple):
    data: bytes
    # The lines of the cells that define the object, by their made-up file names, so that a traceback can show them.
    cells: dict[str, list[str]]
    # This differs from the digest in the entry point if a resumed run uses a changed object under its first name.
    digest: str

    def load(self) -> Any:
        linecache.cache.update({name: (0, None, lines, name) for name, lines in self.cells.items()})
        return pickle.loads(self.data)


@functools.cache
def inherited_file() -> int | None:
    """The descriptor of a file that holds a pickled dict from entry point to `Pickled`."""
    descriptor = os.environ.pop(FILE_VARIABLE, None)
    return None if descriptor is None else int(descriptor)


# The objects that this process has loaded. The process that defined them puts them here itself.
LOADED: dict[str, Any] = {}


def inherited(entry_point: str) -> Pickled | None:
    if (descriptor := inherited_file()) is None:
        return None
    # A mapping leaves the file's position alone, which all the processes share.
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as file:
        objects: dict[str, Pickled] = pickle.loads(file)
    return objects.get(entry_point)


def load(entry_point: str, field: str) -> Any:
    if entry_point not in LOADED and (pickled := inherited(entry_point)):
        LOADED[entry_point] = pickled.load()
    if entry_point not in LOADED:
        raise InputError(f"{field}: {_only_in_memory(entry_point)}")
    return LOADED[entry_point]


def entry_points_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Yields the path and the value of each entry point in a manifest's JSON that names such an object."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from entry_points_in(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key in (key for key in value if key not in FREE_FIELDS):
            yield from entry_points_in(value[key], f"{path}.{key}" if path else key)
    elif path.endswith(".entryPoint") and str(value).startswith(PREFIX):
        yield path, value


def refuse_notebook_objects(manifest: Model) -> None:
    """A command has no access to the memory of the process that wrote this manifest."""
    for path, entry_point in entry_points_in(manifest.to_json()):
        raise InputError(f"{path}: {_only_in_memory(entry_point)}")


def _only_in_memory(entry_point: str) -> str:
    return (
        f"{entry_point} was defined in a notebook or a script, and only kuberl.train and kuberl.open_run can use it, "
        "in that same Python process. Move it into a file, and name it as module:name."
    )
