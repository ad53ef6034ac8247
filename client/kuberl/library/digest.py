"""Tells whether a class or function from a notebook has changed, also across restarts of the kernel.

A hash of its pickle would not do. A pickle holds the cell's number, the kernel's process id, a random id for each
class, and sets in an order that differs between processes.
"""

import contextlib
import dis
import functools
import hashlib
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeVar

import cloudpickle
import gymnasium
import numpy as np

from kuberl_trainer.system.code.usage import Usage

_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
CACHED_FUNCTION = type(functools.cache(print))
_OUR_PACKAGES = ("kuberl", "kuberl_api", "kuberl_trainer")
# What Python records about a class, or adds to it during use, with no effect on what the class does.
_BOOKKEEPING = frozenset(
    {"__annotations__", "__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"}
)


def is_importable(value: Any) -> bool:
    """Whether another process can import this class or function by its module and name."""
    module = getattr(value, "__module__", None) or "__main__"
    found: Any = None if module == "__main__" else sys.modules.get(module)
    for name in getattr(value, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found is value


class Digest(cloudpickle.Pickler):  # type: ignore[misc]
    """Hashes an object's code and all the data that the code refers to. It walks the object as pickling does."""

    def __init__(self, value: Any, numbers: dict[Any, int] | None = None) -> None:
        self._hash = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._hash.update), pickle.HIGHEST_PROTOCOL)
        # Classes and functions that were met before are referred to by a number, since they may refer to each other.
        self._numbers = dict(numbers or {})
        # The files, or the cells, in which the code was written.
        self.file_names: set[str] = set()
        # What the code refers to: modules, the names of variables and attributes, and strings.
        self._modules: set[str] = set()
        self._names: set[str] = set()
        self._strings: list[str] = []
        self.dump(value)
        if sources := self._imported_sources():
            self.dump(sources)

    @property
    def text(self) -> str:
        return self._hash.hexdigest()[:8]

    def persistent_id(self, value: Any) -> Any:
        """Returns what to hash in place of the value, or None to hash the value's pickle."""
        if type(value) is str:  # A pickle would show whether two equal strings are the same object.
            return value.encode(errors="surrogatepass")
        if isinstance(value, type | FunctionType | ModuleType):
            if value in self._numbers:
                return self._numbers[value]
            self._numbers[value] = len(self._numbers)
            self._modules.add(value.__name__ if isinstance(value, ModuleType) else value.__module__ or "__main__")
            return _definition(value)
        if isinstance(value, CodeType):
            self.file_names.add(value.co_filename)
            self._modules.update(_imports_in(value))
            self._names.update(value.co_names)
            self._strings += [constant for constant in value.co_consts if isinstance(constant, str)]
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
            return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, arguments
        if isinstance(value, CACHED_FUNCTION) and not is_importable(value):
            return [value.__wrapped__]
        if isinstance(value, TypeVar):
            return [value.__name__]
        if type(value) in (set, frozenset):
            return sorted(Digest(item, self._numbers).text for item in value)
        # Trying the environment out in a cell draws random numbers, which must not make it another environment.
        if isinstance(value, np.random.Generator):
            return [value.bit_generator.seed_seq]
        if isinstance(value, gymnasium.Space):
            return type(value), {name: item for name, item in vars(value).items() if name != "_np_random"}
        return _pandas_contents(value)

    def _imported_sources(self) -> list[tuple[str, bytes]]:
        """The files of the user's modules that the code refers to, and of all those that they import."""
        # After `import battery.env`, code refers only to the package, and reaches its module as an attribute.
        submodules = [
            name
            for package in self._modules
            for name in list(sys.modules)
            if name.startswith(f"{package}.") and self._names.issuperset(name.removeprefix(f"{package}.").split("."))
        ]
        files = Usage({}, self._strings, [*self._modules, *submodules]).outside
        return [(module, path.read_bytes()) for module, path in sorted(files.items())]


def _imports_in(code: CodeType) -> Iterator[str]:
    """The modules that a function imports when it is called."""
    module = ""
    for one in dis.get_instructions(code):
        if one.opname == "IMPORT_NAME":
            yield (module := one.argval)
        elif one.opname == "IMPORT_FROM":
            yield f"{module}.{one.argval}"


def _pandas_contents(value: Any) -> list[Any] | None:
    """The pickle of a pandas object changes with mere use, because it holds caches. None for any other value."""
    if (pandas := sys.modules.get("pandas")) is None:
        return None
    if isinstance(value, pandas.DataFrame):
        return [value.columns, value.index, *(_column(column) for _, column in value.items())]
    if isinstance(value, pandas.Series):
        return [value.name, value.index, _column(value)]
    return [list(value.names), _column(value)] if isinstance(value, pandas.Index) else None


def _column(values: Any) -> tuple[str, Any]:
    # Times with a time zone would otherwise become one Python object each.
    return str(values.dtype), np.array(values.to_numpy("datetime64[ns]" if values.dtype.kind == "M" else None))


def _definition(value: type | FunctionType | ModuleType) -> tuple[Any, ...]:
    if isinstance(value, ModuleType):
        return value.__name__, _users_source(value.__name__)
    # Some built-in types, such as that of None, have no name in their module.
    if is_importable(value) or (isinstance(value, type) and value.__module__ == "builtins"):
        return value.__module__, value.__qualname__, _users_source(value.__module__)
    if isinstance(value, type):
        members = {name: member for name, member in vars(value).items() if name not in _BOOKKEEPING}
        return value.__name__, value.__bases__, members
    closure = []
    for cell in value.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            closure.append(cell.cell_contents)
    used = {name: value.__globals__[name] for name in _global_names(value.__code__) if name in value.__globals__}
    return value.__code__, value.__defaults__, value.__kwdefaults__, closure, used, vars(value)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (one.argval for one in dis.get_instructions(code) if one.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _users_source(module: str) -> bytes | None:
    """The file of a module that the user wrote, so that an edit counts. Upgrading a library changes no digest."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or file.startswith(_LIBRARIES) or module.partition(".")[0] in _OUR_PACKAGES:
        return None
    return Path(file).read_bytes() if Path(file).is_file() else None
