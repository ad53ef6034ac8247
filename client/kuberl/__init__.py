"""KubeRL's Python API. User code imports only from here. Each name is loaded at its first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kuberl.policy import TrainedPolicy, load_policy
    from kuberl_api.replay import ReplaySettings
    from kuberl_trainer.agents.base import Actor, Agent, Learner
    from kuberl_trainer.chunk import Chunk
    from kuberl_trainer.filters.base import Filter
    from kuberl_trainer.hooks.base import Hook, Run
    from kuberl_trainer.networks.network import Network
    from kuberl_trainer.planning.custom_model import Model
    from kuberl_trainer.problem import Problem
    from kuberl_trainer.replay.replay import Replay

__all__ = [
    "Actor",
    "Agent",
    "Chunk",
    "Filter",
    "Hook",
    "Learner",
    "Model",
    "Network",
    "Problem",
    "Replay",
    "ReplaySettings",
    "Run",
    "TrainedPolicy",
    "load_policy",
]

_MODULES = {
    "Actor": "kuberl_trainer.agents.base",
    "Agent": "kuberl_trainer.agents.base",
    "Chunk": "kuberl_trainer.chunk",
    "Filter": "kuberl_trainer.filters.base",
    "Learner": "kuberl_trainer.agents.base",
    "Model": "kuberl_trainer.planning.custom_model",
    "Network": "kuberl_trainer.networks.network",
    "Problem": "kuberl_trainer.problem",
    "Replay": "kuberl_trainer.replay.replay",
    "ReplaySettings": "kuberl_api.replay",
    "Hook": "kuberl_trainer.hooks.base",
    "Run": "kuberl_trainer.hooks.base",
    "TrainedPolicy": "kuberl.policy",
    "load_policy": "kuberl.policy",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kuberl' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
