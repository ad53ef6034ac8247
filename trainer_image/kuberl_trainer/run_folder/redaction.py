"""Says what may be a secret, and takes it out of a spec that goes to a place that more people can read."""

import re
from typing import Any

HIDDEN = "(hidden)"
_SECRET_NAME = re.compile("secret|passw|token(?!i[sz])|credential|authoriz|(api|access|private)[-_]?key", re.IGNORECASE)
# In arguments, a name such as observation_key is usually a dict's key. In a variable's name, it is a secret.
_KEY_VARIABLE = re.compile("(^|_)key(_id)?$", re.IGNORECASE)
# A password may hold a slash or an @. But an @ after a plain host and a slash is part of the path.
_LOGIN = re.compile(r"(?<=://)(?![^\s/:@]*/)\S*@")
_QUERY = re.compile(r"(://[^\s?#]*)[?#]\S*")
# pip needs the rest of a requirement's URL: its path, the @ before a revision, and a part such as #subdirectory=sim.
_LOGIN_OR_QUERY_OF_A_REQUIREMENT = re.compile(r"(?<=://)[^\s/]*@|\?[^\s#]*")
# The secret of a webhook is its path.
_WEB_PATH = re.compile(r"(https?://[^\s/]*)/\S+", re.IGNORECASE)
# These fields hold the user's own names and values.
_ARGUMENTS = ("kwargs", "resetOptions")


def is_secret_variable(name: str, value: str) -> bool:
    return _looks_secret(name) or bool(_KEY_VARIABLE.search(name) or _LOGIN.search(value))


def redacted(spec: dict[str, Any]) -> dict[str, Any]:
    """Returns a spec that is still valid. All of `env` is left out, because any variable can hold a secret."""
    fields = {field: _redacted(value) for field, value in spec.items() if field not in ("env", "tracking")}
    if requirements := spec.get("code", {}).get("requirements"):
        fields["code"]["requirements"] = [_LOGIN_OR_QUERY_OF_A_REQUIREMENT.sub("", one) for one in requirements]
    return fields


def _redacted(value: Any, in_arguments: bool = False, is_secret: bool = False) -> Any:
    """Names are judged only inside arguments. KubeRL's own fields, such as credentialsSecret, only name a Secret."""
    if isinstance(value, dict):
        return {
            key: _redacted(item, in_arguments or key in _ARGUMENTS, is_secret or (in_arguments and _looks_secret(key)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_redacted(item, in_arguments, is_secret) for item in value]
    if isinstance(value, str):
        return HIDDEN if is_secret else _WEB_PATH.sub(r"\1/...", _QUERY.sub(r"\1", _LOGIN.sub("", value)))
    return value


def _looks_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None
