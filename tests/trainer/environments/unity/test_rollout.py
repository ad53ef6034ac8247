"""Agents that decide at different times, and come and go, as unbroken streams."""

import random
from contextlib import closing, contextmanager

import numpy as np
import pytest

from kuberl_trainer.acting.evaluation import evaluate
from kuberl_trainer.agents import on_policy
from kuberl_trainer.core.chunk import join
from kuberl_trainer.core.observations import LSTM_STATE, MASK
from kuberl_trainer.replay.replay import Replay
from tests.support.training import Bench
from tests.support.unity import unity
from tests.support.unity_player import STEP_LIMIT

pytestmark = pytest.mark.slow

POSITION, GOAL, SERIAL, STEP = range(4)


@contextmanager
def playing(build, args="", settings=None, **fields):
    bench = Bench(environment=unity(build, args, **settings or {}), **fields)
    with closing(bench.environments):
        yield bench


def credits():
    dice = random.Random(0)
    return [dice.choice([1, 1, 2, 3, 7, 40]) for _ in range(60)]


def test_every_step_is_recorded_once_with_its_outcome_however_the_credit_is_cut(build):
    with playing(build, "--tagged") as bench:
        sent = [bench.collect(steps) for steps in credits()]
    assert [chunk.steps for chunk in sent] == credits()
    chunk = join(sent)
    chunk.check()
    columns, rows = chunk.columns, np.flatnonzero(chunk.columns["acted"])
    before, after = chunk.observations[""][rows], chunk.observations[""][rows + 1]

    assert (bench.environments.slot_count, sorted(chunk.streams)) == (8, list(range(8)))
    np.testing.assert_equal(after[:, [SERIAL, STEP]], before[:, [SERIAL, STEP]] + [0, 1])
    np.testing.assert_equal(2 * (after - before)[:, POSITION], chunk.actions["discrete"][rows, 0] - 1)
    np.testing.assert_equal(columns["first"][rows], before[:, STEP] == 0)
    for serial in set(before[:, SERIAL]):
        steps = before[before[:, SERIAL] == serial, STEP].tolist()
        assert steps == list(range(len(steps)))
    arrived = abs(after[:, POSITION]) == 1
    np.testing.assert_equal(columns["terminated"][rows], arrived)
    np.testing.assert_equal(columns["truncated"][rows], ~arrived & (after[:, STEP] == STEP_LIMIT))
    assert columns["truncated"].any()
    np.testing.assert_allclose(columns["reward"][rows], arrived * after[:, POSITION] * after[:, GOAL] - 0.1, rtol=1e-6)
    np.testing.assert_equal(chunk.observations[MASK][rows, 0, 1], before[:, POSITION] != 0)
    ends = rows[columns["terminated"][rows] | columns["truncated"][rows]]
    lengths = chunk.observations[""][ends + 1, STEP]
    expected = sorted(zip(lengths, columns["reward"][ends] - 0.1 * (lengths - 1), strict=True))
    np.testing.assert_allclose(sorted((e.length, e.episode_return) for e in bench.episodes), expected, atol=1e-5)
    assert all(on_policy.fixed_batch(one)["acted"].sum() == one.steps for one in sent)


def test_stack_memory_and_filters_follow_the_agent(build):
    filters = "{observation: [stack: {size: 3}], reward: [custom: {entryPoint: 'tests.support.filters:Total'}]}"
    with playing(build, "--tagged", filters=filters, network="{recurrent: {lstm: {size: 4}}}") as bench:
        actor, seen, left = bench.policy.actor, {}, {}
        act = actor.act

        def witness(weights, observations):
            actions, extras = act(weights, observations)
            for stack, memory, new in zip(observations[""], observations[LSTM_STATE], extras[LSTM_STATE], strict=True):
                serial, step = stack[-2:]
                seen[serial, step], left[serial, step + 1] = stack, new.copy()
                np.testing.assert_equal(stack[[2, 3, 6, 7]], [serial, max(0, step - 2), serial, max(0, step - 1)])
                np.testing.assert_equal(memory, left[serial, step] if step else 0)
            return actions, extras

        actor.act = witness
        rebuilt = join([bench.stack(bench.collect(steps)) for steps in credits()])

    for row in np.flatnonzero(rebuilt.columns["acted"]):
        stack, following = rebuilt.observations[""][row : row + 2]
        np.testing.assert_equal(stack, seen[tuple(stack[-2:])])
        np.testing.assert_equal(following[:-4], stack[4:])
        np.testing.assert_equal(rebuilt.observations[LSTM_STATE][row + 1], left[tuple(following[-2:])])
        if not rebuilt.columns["terminated"][row]:
            assert rebuilt.columns["reward"][row] == pytest.approx(-0.1 * following[-1])


def test_a_replay_joins_each_agents_own_steps(build):
    with playing(build, "--tagged", agent="{dqn: {}}", filters="{observation: [stack: {size: 2}]}") as bench:
        replay = Replay(bench.agent.problem, bench.agent.replay_settings, 1.0, n_step=3)
        for steps in credits():
            replay.add(bench.collect(steps))
    columns = replay.sample(2000, np.random.default_rng(0)).columns
    now, then = columns["observation/"], columns["next/"]
    assert len(replay) == sum(credits())
    assert (np.hstack([now, then])[:, SERIAL::4] == now[:, [SERIAL]]).all()
    assert set(then[:, -1] - now[:, -1]) == {1, 2, 3}
    np.testing.assert_equal(columns["discount"] == 0, abs(then[:, 4 + POSITION]) == 1)


def test_the_teams_of_a_behaviour_share_the_policy_unless_one_is_chosen(build):
    teams = "--behaviors Walker?team=0 Walker?team=1"
    for settings, agents in (({}, 8), ({"behavior": "Walker?team=1"}, 4)):
        with playing(build, teams, settings) as bench:
            assert len(bench.collect(200).streams) == bench.environments.slot_count == agents


def test_an_old_player_gives_the_same_steps(build):
    chunks = []
    for age in ("", "--old"):
        with playing(build, f"--actions branched {age} --cameras floats gray rgb") as bench:
            chunks.append(bench.collect(30))
    new, old = ([c.observations[name] for name in sorted(c.observations)] for c in chunks)
    assert sorted(chunks[0].observations) == [MASK, "Camera_floats", "Camera_gray", "Camera_rgb", "Place"]
    assert [part.shape[1:] for part in old[1:]] == [(5, 7, 6), (5, 7, 1), (5, 7, 3), (2,)]
    np.testing.assert_equal(old, new)


def test_evaluation_does_not_favour_the_agent_with_short_episodes(build):
    fields = {"environment": unity(build, "--lengths 1 21"), "workers": "{envsPerWorker: 2}"}
    bench = Bench(**fields)
    bench.environments.close()
    assert sorted(evaluate(bench.spec, bench.weights).lengths) == [1] * 5 + [21] * 5


def test_reset_options_reach_the_scene_as_parameters(build):
    evaluation = "{episodes: 40, deterministic: false, environment: {maxEpisodeSteps: 4, resetOptions: {prize: 9}}}"
    bench = Bench(environment=unity(build, parameters={"copies": 15, "prize": 2}), evaluation=evaluation)
    bench.environments.close()
    assert max(evaluate(bench.spec, bench.weights).returns) == pytest.approx(8.8)


def test_evaluation_repeats_takes_its_own_settings_and_cuts_long_episodes(build):
    overrides = "{maxEpisodeSteps: 4, unity: {engine: {timeScale: 1}, parameters: {prize: 9}}}"
    evaluation = f"{{episodes: 40, deterministic: false, environment: {overrides}}}"
    bench = Bench(environment=unity(build, parameters={"copies": 15}), evaluation=evaluation)
    bench.environments.close()
    played = evaluate(bench.spec, bench.weights)
    assert (len(played.returns), max(played.lengths), max(played.returns)) == (40, 4, pytest.approx(8.8))
    assert played.info["Engine/TimeScale"] == 1
    assert evaluate(bench.spec, bench.weights) == played
