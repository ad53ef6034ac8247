"""Finds the files that a run can use, by following the imports from the modules that its manifest names.

It reads the source and runs none of it. So it also finds an import inside a function that only a worker calls, and it
gives an answer before the run starts.
"""

import ast
import importlib.util
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from kuberl_api.text import strings_in
from kuberl_trainer.system.code.bundle import MAX_FILES, OUR_MODULES, SOURCE_FOLDER, Bundle

_ENTRY_POINT = re.compile(r"([A-Za-z_][\w.]*):[\w./-]+")
_DOTTED_NAME = re.compile(r"[A-Za-z_]\w*(\.\w+)+")
# After a call to one of these with a computed name, any file may be imported.
_IMPORTERS = {"import_module", "__import__", "spec_from_file_location", "run_path", "run_module", "exec"}
# A pattern such as *.json says nothing about the folder, so it would also match files that the run never opens.
_PATTERN_IN_A_FOLDER = re.compile(r"[\w -]+/.*\*.*")
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg")
# Documents, plots and the files of other tools. A run reads one only if its code names the file's type or folder.
_ABOUT_THE_PROJECT = re.compile(
    r".*\.(md|rst|pdf|html|png|svg|jpe?g|lock)|(.*/)?[^/]*\.egg-info/.*"
    r"|LICENSE.*|Dockerfile|Makefile|pyproject\.toml|setup\.cfg|requirements[^/]*\.txt"
)


class Usage:
    def __init__(self, bundle: Bundle, manifest: Any, modules: Iterable[str] = ()) -> None:
        """`manifest` is the spec of an experiment or a sweep, as JSON. The run imports `modules` too."""
        # The imported files that are neither in the bundle nor in an ordinary installed package, by module name.
        self.outside: dict[str, Path] = {}
        self._bundle = bundle
        self._imported: set[str] = set()
        self._strings: set[str] = set()
        self._paths: set[str] = set()
        self._patterns: set[str] = set()
        self._imports_anything = False
        self._seen: set[str] = set()
        self._sources: list[tuple[str, bytes]] = []
        # A file is listed under each ending of its dotted path, because code may add any folder to sys.path.
        self._files_by_module: defaultdict[str, list[str]] = defaultdict(list)
        for name in (name for name in bundle if name.endswith(".py")):
            parts = name.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in range(len(parts)):
                self._files_by_module[".".join(parts[start:])].append(name)

        for module in modules:
            self._follow_import(module)
        for text in strings_in(manifest):
            self._follow_string(text)
        for name, content in bundle.items():
            if name.endswith(_SETTINGS) and not _ABOUT_THE_PROJECT.fullmatch(name):
                for match in _DOTTED_NAME.finditer(content.decode(errors="replace").replace(":", ".")):
                    self._follow_import(match[0], may_be_outside=False)
        while self._sources:
            self._follow_source(*self._sources.pop())

    def can_use(self, name: str) -> bool:
        if name.endswith(".py"):
            return self._imports_anything or name in self._imported
        if _ABOUT_THE_PROJECT.fullmatch(name):
            path = PurePosixPath(name)
            return any(
                text.endswith(path.suffix or path.name) or path.parent.name in PurePosixPath(text).parts
                for text in self._strings
            )
        return True

    def refers_to(self, name: str) -> bool:
        """Whether an import or a string names the file. Unlike `can_use`, this is false in case of doubt."""
        path = PurePosixPath(name)
        endings = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
        return name in self._imported or not self._paths.isdisjoint(endings) or any(map(path.match, self._patterns))

    def _follow_source(self, package: str, source: bytes) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # Python shows them when it imports the file.
                tree = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            self._imports_anything = True
            return
        for node in ast.walk(tree):
            match node:
                case ast.Import(names):
                    for alias in names:
                        self._follow_import(alias.name)
                case ast.ImportFrom(module, names, level):
                    with suppress(ImportError):
                        base = importlib.util.resolve_name("." * level + (module or ""), package)
                        for alias in names:
                            self._follow_import(f"{base}.{alias.name}")
                case ast.Call(ast.Name(function) | ast.Attribute(attr=function), arguments) if function in _IMPORTERS:
                    match function, arguments:
                        case "import_module" | "__import__", [ast.Constant(str(module))]:
                            self._follow_import(module)
                        case _:
                            self._imports_anything = True
                case ast.Constant(str(text)):
                    self._follow_string(text)
                case ast.JoinedStr(parts):
                    self._note_path("".join(str(one.value) if isinstance(one, ast.Constant) else "*" for one in parts))

    def _note_path(self, text: str) -> None:
        path = text.lstrip("./")
        (self._patterns if _PATTERN_IN_A_FOLDER.fullmatch(path) else self._paths).add(path)

    def _follow_string(self, text: str) -> None:
        """Gymnasium's registry and other libraries import a module that a string names."""
        self._note_path(text)
        if re.search(r"\s", text):
            return
        self._strings.add(text)
        if entry_point := _ENTRY_POINT.fullmatch(text):
            self._follow_import(entry_point[1])
        elif text.endswith(".py"):
            self._follow_import(text.removesuffix(".py").lstrip("./").replace("/", "."), may_be_outside=False)
        elif _DOTTED_NAME.fullmatch(text):
            self._follow_import(text, may_be_outside=False)

    def _follow_import(self, dotted: str, may_be_outside: bool = True) -> None:
        parts = dotted.split(".")
        if parts[0] in sys.stdlib_module_names or parts[0] in OUR_MODULES:
            return
        for module in (".".join(parts[:end]) for end in range(1, len(parts) + 1)):
            for name in self._files_of(module):
                if name not in self._imported:
                    self._imported.add(name)
                    self._sources.append((".".join(PurePosixPath(name).parent.parts), self._bundle[name]))
            if may_be_outside and module not in self._seen and not self._is_in_the_bundle(module):
                self._seen.add(module)
                self._follow_outside(module)

    def _files_of(self, module: str) -> list[str]:
        files = self._files_by_module.get(module, [])
        return [name for name in files if name in _usual_places(module)] or files

    def _is_in_the_bundle(self, module: str) -> bool:
        packages = (module.partition(".")[0], module)
        return any(name in self._bundle for package in packages for name in _usual_places(package))

    def _follow_outside(self, module: str) -> None:
        path = _source_file(module)
        if path and not _is_installed_normally(module, path) and len(self.outside) < MAX_FILES:
            self.outside[module] = path.absolute()
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            self._sources.append((package, path.read_bytes()))


def _usual_places(module: str) -> list[str]:
    path = module.replace(".", "/")
    return [f"{root}{path}{ending}" for root in ("", f"{SOURCE_FOLDER}/") for ending in (".py", "/__init__.py")]


def _source_file(module: str) -> Path | None:
    """Only the top-level package is looked up by Python, which would import the parents of any other module."""
    top, *rest = module.split(".")
    try:
        found = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if found is None:
        return None
    candidates = [Path(found.origin)] if found.origin and not rest else []
    for folder in (found.submodule_search_locations or ()) if rest else ():
        candidates += [Path(folder, *rest, "__init__.py"), Path(folder, *rest[:-1], f"{rest[-1]}.py")]
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


def _is_installed_normally(module: str, path: Path) -> bool:
    """`pip install --target`, which also installs code.requirements, leaves a .dist-info folder beside a package."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    depth = module.count(".") + (path.name == "__init__.py")
    return any(any(root.glob("*.dist-info")) for root in path.parents[depth : depth + 1])
