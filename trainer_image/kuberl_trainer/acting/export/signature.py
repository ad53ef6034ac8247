"""The names of an exported model's inputs and outputs."""

import keyword
import re
from collections.abc import Iterable, Sequence

from kuberl_trainer.core.spaces import Leaf

OBSERVATION, ACTION, ACTION_MASK, STATE, NEXT_STATE = "observation", "action", "action_mask", "state", "next_state"
# The input that holds the action whose `q_value` is wanted.
GIVEN_ACTION = "given_action"


def input_names(parts: Sequence[Leaf], taken: Iterable[str]) -> list[str]:
    """Names the inputs after the observation's keys.

    Characters that ONNX or SavedModel forbid become underscores, and a name that is taken or does not start with a
    letter gets a prefix.
    """
    return _distinct((_sanitized(part.name) for part in parts), OBSERVATION, taken)


def output_names(parts: Sequence[Leaf], prefix: str = ACTION) -> list[str]:
    """Gives a name to each of these parts of the action."""
    return _distinct(
        (f"{prefix}_{_sanitized(part.name)}" if part.path else "" for part in parts), prefix, [ACTION_MASK]
    )


def _sanitized(name: str) -> str:
    return re.sub("[^A-Za-z0-9_]", "_", name)


def _distinct(preferred_names: Iterable[str], prefix: str, taken: Iterable[str]) -> list[str]:
    # TensorFlow lower-cases a function's argument names, and rejects names such as `self` or `class`.
    names, used = [], {name.lower() for name in ("self", *keyword.kwlist, *taken)}
    for preferred in preferred_names:
        name = preferred or prefix
        while name.lower() in used or not name[0].isalpha():
            name = f"{prefix}_{name}"
        names.append(name)
        used.add(name.lower())
    return names
