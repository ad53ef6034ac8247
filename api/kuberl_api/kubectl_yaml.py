"""Reads YAML or JSON to the values that kubectl would send, so that a file means the same in both places."""

import codecs
import json
import math
import re
from typing import Any, ClassVar

import yaml

from kuberl_api.errors import InputError

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64
MAX_VALUES = 100_000

_TRUE = "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON"
_FALSE = "n|N|no|No|NO|false|False|FALSE|off|Off|OFF"
_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": f"{_TRUE}|{_FALSE}",
    "int": "[-+]?(0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|0[0-7_]*|[1-9][0-9_]{0,30})",
    "float": r"[-+]?((\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)",
    "merge": "<<",
}
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    bool_values: ClassVar[dict[str, bool]] = yaml.SafeLoader.bool_values | {"y": True, "n": False}

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        _check_size(node)
        return super().construct_document(node)

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        text = node.value.replace("_", "")
        return int(text, 8 if re.fullmatch("[-+]?0[0-7]+", text) else 0)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


for _name, _pattern in _SCALARS.items():
    # The dumper keeps PyYAML's rules too, so it quotes whatever either reader would not take for a string.
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(_TAG + _name, re.compile(f"^({_pattern})$"), None)
_Loader.add_constructor(f"{_TAG}int", _Loader.construct_integer)


def _check_size(root: yaml.Node) -> None:
    """Counts with aliases expanded, before anything is built: a few lines can stand for billions of values."""
    waiting, count = [(root, 1)], 0
    while waiting:
        node, depth = waiting.pop()
        count += 1
        if count > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, with aliases expanded")
        if isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            waiting += [(part, depth + 1) for pair in node.value for part in pair]


def _as_json(value: Any, path: str) -> Any:
    """Whole floats become integers and keys become sorted strings, as on their way through the API server."""
    if isinstance(value, dict):
        named = {key if isinstance(key, str) else json.dumps(_as_json(key, path)): v for key, v in value.items()}
        return {key: _as_json(named[key], f"{path}.{key}".lstrip(".")) for key in sorted(named)}
    if isinstance(value, list):
        return [_as_json(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    if value is None or isinstance(value, str | int):
        return value
    raise InputError(f"{path or 'the value'}: {value} has no form in JSON, so Kubernetes cannot store it")


def decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(f"larger than {MAX_BYTES // 1024} KiB, the limit of a manifest")
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def load_all(text: str) -> list[Any]:
    """Every document in the text that is not empty."""
    if text.lstrip().startswith("{"):
        # JSON may be indented with tabs, which PyYAML refuses; in JSON a raw tab is never part of a string.
        text = text.replace("\t", " ")
    try:
        return [_as_json(document, "") for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain(error)) from None
    except RecursionError:
        raise InputError(f"nested more than {MAX_DEPTH} levels deep") from None
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise InputError(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _explain(error: yaml.MarkedYAMLError) -> str:
    problem = "a tab; YAML needs spaces" if r"'\t'" in str(error.problem) else error.problem
    mark, opened = error.problem_mark, error.context_mark
    place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
    context = f" ({error.context} from line {opened.line + 1})" if opened and mark and opened.line != mark.line else ""
    return f"not valid YAML{place}: {problem}{context}"


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
