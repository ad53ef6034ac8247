"""Plays a number of episodes with one policy."""

import time
from collections.abc import Callable
from contextlib import closing

from kuberl_api.experiment import Spec
from kuberl_trainer import building, seeds
from kuberl_trainer.arrays import Arrays, prefixed
from kuberl_trainer.environments.spaces import Env
from kuberl_trainer.environments.vector import Environments, Episode, mean_info, require_finite
from kuberl_trainer.policy import Policy
from kuberl_trainer.transport.messages import Evaluated

_MOST_ENVIRONMENTS = 16


def play(
    spec: Spec,
    weights: Arrays,
    before_step: Callable[[], object] = time.monotonic,
    other_seed: int | None = None,
    camera: Callable[[Env], Env] | None = None,
) -> Evaluated:
    """Each episode has its own seed, the same every time, which makes two evaluations of a run comparable.

    With `other_seed`, whatever its value, the episodes are other ones.
    """
    episodes = spec.evaluation.episodes
    count = min(episodes, spec.workers.envs_per_worker, _MOST_ENVIRONMENTS)
    before_step()
    seed, apart = (spec.seed, ()) if other_seed is None else (other_seed, (1,))
    episode_seeds = seeds.environment_seeds(episodes, seed, seeds.Purpose.EVALUATION_ENVIRONMENTS, *apart)
    with closing(building.build_evaluation_environments(spec, episode_seeds, count, camera)) as environments:
        random = seeds.generator(seed, seeds.Purpose.EVALUATION_ACTING, *apart)
        policy = Policy(building.build_agent(spec, environments), environments.streams, random, evaluating=True)
        if isinstance(environments, Environments):
            played = _play_in_shares(environments, policy, weights, episodes, before_step)
            info = mean_info(played)
        else:  # A scene's agents come and go, and cannot be reset one by one.
            from kuberl_trainer.unity.evaluation import play_in_rounds

            played, info = play_in_rounds(environments, policy, weights, spec, before_step)
    returns, lengths, _ = zip(*played, strict=True)
    return Evaluated(returns=list(returns), lengths=list(lengths), info=info)


def _play_in_shares(
    environments: Environments, policy: Policy, weights: Arrays, episodes: int, before_step: Callable[[], object]
) -> list[Episode]:
    """Each environment plays a fixed share of the episodes, so that short ones are not favoured."""
    count = len(environments)
    shares = [len(range(stream, episodes, count)) for stream in range(count)]
    played: list[list[Episode]] = [[] for _ in shares]
    while count:
        before_step()
        frames = {name: rows[:count] for name, rows in (environments.observations | policy.memory).items()}
        require_finite(prefixed("observation", frames))
        for end in environments.step(policy.act(weights, frames)[0])[1]:
            played[end.stream] += [end.episode] if end.episode else []
            policy.reset(end.stream)
        while count and len(played[count - 1]) >= shares[count - 1]:
            count -= 1
    return [played[episode % len(shares)][episode // len(shares)] for episode in range(episodes)]
