"""Refuses at the start steps that could never be sent, or be held for one update."""

from kuberl_api.errors import InputError
from kuberl_trainer.agents.base import Agent
from kuberl_trainer.replay import memory
from kuberl_trainer.transport.channel import MAX_MESSAGE_BYTES
from kuberl_trainer.worker.recording import CHUNK_BYTES

# The smallest chunk has a step of each environment, its final observation if it ends an episode, and the next one.
_ROWS_OF_A_STEP = 3
# At least: as they arrived, joined, and as the learner's batch.
_COPIES_OF_AN_UPDATE = 3


def check_room(agent: Agent) -> None:
    spec, problem = agent.spec, agent.problem
    sent = _ROWS_OF_A_STEP * spec.workers.envs_per_worker * problem.frames.row_bytes + 2 * CHUNK_BYTES
    if sent > MAX_MESSAGE_BYTES:
        raise InputError(
            f"spec.workers.envsPerWorker: a step of so many environments can make a message of {sent / 2**30:,.1f} "
            f"GiB, and the limit is {MAX_MESSAGE_BYTES // 2**30} GiB. Take more workers with fewer environments "
            "each, or make the observation smaller with filters."
        )
    memory.check_replay_fits(agent)
    rows = problem.frames if agent.replay_settings else problem.observations
    held = _COPIES_OF_AN_UPDATE * agent.steps_per_update * rows.row_bytes
    if held > (limit := memory.memory_limit()):
        raise InputError(
            f"spec.agent.{spec.agent.chosen[0]}: the {agent.steps_per_update:,} observations of one update need at "
            f"least {held / 1e9:,.1f} GB, and the trainer's limit is {limit / 1e9:.1f} GB. Lower stepsPerUpdate, make "
            "the observation smaller with filters, or raise the memory limit."
        )
