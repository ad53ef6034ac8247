import json

import numpy as np
import pytest
from gymnasium import spaces

from kuberl_trainer.core.chunk import Chunk
from kuberl_trainer.core.state import join_arrays, split_arrays
from kuberl_trainer.diagnostics.experience_statistics import ExperienceStatistics
from kuberl_trainer.environments import kind_of
from tests.support.training import Bench, spec_of

TWO = spaces.Discrete(2)


def statistics_for(observation_space, action_space=TWO, **fields):
    return ExperienceStatistics(kind_of(spec_of(**fields)).stream_of(observation_space, action_space).problem)


def chunk_of(observations, rewards=0.0, actions=None, terminated=False):
    """One stream with a step for each observation, and a last row that holds no step."""
    observations = observations if isinstance(observations, dict) else {"": observations}
    steps = len(next(iter(observations.values())))
    columns = {f"observation/{name}": rows for name, rows in observations.items()}
    columns |= actions or {"action/discrete": np.zeros((steps, 1), np.int64)}
    flags = {"acted": True, "first": False, "terminated": terminated, "truncated": False}
    columns |= {
        name: np.broadcast_to(value, steps) for name, value in (flags | {"reward": np.float32(rewards)}).items()
    }
    padded = {name: np.concatenate([rows, rows[-1:]]) for name, rows in columns.items()}
    padded["acted"][-1] = padded["terminated"][-1] = False
    return Chunk(padded, np.array([steps + 1]), np.array([0]))


def test_each_element_has_its_range_mean_spread_and_share_outside_its_bounds():
    statistics = statistics_for(spaces.Box(0, 5, (2,)))
    statistics.add(chunk_of(np.float32([[1, 3], [3, 3]]), rewards=[0, 4]))
    statistics.add(chunk_of(np.float32([[5, 3], [7, 3]]), rewards=[0, 0], terminated=[True, False]))
    seen = statistics.summary()
    first, second = seen.observations
    assert (first.name, first.low, first.high, first.mean, first.outside_share) == ("observation[0]", 1, 7, 4, 0.25)
    assert first.standard_deviation == pytest.approx(5**0.5)
    assert second.is_constant and not seen.is_observation_constant
    assert (seen.steps, seen.reward.mean, seen.informative_steps, seen.terminated_episodes) == (4, 1, 2, 1)


def test_one_rare_reward_and_one_changed_pixel_are_not_missed_by_the_sample():
    statistics, frames = (
        statistics_for(spaces.Box(0, 255, (40, 40, 3), np.uint8)),
        np.zeros((3000, 40, 40, 3), np.uint8),
    )
    statistics.add(chunk_of(frames))
    assert statistics.summary().is_observation_constant
    frames[1234, 0, 0, 1] = 1
    statistics.add(chunk_of(frames, rewards=np.arange(3000) == 77))
    seen = statistics.summary()
    assert (seen.is_observation_constant, seen.reward.high) == (False, 1)
    assert [(one.elements, one.is_unscaled) for one in seen.observations] == [(4800, False)]


def test_an_observation_that_changes_only_between_batches_is_not_constant():
    statistics = statistics_for(spaces.Box(0, 5, (1,)))
    for value in (1, 2):
        statistics.add(chunk_of(np.full((9, 1), value, np.float32)))
        seen = statistics.summary()
    assert not seen.is_observation_constant


def test_a_wide_vector_is_summarised_with_its_largest_element_and_stays_small():
    statistics = statistics_for(spaces.Dict(wide=spaces.Box(-np.inf, np.inf, (500,)), kind=spaces.Discrete(900)))
    wide = np.random.default_rng(0).normal(size=(64, 500)).astype(np.float32)
    wide[:, 321] *= 1e6
    statistics.add(chunk_of({"wide": wide, "kind": np.full(64, 800)}))
    seen = statistics.summary()
    names = [(one.name, one.is_unscaled) for one in seen.observations]
    assert names == [("observation.kind", False), ("observation.wide", True), ("observation.wide[321]", True)]
    assert len(json.dumps(seen.to_json())) < 1500


def test_actions_show_their_shares_and_how_often_they_sit_at_a_bound():
    statistics = statistics_for(spaces.Box(0, 1, (1,)), spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 10, (1,))]))
    actions = {
        "action/discrete": np.array([[2], [2], [2], [0]]),
        "action/continuous": np.float32([[7], [-1], [0], [np.nan]]),
    }
    statistics.add(chunk_of(np.zeros((4, 1), np.float32), actions=actions))
    choice, number = statistics.summary().actions
    assert (choice.shares, number.at_bounds_share, number.values.high) == ({0: 0.25, 2: 0.75}, 0.5, 1)


def test_filters_that_scale_are_taken_into_account():
    bench = Bench(filters="{observation: [{normalize: {}}, {stack: {}}], reward: [{center: {}}]}")
    statistics, chunk = ExperienceStatistics(bench.agent.problem), bench.stack(bench.collect(200))
    bench.agent.problem.statistics.observe(chunk)
    statistics.add(chunk)
    seen = statistics.summary()
    assert [one.is_unscaled for one in seen.observations] == [False] * 4
    assert (seen.reward.mean, seen.learned_reward.mean, seen.episodes) == (1, 0, len(bench.episodes))


def test_statistics_go_on_after_a_resume():
    before, after = (statistics_for(spaces.Box(0, 9, (1,))) for _ in range(2))
    before.add(chunk_of(np.float32([[1], [2]]), rewards=3))
    before.summary()
    after.restore(join_arrays(*split_arrays(before.state())))
    for statistics in (before, after):
        statistics.add(chunk_of(np.float32([[6]])))
    assert after.summary() == before.summary()
    assert (after.summary().observations[0].mean, after.summary().reward.mean) == (3, 2)
