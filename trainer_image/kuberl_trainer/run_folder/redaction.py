"""Takes possible secrets out of a spec that leaves the run folder, for a place that more people can read."""

import re
from typing import Any

HIDDEN = "(hidden)"
_SECRET_NAME = re.compile("secret|passw|token(?!i[sz])|credential|authoriz|(api|access|private)[-_]?key", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)\S*@")
_QUERY = re.compile(r"(://[^\s?#]*)[?#]\S*")
# The secret of a webhook is its path.
_WEB_PATH = re.compile(r"(https?://[^\s/]*)/\S+", re.IGNORECASE)


def redacted(spec: dict[str, Any]) -> dict[str, Any]:
    """Returns a spec that is still valid. All of `env` is left out, because any variable can hold a secret."""
    return {field: _redacted(value) for field, value in spec.items() if field not in ("env", "tracking")}


def _redacted(value: Any, in_kwargs: bool = False, is_secret: bool = False) -> Any:
    """Names are judged only inside `kwargs`. KubeRL's own fields, such as credentialsSecret, only name a Secret."""
    if isinstance(value, dict):
        return {
            key: _redacted(item, in_kwargs or key == "kwargs", is_secret or (in_kwargs and _looks_secret(key)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_redacted(item, in_kwargs, is_secret) for item in value]
    if isinstance(value, str):
        return HIDDEN if is_secret else _WEB_PATH.sub(r"\1/...", _QUERY.sub(r"\1", _LOGIN.sub("", value)))
    return value


def _looks_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None
