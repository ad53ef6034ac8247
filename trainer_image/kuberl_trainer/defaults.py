"""Fills in the defaults that a CRD cannot hold: choices, and values that depend on other fields."""

from typing import Any

from kuberl_api.experiment import Spec
from kuberl_trainer.agents import agent_class


def with_defaults(spec: Spec) -> Spec:
    # By steps, a target is met at the same point in every run.
    evaluation = {"seconds": 60} if spec.stop.evaluation_return is None else {"steps": 10_000}
    defaults: dict[str, dict[str, Any]] = {
        "network": agent_class(spec).default_network.to_json(),
        "evaluation": {"every": evaluation},
        "checkpoints": {"every": {"seconds": 60}},
        "logging": {"every": {"seconds": 5}},
        "summaries": {"every": {"steps": 1000}},
    }
    given = spec.to_json()
    return Spec.model_validate(given | {name: values | given[name] for name, values in defaults.items()})
