"""KubeRL's Python API. User code imports only from here. Each name is loaded at its first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kuberl_trainer.hooks.base import Hook, Run

__all__ = ["Hook", "Run"]

_MODULES = {
    "Hook": "kuberl_trainer.hooks.base",
    "Run": "kuberl_trainer.hooks.base",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kuberl' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
