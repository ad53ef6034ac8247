"""`environment.vectorized`: one object that steps all of a worker's environments in a single call.

That is Gymnasium's VectorEnv, which ale-py's vector Atari and EnvPool implement too. Only custom filters make a loop
over the environments here.
"""

import contextlib
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers.vector import ReshapeObservation

from kuberl_api.environment import Atari, Environment
from kuberl_api.errors import InputError
from kuberl_trainer.core.arrays import Array, Arrays, all_finite, concatenated
from kuberl_trainer.core.ops import NUMPY
from kuberl_trainer.core.readings import Readings
from kuberl_trainer.core.spaces import assemble, leaves
from kuberl_trainer.core.stages import ResetOptions, evaluation_reset_options, stage_of
from kuberl_trainer.core.state import SOLE_POLICY
from kuberl_trainer.environments import atari, make
from kuberl_trainer.environments.kind import Camera, EnvironmentKind
from kuberl_trainer.environments.stream import LazyStreams, Stream
from kuberl_trainer.interfaces import Decisions, Environments, Events, Problem
from kuberl_trainer.system import user_code
from kuberl_trainer.system.cpus import cpu_share
from kuberl_trainer.system.termination import postponing_sigterm
from kuberl_trainer.system.user_code import USER_ERRORS, UserCodeError, blaming

_ALE_VECTOR = "ale_py.vector_env:AtariVectorEnv"
# Atari settings of ale-py and EnvPool that would distort the reported score, each with what to use instead.
_REFUSED_ATARI_KWARGS = {
    "reward_clipping": "filters.reward: [{clip: {low: -1, high: 1}}]",
    "reward_clip": "filters.reward: [{clip: {low: -1, high: 1}}]",
    "episodic_life": "environment.atari with an ALE/ id",
}


class NativeVectorKind(EnvironmentKind):
    def for_training(self, seeds: Sequence[int]) -> Environments:
        return self._open(len(seeds), seeds[0], evaluating=False)

    def for_evaluation(self, episode_seeds: Sequence[int], count: int, camera: Camera | None = None) -> Environments:
        return self._open(count, episode_seeds[0], evaluating=True)

    def check_for_video(self) -> None:
        raise InputError(
            "--video films a single environment, and this run has environment.vectorized. "
            "Play a single one with kuberl.load_policy, inside Gymnasium's RecordVideo."
        )

    def probe(self, evaluating: bool) -> Problem:
        with closing(self._open(1, 0, evaluating)) as vector:
            if not evaluating:
                make.warn_of_wrappers_with_statistics(vector.env)
            if stage_of(self.spec, 0).reset_options or evaluation_reset_options(self.spec):
                _check_that_it_keeps_options(vector.env)
            return vector.problems[SOLE_POLICY]

    def _open(self, count: int, seed: int, evaluating: bool) -> "NativeVector":
        settings, field = (
            make.evaluation_settings(self.spec) if evaluating else (self.spec.environment, "spec.environment")
        )
        env, is_seeded = _make_vector(settings, field, count, seed)
        try:
            lives = _AtariLives(settings.atari, env, ends_episodes=not evaluating) if settings.atari else None
            vector = NativeVector(env, None if is_seeded else seed, self.stream_of, lives)
        except BaseException:
            _close(env)
            raise
        vector.has_time_limit = bool(settings.max_episode_steps or _has_own_time_limit(env))
        return vector


def _make_vector(settings: Environment, field: str, count: int, seed: int) -> tuple[VectorEnv[Any, Any, Any], bool]:
    """Returns the vector, and whether its constructor has already seeded it."""
    kwargs, is_seeded = copy.deepcopy(settings.kwargs), False
    if "num_envs" in kwargs:
        raise InputError(f"{field}.kwargs.num_envs: workers.envsPerWorker sets the number of environments")
    with make.blaming_the_making(settings.id or str(settings.entry_point), field):
        if settings.id is not None:
            name = make.registered_id(settings.id, field)
            env = gymnasium.make_vec(name, count, **_kwargs_for_an_id(name, settings, field))
        else:
            function = user_code.resolve(str(settings.entry_point), f"{field}.entryPoint")
            # EnvPool takes its seed only here, and ignores the one in `reset`.
            is_seeded = str(settings.entry_point).startswith("envpool")
            if is_seeded:
                _refuse_unsupported_kwargs(kwargs, field)
            if is_seeded or "seed" in inspect.signature(function).parameters:
                kwargs = {"seed": seed} | kwargs
            env = function(num_envs=count, **kwargs)
        _check_vector(env, count, field)
        if settings.atari is not None:  # The stack filter stacks the frames, so that each is sent only once.
            env = ReshapeObservation(env, (env.single_observation_space.shape or ())[1:])
    for index, wrapper in enumerate(settings.wrappers):
        env = user_code.call(wrapper, f"{field}.wrappers[{index}]", env)
        _check_vector(env, count, f"{field}.wrappers[{index}]")
    return env, is_seeded


def _kwargs_for_an_id(name: str, settings: Environment, field: str) -> dict[str, Any]:
    kwargs, preset, limit = copy.deepcopy(settings.kwargs), settings.atari, settings.max_episode_steps
    registered = gymnasium.registry.get(name)
    if registered is None or registered.vector_entry_point != _ALE_VECTOR:
        if preset is not None:
            raise InputError(f"{field}.atari: with vectorized, the id must be one of ale-py's, such as ALE/Pong-v5")
        return kwargs | ({"max_episode_steps": limit} if limit else {})
    _refuse_unsupported_kwargs(kwargs, field)
    ours: dict[str, Any] = {"reward_clipping": False}
    if preset is not None:
        ours |= {
            "frameskip": preset.frame_skip,
            "repeat_action_probability": float(preset.sticky_actions),
            "noop_max": preset.noop_max,
            "use_fire_reset": preset.fire,
            "img_height": preset.size,
            "img_width": preset.size,
            "grayscale": preset.grayscale,
            "stack_num": 1,
            "autoreset_mode": AutoresetMode.NEXT_STEP,
        }
    if limit:
        raise InputError(
            f"{field}.maxEpisodeSteps: ale-py's vector counts frames. Set kwargs.max_num_frames_per_episode"
        )
    if clash := sorted(kwargs.keys() & ours.keys() - {"reward_clipping"}):
        raise InputError(f"{field}.kwargs.{clash[0]}: environment.atari sets this, so use its fields")
    return {"num_threads": cpu_share()} | kwargs | ours


def _refuse_unsupported_kwargs(kwargs: dict[str, Any], field: str) -> None:
    for name, remedy in _REFUSED_ATARI_KWARGS.items():
        if kwargs.get(name):
            raise InputError(f"{field}.kwargs.{name}: the reported return would not be the game's score. Use {remedy}.")
    if kwargs.get("batch_size"):
        raise InputError(f"{field}.kwargs.batch_size: all environments must step together, so leave it out")


def _check_vector(env: object, count: int, field: str) -> None:
    if not isinstance(env, VectorEnv):
        raise InputError(
            f"{field}: it returned a {type(env).__name__}, but environment.vectorized needs a "
            "gymnasium.vector.VectorEnv. Its wrappers must be vector wrappers, such as those in "
            "gymnasium.wrappers.vector."
        )
    if env.num_envs != count:
        raise InputError(f"{field}: it was asked for num_envs={count}, and gave a vector of {env.num_envs}")
    if _autoreset_mode(env) is AutoresetMode.DISABLED:
        raise InputError(f"{field}: its autoreset_mode is Disabled. The vector must reset its environments by itself.")


def _check_that_it_keeps_options(env: VectorEnv[Any, Any, Any]) -> None:
    if isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        raise InputError(
            f"spec.environment.vectorized: Gymnasium's {type(env.unwrapped).__name__} passes reset options only to "
            "each environment's first episode. Remove vectorized to use resetOptions or a curriculum."
        )


def _autoreset_mode(env: VectorEnv[Any, Any, Any]) -> AutoresetMode:
    return AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


def _has_own_time_limit(env: VectorEnv[Any, Any, Any]) -> bool:
    return hasattr(env.unwrapped, "ale") or bool(getattr(env.unwrapped.spec, "max_episode_steps", None))


def _close(env: VectorEnv[Any, Any, Any]) -> None:
    with postponing_sigterm(), contextlib.suppress(*USER_ERRORS):  # A vector that has failed may fail to close.
        env.close()


class _AtariLives:
    """Handles lost lives in ale-py's vector, as the Atari preset's wrappers do for a single game.

    The vector's own `episodic_life` cannot be used, because it starts a new game at each lost life.
    """

    def __init__(self, preset: Atari, env: Any, ends_episodes: bool) -> None:
        self._presses_fire = preset.fire and env.unwrapped.ale.get_action_set()[atari.FIRE].name == "FIRE"
        self._ends_episodes = ends_episodes and preset.episodic_life

    def reset(self, info: dict[str, Any]) -> None:
        self._lives = np.array(info["lives"])
        self._held_rewards, self._held = np.zeros(len(self._lives)), np.zeros(len(self._lives), bool)

    def step(self, info: dict[str, Any], rewards: Array, ended: Array) -> tuple[Array, Array, Array]:
        """Returns the rewards, which games need a press of FIRE, and which have ended for the learner only.

        If a game needs FIRE, its outcome is held back, and is reported together with the step that presses FIRE.
        """
        lost = (info["lives"] < self._lives) & ~ended
        self._lives = np.array(info["lives"])
        if self._presses_fire:
            rewards, lost, self._held = rewards + self._held_rewards, self._held & ~lost & ~ended, lost
            self._held_rewards = rewards * self._held
        return rewards, self._held, lost & self._ends_episodes


class NativeVector:
    """Each environment is one slot. An error cannot be traced to one environment, so it is always raised."""

    has_fixed_slots = True
    can_step_a_part = has_time_limit = resets_each_episode = False
    reset_options: ResetOptions = None

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        seed: int | None,
        stream_of: Callable[[Space[Any], Space[Any]], Stream],
        lives: _AtariLives | None = None,
    ) -> None:
        self.env, self._seed, self._lives, self.slot_count = env, seed, lives, env.num_envs
        self._streams = LazyStreams(
            lambda: stream_of(env.single_observation_space, env.single_action_space), env.num_envs
        )
        self._problem = self._streams[0].problem
        self._info_keys = self._problem.spec.info_keys
        self._filters = (_BatchFilters if self._problem.filters.takes_batches else _PerSlotFilters)(self._streams)
        self.problems: Mapping[str, Problem] = {SOLE_POLICY: self._problem}
        self.streams: Mapping[str, Sequence[Any]] = {SOLE_POLICY: self._streams}
        self.readings, self.errors = Readings(), list[UserCodeError]()
        self._resets_in_the_same_step = _autoreset_mode(env) is AutoresetMode.SAME_STEP
        self._slots, self._all_false = np.arange(env.num_envs), np.zeros(env.num_envs, bool)
        # The environments whose next step only resets them. The agent does not act for them.
        self._resetting = self._all_false
        # The vector needs an action for every environment, even for those that the agent did not act for.
        actions = self._problem.actions
        self._idle_actions: Arrays = {
            "discrete": np.zeros((env.num_envs, len(actions.choice_sizes)), np.int64),
            "continuous": np.zeros((env.num_envs, actions.continuous_size), np.float32),
        }
        self._waits_for_fire = self._all_false

    def reset(self) -> Mapping[str, Events]:
        if self.reset_options:
            _check_that_it_keeps_options(self.env)
        options = {"options": copy.deepcopy(self.reset_options)} if self.reset_options else {}
        with blaming("The environment's reset"):
            observations, info = self.env.reset(seed=self._seed, **options)
            self._seed, self._resetting, self._waits_for_fire = None, self._all_false, self._all_false
            if self._lives:
                self._lives.reset(info)
            frames = self._filters.observations(self._slots, observations, info, ~self._all_false, self._all_false)
        no_rewards, all_false = np.zeros(self.slot_count), self._all_false
        return {SOLE_POLICY: Events(self._slots, frames, no_rewards, no_rewards, ~all_false, all_false, all_false, {})}

    def step(self, decisions: Mapping[str, Decisions]) -> Mapping[str, Events]:
        with blaming("The environment's step"):
            observations, rewards, terminated, truncated, info = self.env.step(
                self._actions(decisions.get(SOLE_POLICY))
            )
            rewards, terminated = np.array(rewards, np.float64).reshape(self.slot_count), np.array(terminated, bool)
            truncated = np.array(truncated, bool) & ~terminated
            if not all_finite(rewards):
                raise UserCodeError("The environment returned NaN or infinity in its reward")
            if self._resets_in_the_same_step:
                events = self._with_same_step_resets(observations, rewards, terminated, truncated, info)
            else:
                events = self._with_next_step_resets(observations, rewards, terminated, truncated, info)
        return {SOLE_POLICY: events} if len(events.slots) else {}

    def close(self) -> None:
        _close(self.env)

    def _actions(self, decisions: Decisions | None) -> Any:
        actions = self._idle_actions
        if decisions is not None:
            for name, rows in decisions.actions.items():
                actions[name][decisions.slots] = rows
        is_decided = ~(self._resetting | self._waits_for_fire)
        batch = self._filters.actions(actions, is_decided)
        return np.where(self._waits_for_fire, atari.FIRE, batch) if self._lives else batch

    def _with_next_step_resets(
        self, observations: Any, rewards: Array, terminated: Array, truncated: Array, info: dict[str, Any]
    ) -> Events:
        """The step that ends an episode shows its final observation, and the next step only starts a new episode."""
        first, self._resetting = self._resetting, terminated | truncated
        lost_life = self._all_false
        if self._lives:
            rewards, self._waits_for_fire, lost_life = self._lives.step(info, rewards, first | self._resetting)
        if not (self._lives and (self._waits_for_fire | lost_life).any()):
            return self._events(self._slots, observations, rewards, first, terminated, truncated, info)
        # A lost life ends one episode and starts the next, both with the same frame.
        shown, restarted = np.flatnonzero(~self._waits_for_fire), np.flatnonzero(lost_life)
        ends = self._part(shown, observations, rewards, first, terminated | lost_life, truncated, info)
        starts = self._part(restarted, observations, rewards, lost_life, self._all_false, self._all_false, info)
        return _joined(ends, starts)._replace(lost_life=np.concatenate([lost_life[shown], self._all_false[restarted]]))

    def _with_same_step_resets(
        self, observations: Any, rewards: Array, terminated: Array, truncated: Array, info: dict[str, Any]
    ) -> Events:
        """The step that ends an episode already shows the next one's start. The final observation is in the info."""
        ended, all_false = terminated | truncated, self._all_false
        if not ended.any():
            return self._events(self._slots, observations, rewards, all_false, all_false, all_false, info)
        if "final_obs" not in info:
            raise UserCodeError("The vector resets in the same step, so the info of an episode's end needs final_obs")
        slots, final = np.flatnonzero(ended), info["final_obs"]
        # Gymnasium's own vectors give an array of objects, with one observation for each environment.
        if isinstance(final, np.ndarray) and final.dtype == object:
            final = _batched(self.env.single_observation_space, final[slots])
        else:
            final = _rows(final, slots)
        final_info = _rows(info.get("final_info", {}), slots)
        ends = self._events(
            slots, final, rewards[slots], all_false[slots], terminated[slots], truncated[slots], final_info
        )
        return _joined(ends, self._events(self._slots, observations, rewards, ended, all_false, all_false, info))

    def _part(self, slots: Array, *columns: Any) -> Events:
        return self._events(slots, *(_rows(column, slots) for column in columns))

    def _events(
        self,
        slots: Array,
        observations: Any,
        rewards: Array,
        first: Array,
        terminated: Array,
        truncated: Array,
        info: dict[str, Any],
    ) -> Events:
        filtered_rewards = self._filters.rewards(slots, rewards, first)
        frames = self._filters.observations(slots, observations, info, first, terminated)
        infos = {key: _info_column(info, key, len(slots)) for key in self._info_keys}
        return Events(slots, frames, filtered_rewards, rewards, first, terminated, truncated, infos)


class _BatchFilters:
    """Applies the built-in filters, which keep no state and process all environments' values at once."""

    def __init__(self, streams: Sequence[Stream]) -> None:
        self._streams, self._problem, self._masks = streams, streams[0].problem, streams[0].masks

    def observations(self, slots: Array, batch: Any, info: dict[str, Any], first: Array, terminated: Array) -> Arrays:
        masks = None
        if self._masks:
            batch, masks = self._masks.split_batch(batch, info, terminated)
        filtered = self._filtered(slots, batch, first)
        return self._problem.frames.from_batch((filtered, masks) if self._masks else filtered, len(slots))

    def _filtered(self, slots: Array, batch: Any, first: Array) -> Any:
        return self._problem.filters.observations_in(NUMPY, batch)

    def rewards(self, slots: Array, rewards: Array, first: Array) -> Array:
        return np.asarray(self._problem.filters.rewards_in(NUMPY, rewards))

    def actions(self, actions: Arrays, is_decided: Array) -> Any:
        space = self._problem.actions
        return self._problem.filters.actions_in(NUMPY, assemble(space.space, iter(space.parts(NUMPY, actions))))


class _PerSlotFilters(_BatchFilters):
    """With a custom filter, each environment has filters of its own, which get one value at a time."""

    def __init__(self, streams: Sequence[Stream]) -> None:
        super().__init__(streams)
        self._last_actions = [self._problem.environment_action_space.sample()] * len(streams)

    def _filtered(self, slots: Array, batch: Any, first: Array) -> Any:
        filtered = []
        for row, slot in enumerate(slots.tolist()):
            if first[row]:
                self._streams[slot].chain.reset()
            filtered.append(self._streams[slot].chain.observation(_rows(batch, row)))
        return _batched(self._problem.filters.frame_space, filtered)

    def rewards(self, slots: Array, rewards: Array, first: Array) -> Array:
        rows = zip(slots.tolist(), rewards.tolist(), first, strict=True)
        return np.array([0 if starts else self._streams[slot].chain.reward(one) for slot, one, starts in rows], float)

    def actions(self, actions: Arrays, is_decided: Array) -> Any:
        for slot, action in enumerate(self._problem.actions.for_environments(actions)):
            if is_decided[slot]:  # A stateful filter must not see an action that the agent did not choose.
                self._last_actions[slot] = self._streams[slot].chain.action(action)
        return _batched(self._problem.environment_action_space, self._last_actions)


def _batched(space: Space[Any], values: Sequence[Any] | Array) -> Any:
    """Stacks separate values of a space into one batched value."""
    parts = leaves(space, "observation", strict=False)
    if not len(values):
        return assemble(space, (np.zeros((0, *part.shape), part.space.dtype) for part in parts))
    return assemble(space, (np.array([part.pick(value) for value in values]) for part in parts))


def _rows(batch: Any, rows: Array | int) -> Any:
    """Selects the given rows from each array in a nested observation or info."""
    if isinstance(batch, Mapping):
        return {key: _rows(part, rows) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(_rows(part, rows) for part in batch)
    return np.asarray(batch)[rows] if np.ndim(batch) else batch


def _info_column(info: dict[str, Any], key: str, rows: int) -> Array:
    """Returns an info value for each environment, or NaN where Gymnasium's `_key` mask says that there is none."""
    try:
        values = np.asarray(info.get(key, np.full(rows, np.nan)), np.float64).reshape(rows)
    except (TypeError, ValueError):
        raise UserCodeError(f"infoKeys names {key}, which does not hold one number for each environment") from None
    return np.where(info.get(f"_{key}", True), values, np.nan)


def _joined(earlier: Events, later: Events) -> Events:
    def join(one: Any, other: Any) -> Any:
        return concatenated([one, other]) if isinstance(one, dict) else np.concatenate([one, other])

    return Events(*map(join, earlier[:-1], later[:-1]))
