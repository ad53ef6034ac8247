"""Checks before training that a restored copy of the environment behaves exactly like the original."""

import numpy as np

from kuberl_api.errors import InputError
from kuberl_trainer.agents.search.driver import drive
from kuberl_trainer.agents.search.reseeding import Reseeder, generators_of
from kuberl_trainer.agents.search.saving import SAVING_ADVICE, unsaved_layers
from kuberl_trainer.agents.search.simulator import Simulator, as_number
from kuberl_trainer.agents.search.world import Position
from kuberl_trainer.core.seeds import global_seed
from kuberl_trainer.core.stages import stage_of
from kuberl_trainer.environments.stream import FILTERED_REWARD, Stream
from kuberl_trainer.system.user_code import blaming

_TRIALS, _STEPS = 12, 10


def check_simulator(stream: Stream) -> None:
    """Plays the stream's environment and replays the steps in a copy. The stream cannot be used afterwards."""
    random = np.random.default_rng(0)
    simulator, observation = Simulator(stream.problem, stream.twin, random), None
    options = stage_of(stream.problem.spec, 0).reset_options
    for trial in range(_TRIALS):
        with blaming("The environment"):
            observation = stream.reset(trial, options) if observation is None else observation
            (start,) = simulator.starts([stream], stream.frames.batch([observation]))
            Reseeder(stream, trial).install()
            with global_seed(trial):
                played, observation = _play(stream, simulator, start, random)
        name, real_generators = type(stream.env.unwrapped).__name__, generators_of(stream)
        # Replaying after the original has moved on reveals a saved state that shares an array with the original.
        # Replaying twice reveals one that shares an array with the copy.
        for _ in range(2):
            simulator.reseed(trial)
            with global_seed(trial):
                _compare(simulator, start, played, stream)
        if generators_of(stream) != real_generators:
            raise InputError(
                f"spec.environment: {name} shares an object that holds a random generator with its restored copy, "
                f"so a search would use up the real environment's random numbers. {SAVING_ADVICE}"
            )


def _play(
    stream: Stream, simulator: Simulator, position: Position, random: np.random.Generator
) -> tuple[list[tuple[int, Position]], object]:
    """Takes random actions. Returns each action with its outcome, and the last observation or, after an end, None."""
    played = []
    for _ in range(_STEPS):
        action = int(random.choice(position.allowed))
        value = stream.actions.for_environments({"discrete": np.array([[action]])})[0]
        observation, reward, terminated, truncated, info = stream.step(value)
        ((frame, allowed),) = simulator.rows(stream.frames.batch([observation]))
        position = Position(None, frame, allowed, as_number(info.get(FILTERED_REWARD, reward)), 1 - terminated)
        played.append((action, position))
        if terminated or truncated:
            return played, None
    return played, observation


def _compare(simulator: Simulator, position: Position, played: list[tuple[int, Position]], stream: Stream) -> None:
    for action, real in played:
        ((position,),) = drive([simulator.step([position], [action])])
        frames = zip(position.frame, real.frame, strict=True)
        agreements = {
            "end": position.continue_probability == real.continue_probability,
            "reward": np.isclose(position.reward, real.reward, equal_nan=True),
            "observation": not real.continue_probability
            or all(np.allclose(*pair, atol=1e-6, equal_nan=True) for pair in frames),
            "action mask": position.allowed == real.allowed,
        }
        if wrong := next((what for what, agrees in agreements.items() if not agrees), None):
            name = type(stream.env.unwrapped).__name__
            fault = f"spec.environment: a restored copy of {name} gave another {wrong} than the original"
            if suspects := unsaved_layers(stream):
                raise InputError(
                    f"{fault}. The likely cause is a wrapper or filter whose state is not saved. These lack "
                    f"clone_state and restore_state: {', '.join(suspects)}. Remove them, give them both methods in a "
                    "subclass, or plan in a `learned` or `custom` model."
                )
            raise InputError(
                f"{fault}, so part of its state is not saved, or it draws random numbers from something other than "
                f"a generator such as self.np_random. {SAVING_ADVICE}"
            )
