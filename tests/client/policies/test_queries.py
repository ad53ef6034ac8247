"""A loaded policy's batches, probabilities, spread, values and Q-values."""

import json
import shutil

import gymnasium
import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

import kuberl
from kuberl.cli import main
from kuberl.policies.trained_policy import TrainedPolicy
from tests.released import frozen
from tests.support.environments import environment
from tests.support.isolation import isolated
from tests.support.training import Bench, train_here

ONE = np.ones(1, np.float32)
WITH_STATE = {
    "network": "{hidden: [8], recurrent: {lstm: {size: 6}}}",
    "filters": "{observation: [custom: {entryPoint: 'tests.support.filters:Total'}, stack: {size: 3}]}",
}
PENDULUM = "{id: Pendulum-v1}"
UNITS = "{action: [restrict: {low: -1, high: 2}, rescale: {low: 10, high: 20}]}"
GUARDED = environment("Guarded", more={"actionMask": {"infoKey": "action_mask"}})
GUARDED_OBSERVATION = {"state": ONE, "mask": np.int8([1, 1, 0])}
SAMPLES = 4000


def untrained(gain=1.0, **fields):
    """A policy that samples, with random weights that are large enough for every input to matter."""
    bench = Bench(1, **{"network": "{hidden: [8]}", "evaluation": "{deterministic: false}"} | fields)
    random = np.random.default_rng(0)
    weights = {
        name: gain * random.normal(0, 0.4, array.shape).astype(np.float32) if "kernel" in name else array
        for name, array in bench.weights.items()
    }
    return TrainedPolicy(bench.agent, weights, seed=0)


def test_each_row_of_a_batch_acts_like_a_policy_of_its_own_and_queries_change_nothing():
    fields = WITH_STATE | {"environment": PENDULUM, "evaluation": "{deterministic: true}"}
    together, *alone = (untrained(0.5, **fields) for _ in range(4))
    random = np.random.default_rng(1)
    for observations, starts in zip(random.normal(size=(12, 3, 3)), random.random((12, 3)) < 0.25, strict=True):
        means, _ = together.mean_and_std(observations, episode_starts=starts)
        values = together.value(observations, episode_starts=starts)
        actions = together.act_batch(observations, episode_starts=starts)
        np.testing.assert_allclose(means.clip(-2, 2), actions, atol=1e-5)
        for row, policy in enumerate(alone):
            if starts[row]:
                policy.reset()
            if row:  # The first policy is never asked, so a query that moved the state would show.
                assert policy.value(observations[row]) == pytest.approx(values[row], abs=1e-5)
            np.testing.assert_allclose(policy.act(observations[row]), actions[row], atol=1e-5, strict=True)


def test_a_batch_may_change_its_size_only_if_no_state_is_lost():
    stateless, policy = untrained(), untrained(**WITH_STATE)
    assert [len(stateless.act_batch(np.zeros((rows, 4)))) for rows in (2, 3)] == [2, 3]
    policy.act_batch(np.zeros((2, 4)))
    with pytest.raises(ValueError, match="holds the state of 2 environments"):
        policy.act_batch(np.zeros((3, 4)))
    assert len(policy.act_batch(np.zeros((3, 4)), episode_starts=True)) == 3
    policy.reset()
    assert len(policy.act_batch(np.zeros((5, 4)))) == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([[]], "a row for each environment"),
        ([3.0], "a row for each environment"),
        ([np.zeros(4)], "does not fit"),
        ([np.zeros((2, 4)), np.ones((2, 2))], "without an action mask"),
        ([np.zeros((2, 4)), np.ones((3, 2))], "3 action masks for 2"),
        ([np.zeros((3, 4)), None, [0, 2, 1]], "episode_starts"),
        ([np.zeros((3, 4)), None, [True]], "episode_starts"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        untrained().act_batch(*arguments)


def test_probabilities_are_how_often_each_part_of_a_nested_action_is_sampled():
    policy = untrained(environment=environment("Mirror"))
    policy.observation_space.seed(0)
    observation = policy.observation_space.sample()
    shares, actions = policy.probabilities(observation), policy.act_batch([observation] * SAMPLES)
    assert gymnasium.vector.utils.batch_space(policy.action_space, SAMPLES).contains(actions)

    def counted(indices, size):
        return pytest.approx((indices[..., None] == np.arange(size)).mean(0), abs=0.03)

    assert shares["choice"] == counted(actions["choice"] + 1, 3)
    assert shares["grid"] == counted(actions["grid"] - [[1], [0]], 3)
    assert shares["nested"][0] == counted(actions["nested"][0], 2)
    assert (shares["nested"][1], shares["grid"][0, 0, 2]) == (None, 0)
    assert policy.mean_and_std(observation)[1]["nested"][1] == pytest.approx([3])

    as_a_vector_gives_it = gymnasium.vector.utils.batch_space(policy.observation_space, 2).sample()
    assert policy.probabilities(as_a_vector_gives_it)["grid"].shape == (2, 2, 1, 3)


def test_each_entry_can_be_matched_to_the_environments_action():
    assert untrained(environment=environment("Quiz")).discrete_actions == [4, 5, 6]
    policy = untrained(environment=PENDULUM, filters="{action: [discretize: {bins: 3}]}")
    assert np.ravel(policy.discrete_actions).tolist() == [-2, 0, 2]
    assert policy.probabilities(np.zeros(3)).shape == (3,)


def test_a_mask_takes_away_an_actions_probability_and_q_value():
    ppo, dqn = (untrained(environment=GUARDED, agent=f"{{{kind}: {{}}}}") for kind in ("ppo", "dqn"))
    assert ppo.probabilities(GUARDED_OBSERVATION, [0, 1, 0]).tolist() == [0, 1, 0]
    assert ppo.act_batch([GUARDED_OBSERVATION] * 3, np.eye(3)).tolist() == [0, 1, 2]
    assert ppo.value(GUARDED_OBSERVATION) == ppo.value(GUARDED_OBSERVATION, [0, 1, 0])

    q_values = dqn.q_values(GUARDED_OBSERVATION, [1, 1, 1])
    assert dqn.q_values(GUARDED_OBSERVATION, [0, 1, 0]).tolist() == [-np.inf, q_values[1], -np.inf]
    assert dqn.value([GUARDED_OBSERVATION] * 3, np.eye(3)) == pytest.approx(q_values)
    for query in (ppo.probabilities, dqn.q_values, dqn.value):
        with pytest.raises(ValueError, match="pass it as action_mask"):
            query(GUARDED_OBSERVATION)


@pytest.mark.parametrize("agent", ["{ppo: {initialLogStd: -2}}", "{sac: {}}"])
def test_the_mean_and_the_spread_are_those_of_the_environments_actions(agent):
    fields, observation = {"environment": PENDULUM, "agent": agent, "filters": UNITS}, np.float32([0.2, 0.1, 0.3])
    policy = untrained(**fields)
    (mean, std), actions = policy.mean_and_std(observation), policy.act_batch([observation] * SAMPLES)
    assert mean == pytest.approx(untrained(**fields, evaluation="{}").act(observation), abs=1e-5)
    assert std == pytest.approx(actions.std(0), rel=0.04)


@pytest.mark.parametrize("kind", ["sac", "td3"])
def test_a_q_value_takes_the_action_in_the_environments_units(kind):
    policy = untrained(environment=PENDULUM, agent=f"{{{kind}: {{}}}}", filters=UNITS, evaluation="{}")
    observations = np.random.default_rng(0).normal(size=(4, 3))
    values = policy.value(observations)
    assert policy.q_value(observations, policy.act_batch(observations)) == pytest.approx(values, abs=1e-5)
    assert policy.q_value(observations[0], [2]) != policy.q_value(observations[0], [-1])
    for action, cause in (([-1.5], "outside the range"), ([np.nan], "outside the range"), ([0, 0], "one action")):
        with pytest.raises(ValueError, match=cause):
            policy.q_value(observations[0], action)


@pytest.mark.parametrize(
    ("fields", "query", "has"),
    [
        ({}, "q_values", "It has: probabilities, value.$"),
        ({"agent": "{dqn: {}}"}, "probabilities", "It has: value, q_values.$"),
        ({"agent": "{td3: {}}", "environment": PENDULUM}, "mean_and_std", "It has: value, q_value.$"),
        ({"agent": "{custom: {entryPoint: 'tests.support.agents:TableAgent'}}"}, "value", "method policy_outputs"),
    ],
)
def test_an_output_that_the_agent_lacks_is_refused_with_those_that_it_has(fields, query, has):
    policy = untrained(**fields)
    with pytest.raises(ValueError, match=f"has no {query}. .*{has}"):
        getattr(policy, query)(np.zeros(policy.observation_space.shape))


@pytest.mark.parametrize("item", ["clip: {low: -1, high: 1}", "center: {}"])
def test_a_reward_filter_that_cannot_be_undone_leaves_only_filtered_values(item):
    policy = untrained(filters=f"{{reward: [rescale: {{factor: 4}}, {item}]}}")
    with pytest.raises(ValueError, match=f"{item.partition(':')[0]} cannot be undone.*filtered_rewards=True"):
        policy.value(np.ones(4))
    scaled = untrained(filters="{reward: [rescale: {factor: 4}]}")
    assert policy.value(np.ones(4), filtered_rewards=True) == pytest.approx(4 * scaled.value(np.ones(4)))


def test_values_warn_if_normalising_clips_rewards():
    bench = Bench(1, environment=environment("Constant", 5), filters="{reward: [normalize: {clip: 0.5}]}")
    bench.agent.problem.statistics.observe(bench.collect(50))
    with pytest.warns(UserWarning, match="clips rewards at ±0.6.*one of size 1"):
        TrainedPolicy(bench.agent, bench.weights, None).value(ONE)


@pytest.mark.slow
def test_a_reward_of_1_for_ever_is_worth_10_behind_scaling_and_normalising(tmp_path):
    train_here(
        run := tmp_path / "run",
        environment=environment("Constant", 20),
        agent="{ppo: {stepsPerUpdate: 64, minibatchSize: 32, learningRate: 1e-2, discount: 0.9}}",
        network="{hidden: [8]}",
        filters="{reward: [rescale: {factor: 100}, normalize: {}, rescale: {factor: 0.5}]}",
        stop="{steps: 4096}",
    )
    policy = kuberl.load_policy(run)
    assert policy.value(ONE) == pytest.approx(10, abs=0.3)
    assert policy.value(ONE, filtered_rewards=True) < 3

    export = ["export", str(run), "--out", str(tmp_path / "model"), "--format", "onnx", "--include"]
    assert CliRunner().invoke(main, [*export, "value"]).exit_code == 0
    [values] = onnxruntime.InferenceSession(tmp_path / "model/model.onnx").run(["value"], {"observation": ONE[None]})
    assert values == pytest.approx([policy.value(ONE)])
    refused = CliRunner().invoke(main, [*export, "q_values"])
    assert (refused.exit_code, "It has: probabilities, value." in refused.stderr) == (2, True)
    assert list(json.loads((tmp_path / "model/onnx.json").read_text())["outputs"]) == ["action", "value"]

    for file in run.glob("checkpoints/*/state.safetensors"):
        file.unlink()
    assert policy.value(ONE) == pytest.approx(10, abs=0.3)
    without_statistics = kuberl.load_policy(run)
    assert without_statistics.act(ONE) == policy.act(ONE)
    with pytest.raises(ValueError, match=r"state\.safetensors is missing"):
        without_statistics.value(ONE)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo", "impala", "dqn", "sac", "td3", "mcts", "shooting", "filters"])
def test_the_releases_stored_runs_answer_queries_and_act_in_batches(name, tmp_path):
    env, recorded = frozen.make_environment(name), frozen.recorded(name)
    _, observation, _ = next(frozen.random_steps(env))
    with isolated():
        policy = kuberl.load_policy(shutil.copytree(frozen.RUNS / name, tmp_path / name), seed=0)
        assert np.isfinite(policy.value(observation, filtered_rewards=name in ("impala", "filters")))
        policy.reset([env])
        assert policy.act_batch([observation])[0] == pytest.approx(recorded["actions"][0], abs=1e-4)
