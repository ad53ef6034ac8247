"""Builds one environment from the manifest."""

import contextlib
import copy
import importlib
from typing import Any

import gymnasium
from gymnasium import error as gym_error

from kuberl_api.errors import InputError, did_you_mean
from kuberl_api.experiment import Environment
from kuberl_trainer.user_code import blaming

Env = gymnasium.Env[Any, Any]


def make_environment(settings: Environment) -> Env:
    # Gymnasium's checker would repeat its warnings for every copy; Environments checks what matters.
    options: dict[str, Any] = {"disable_env_checker": True, "max_episode_steps": settings.max_episode_steps}
    with blaming(f"Making {settings.id}"):
        try:
            return gymnasium.make(_registered_id(settings.id), **(options | copy.deepcopy(settings.kwargs)))
        except gym_error.DependencyNotInstalled as error:
            raise InputError(f"spec.environment.id: {settings.id} needs a library: {error}") from None
        except TypeError as error:
            if "unexpected keyword argument" not in str(error) or not settings.kwargs:
                raise
            cause = str(error).partition(" was raised from")[0]
            raise InputError(f"spec.environment.kwargs: {cause}") from None


def _registered_id(given: str) -> str:
    module, _, name = given.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise InputError(f"spec.environment.id: there is no module {module}") from None
    elif name not in gymnasium.registry:
        with contextlib.suppress(ImportError):
            importlib.import_module("ale_py")  # It registers the Atari games.
    # Without a version, Gymnasium takes the newest.
    if name in gymnasium.registry or any(known.startswith(f"{name}-v") for known in gymnasium.registry):
        return name
    raise InputError(f"spec.environment.id: there is no environment {name}.{did_you_mean(name, gymnasium.registry)}")
