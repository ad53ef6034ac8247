"""Refuses at the start a replay that would outgrow the trainer's memory hours later."""

import os
from pathlib import Path

from kuberl_api.errors import InputError
from kuberl_trainer.agents.base import Agent

# The reward, the flags, the links and the priority.
_BOOKKEEPING_BYTES = 57
_TENSORFLOW_BYTES = 600e6
# The replay, a copy that waits, one that is being written, and its bytes.
_COPIES_WITH_CHECKPOINTS = 4


def memory_limit(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        try:
            limit = min(limit, int((cgroup / name).read_text()))
        except (OSError, ValueError):  # The other version of cgroups, or a limit of "max".
            continue
    return limit


def replay_bytes(agent: Agent) -> int:
    assert agent.replay_settings is not None
    actions = 8 * len(agent.problem.actions.choice_sizes) + 4 * agent.problem.actions.continuous_size
    row = agent.problem.frames.row_bytes + 4 * agent.memory_size + actions + _BOOKKEEPING_BYTES
    return row * agent.replay_settings.capacity


def check_replay_fits(agent: Agent) -> None:
    settings = agent.replay_settings
    if settings is None:
        return
    full = replay_bytes(agent)
    # A burst's samples are gathered, stacked and handed to TensorFlow at once.
    burst = 2 * agent.sampled_rows * agent.problem.observations.row_bytes
    needed = full * (_COPIES_WITH_CHECKPOINTS if settings.checkpoint else 1) + burst + _TENSORFLOW_BYTES
    if needed > (limit := memory_limit()):
        copies = f", {_COPIES_WITH_CHECKPOINTS} times over for its checkpoints" if settings.checkpoint else ""
        raise InputError(
            f"spec.agent.{agent.spec.agent.chosen[0]}: the trainer would need about {needed / 1e9:.1f} GB, and its "
            f"limit is {limit / 1e9:.1f} GB. The full replay takes {full / 1e9:.1f} GB{copies}, and one update's "
            f"samples {burst / 1e9:.1f} GB. Lower replay.capacity or stepsPerUpdate, or raise the memory limit."
        )
