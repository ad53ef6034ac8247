"""Steps a player's scene, and reports on the agents of the behaviour that is being trained."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from kuberl_api.errors import did_you_mean
from kuberl_api.unity import Unity, are_valid_parameters
from kuberl_trainer.core.arrays import Array
from kuberl_trainer.core.readings import Readings
from kuberl_trainer.core.stages import ResetOptions
from kuberl_trainer.environments.unity import messages, side_channels
from kuberl_trainer.environments.unity.behavior import ActionSpec, Behavior
from kuberl_trainer.environments.unity.messages import Message, Proto, ProtocolError
from kuberl_trainer.environments.unity.player import Player

# This is the longest period of a Decision Requester, so every agent that has one appears within this many messages.
_SURVEY_MESSAGES = 20
_SURVEY_SECONDS = 10
_MAX_MESSAGES_TO_FIND_BEHAVIOR = 2000

# The behaviour's name with its team, and the id that the player gave the agent.
AgentId = tuple[str, int]


class Report(NamedTuple):
    """What one agent has observed. Unless its episode has ended, the agent now waits for an action."""

    agent: AgentId
    observation: Any
    allowed: Array | None
    reward: float  # The reward since the agent's last report.
    ended: bool
    terminated: bool


class Scene:
    def __init__(self, player: Player, settings: Unity) -> None:
        self.player, self._settings, self._wanted = player, settings, settings.behavior
        self.readings = Readings()
        self._specs: dict[str, ActionSpec] = {}
        self._infos: dict[str, list[Proto]] = {}  # The agents' infos in the pending call, by behaviour.
        with self._blaming_the_player():
            self._reset()
            self.behavior = self._find_the_behavior()
            self.agents = self._count_agents()
        self.readings.take()  # Discard the statistics so far, because no policy was acting.

    def reset(self, parameters: ResetOptions = None) -> list[Report]:
        """Starts new episodes, with more parameters if given. Running episodes are abandoned without a final report."""
        if not are_valid_parameters(parameters or {}):
            raise self.player.refusal("A Unity scene takes only numbers with ASCII names as its reset options.")
        with self._blaming_the_player():
            self._reset(parameters)
            return self._reports()

    def step(self, actions: Mapping[AgentId, Any]) -> list[Report]:
        """Takes an action for each waiting agent. An agent may be reported twice: for an end, and for a start."""
        with self._blaming_the_player():
            self._step(actions)
            return self._reports()

    @contextmanager
    def _blaming_the_player(self) -> Iterator[None]:
        try:
            yield
        except ProtocolError as error:
            raise self.player.failure(f"sent {error}") from None

    def _find_the_behavior(self) -> Behavior:
        deadline = time.monotonic() + self.player.timeout
        for _ in range(_MAX_MESSAGES_TO_FIND_BEHAVIOR):
            for (name, _), info in self._trained_agents():
                if self._specs[name] == (0, ()):
                    raise self.player.refusal(f"spec.environment.unity: the behaviour {name!r} has no actions.")
                return Behavior(self._specs[name], info, self.player.package_version)
            if time.monotonic() > deadline:
                break
            self._step({})
        hint = did_you_mean(self._wanted or "", {*self._specs, *self._names()})
        found = f"The scene has {', '.join(map(repr, self._specs)) or 'none'}.{hint}"
        whose = f" of {self._wanted!r}" if self._wanted else ""
        raise self.player.refusal(f"spec.environment.unity.behavior: no agent{whose} asks for a decision. {found}")

    def _count_agents(self) -> int:
        """Runs the scene briefly, and returns the largest number of agents that were active at once.

        This also reveals the scene's other behaviours.
        """
        deadline, most = time.monotonic() + _SURVEY_SECONDS, 1
        running: set[AgentId] = set()
        for _ in range(_SURVEY_MESSAGES):
            for agent, info in self._trained_agents():
                (running.discard if info.done else running.add)(agent)
            most = max(most, len(running))
            if time.monotonic() > deadline:
                break
            self._step({})
        return most

    def _reset(self, parameters: ResetOptions = None) -> None:
        answer = Message()
        answer.input.rl.command = messages.RESET
        answer.input.rl.side_channel = side_channels.settings_frames(self._settings, parameters or {})
        self._exchange(answer)

    def _step(self, actions: Mapping[AgentId, Any]) -> None:
        answer = Message(input={"rl": {"command": messages.STEP}})
        for name, infos in self._infos.items():
            spec, deciding = self._specs[name], [((name, info.id), info) for info in infos if not info.done]
            if fields := [spec.fields(actions[who]) if who in actions else spec.idle(info) for who, info in deciding]:
                answer.input.rl.behaviors.add(name=name, agents={"actions": fields})
        self._exchange(answer)

    def _exchange(self, answer: Proto) -> None:
        output = self.player.exchange(answer)
        for name, reading in side_channels.statistics(output.side_channel):
            self.readings.add(name, reading)
        self._infos = {entry.name: entry.agents.infos for entry in output.behaviors if entry.agents.infos}
        if new := [name for name in self._infos if name not in self._specs]:
            self._add_behaviors(new)

    def _add_behaviors(self, new: list[str]) -> None:
        for name in new:
            if name not in self.player.brains:
                raise ProtocolError(f"agents of the behaviour {name[:100]!r}, which it has not described")
            self._specs[name] = ActionSpec.of(self.player.brains[name])
        if self._wanted is None and len(names := self._names()) > 1:
            choices = ", ".join(map(repr, sorted(names)))
            raise self.player.refusal(f"spec.environment.unity.behavior: the scene has {choices}. Choose one.")
        teams = {name: spec for name, spec in self._specs.items() if self._is_trained(name)}
        if len(set(teams.values())) > 1:
            choices = ", ".join(map(repr, teams))
            raise self.player.refusal(f"spec.environment.unity.behavior: {choices} differ in actions. Choose one.")

    def _names(self) -> set[str]:
        return set(map(_without_team, self._specs))

    def _is_trained(self, name: str) -> bool:
        return self._wanted in (None, name, _without_team(name))

    def _trained_agents(self) -> list[tuple[AgentId, Proto]]:
        return [
            ((name, info.id), info) for name, infos in self._infos.items() if self._is_trained(name) for info in infos
        ]

    def _reports(self) -> list[Report]:
        while not (infos := self._trained_agents()):
            self._step({})
        reports: list[Report] = []
        waiting: dict[AgentId, int] = {}
        for agent, info in infos:
            reward = info.reward + info.group_reward
            if not math.isfinite(reward):
                raise ProtocolError(f"the reward {reward}")
            # A later info of the same agent in one message replaces its request for a decision. The rewards add up.
            place = waiting.pop(agent, len(reports))
            reward += reports[place].reward if place < len(reports) else 0
            observation, allowed = self.behavior.observation(info), self.behavior.actions.allowed(info)
            terminated = info.done and not info.max_step_reached
            reports[place : place + 1] = [Report(agent, observation, allowed, reward, info.done, terminated)]
            if not info.done:
                waiting[agent] = place
        return reports


def _without_team(name: str) -> str:
    return name.partition("?team=")[0]
