"""Turns pydantic's errors into sentences that name the manifest's field."""

import json
import re
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kuberl_api.errors import did_you_mean
from kuberl_api.schema import Model

_MAX_PROBLEMS = 10
_TYPE_NAMES = {"model_type": "a map", "dict_type": "a map", "list_type": "a list", "int_type": "a whole number"}


def explain(error: ValidationError, root: type[Model]) -> str:
    problems = error.errors()
    # A misspelt required field is reported as both unknown and missing. Only the first report is useful.
    misspelt_in = {problem["loc"][:-1] for problem in problems if problem["type"] == "extra_forbidden"}
    problems = [p for p in problems if not (p["type"] == "missing" and p["loc"][:-1] in misspelt_in)]
    lines = [f"{_path(problem['loc'])}: {_sentence(problem, root)}" for problem in problems[:_MAX_PROBLEMS]]
    if len(problems) == 1:
        return lines[0]
    return "\n  ".join([f"{len(problems)} problems:", *lines])


def _path(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _sentence(problem: ErrorDetails, root: type[Model]) -> str:
    kind, given = problem["type"], problem["input"]
    if kind == "extra_forbidden":
        model, name = _model_at(root, problem["loc"][:-1]), str(problem["loc"][-1])
        known = model.field_names()
        hint = _translation(model, name) or did_you_mean(name, known)
        hint = hint or f" The fields here are: {', '.join(known) or 'none'}."
        if problem["loc"][-1] == "key" and "filters" in problem["loc"]:
            hint = " It goes beside the filter, not inside it."
        return f"unknown field.{hint}"
    if kind == "missing":
        return "is required."
    if kind == "value_error":
        sentence = f"{problem['ctx']['error']}."
        if "exactly one" in sentence and isinstance(given, dict):
            empty = [key for key, value in given.items() if value is None]
            if empty:
                return f"{sentence} For its defaults, write `{empty[0]}: {{}}`."
            if given:
                return f"{sentence} It has {' and '.join(given)}."
        return sentence
    if kind == "string_pattern_mismatch" and problem["loc"][-1] == "entryPoint":
        return f"must have the form module:name, not {_show(given)}."
    rule = (
        f"must be {_TYPE_NAMES[kind]}"
        if kind in _TYPE_NAMES
        else problem["msg"].split(" ", 1)[1].replace("should", "must")
    )
    hint = ""
    if kind == "literal_error":
        hint = did_you_mean(str(given), problem["ctx"]["expected"].split("'")[1::2])
    elif kind == "string_type" and not isinstance(given, dict | list):
        hint = " Put it in quotes."
    elif kind == "model_type" and isinstance(given, str) and given in _model_at(root, problem["loc"]).field_names():
        hint = f" For its defaults, write `{{{given}: {{}}}}`."
    elif kind == "too_long":
        return f"{rule.replace(' after validation', '')}."
    return f"{rule}, not {_show(given)}.{hint}"


def _translation(model: type[Model], name: str) -> str:
    """The fields' descriptions give their names in Stable-Baselines3, which its users often write by habit."""
    for field in model.model_fields.values():
        text = field.description or ""
        if f"({name} in Stable-Baselines3" in text or ("_" in name and name in re.findall(r"\w+", text)):
            return f" Did you mean {field.alias}?"
    return ""


def _show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else text[:57] + "..."


def _model_at(model: type[Model], location: tuple[int | str, ...]) -> type[Model]:
    for part in location:
        for name, field in model.model_fields.items():
            if part == (field.alias or name):
                model = next(iter(models_in(field.annotation)))
                break
    return model


def models_in(annotation: Any) -> list[type[Model]]:
    """The models inside an annotation such as `list[X] | None`."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return [annotation]
    return [model for argument in get_args(annotation) for model in models_in(argument)]
