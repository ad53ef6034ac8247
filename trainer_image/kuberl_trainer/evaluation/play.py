"""Plays a number of episodes with one policy."""

import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from kuberl_api.experiment import Spec
from kuberl_trainer import problem, seeds
from kuberl_trainer.arrays import Arrays
from kuberl_trainer.environments.vector import require_finite
from kuberl_trainer.transport.messages import Evaluated

_MOST_ENVIRONMENTS = 16


def play(spec: Spec, weights: Arrays, before_step: Callable[[], object] = time.monotonic) -> Evaluated:
    """Each environment plays a fixed share of the episodes, so that short ones are not favoured.

    Each episode has its own seed, the same every time, which makes two evaluations of a run comparable.
    """
    episodes = spec.evaluation.episodes
    count = min(episodes, spec.workers.envs_per_worker, _MOST_ENVIRONMENTS)
    shares = [len(range(stream, episodes, count)) for stream in range(count)]
    played: list[list[tuple[float, int]]] = [[] for _ in shares]
    before_step()
    episode_seeds = seeds.environment_seeds(episodes, spec.seed, seeds.Purpose.EVALUATION_ENVIRONMENTS)
    with closing(problem.build_evaluation_environments(spec, episode_seeds, count)) as environments:
        random = seeds.generator(spec.seed, seeds.Purpose.EVALUATION_ACTING)
        actor = problem.build_agent(spec, environments).actor(random, spec.evaluation.deterministic)
        while count:
            before_step()
            actions, _ = actor.act(weights, {name: rows[:count] for name, rows in environments.observations.items()})
            for end in environments.step(actions)[1]:
                played[end.stream].append((end.episode_return, end.length))
            while count and len(played[count - 1]) >= shares[count - 1]:
                count -= 1
    in_order = (played[episode % len(shares)][episode // len(shares)] for episode in range(episodes))
    returns, lengths = zip(*in_order, strict=True)
    require_finite({"reward": np.array(returns)})
    return Evaluated(returns=list(returns), lengths=list(lengths))
