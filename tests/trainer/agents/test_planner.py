"""What the trainer learns for a search, and all that a planner shares with other agents."""

import json

import gymnasium
import numpy as np
import onnxruntime
import pytest

import kuberl
from kuberl.policies.export import export_run
from kuberl_api.errors import InputError
from kuberl_trainer.agents.search import driver
from kuberl_trainer.core.ops import NUMPY
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from tests.support.environments import environment
from tests.support.training import Bench, train_here

QUICK = "stepsPerUpdate: 32, batchSize: 32, warmupSteps: 64, replayRatio: 2, learningRate: 3e-3"
# From 0, action 1 earns 1 and ends. Action 2 leads to 2, where only the third action earns 4.
EDGES = [[[(1, 1)], [(2, 0)]], [], [[(1, 0)], [(1, 0)], [(1, 4)]]]
GRAPH = json.dumps(
    {"entryPoint": "tests.support.planning:Graph", "kwargs": {"edges": EDGES}, "actionMask": {"method": "allowed"}}
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent",
    [
        "mcts: {QUICK, passes: 8, temperature: 0, explorationWeight: 8}",
        "shooting: {QUICK, depth: 1, model: {learned: {}}}",
    ],
)
def test_values_priors_and_the_model_are_learned_and_nothing_is_compiled_twice(agent):
    # At a constant rate the estimates keep jittering by more than the tolerance.
    settings = f"{QUICK}, discount: 0.5, nStep: 1, schedules: {{learningRate: {{to: 0}}}}"
    bench = Bench(environment=GRAPH, agent=f"{{{agent.replace('QUICK', settings)}}}", stop="{steps: 640}")
    bench.learn(20)
    world = bench.agent.world(bench.streams, np.random.default_rng(0))
    world.weights = bench.weights
    bench.streams[0].reset(0)
    (start,) = world.starts(bench.streams, {"": np.float32([[0]]), "@mask": np.array([[[1, 1, 0]]], bool)})
    ((ended, middle),) = driver.drive([world.step([start, start], [0, 1])])
    values, logits = bench.agent.outputs(NUMPY, bench.weights, world.observations([start, middle]))

    assert (ended.reward, ended.continue_probability, middle.reward, middle.continue_probability) == pytest.approx(
        (1, 0, 0, 1), abs=0.1
    )
    assert (start.allowed, middle.allowed) == ((0, 1), (0, 1, 2))
    assert list(values) == pytest.approx([2, 4], abs=0.6)
    assert (logits[0, :2].argmax(), logits[1].argmax()) == (1, 2)
    assert bench.learner.inner.compiled_update.experimental_get_tracing_count() == 1


@pytest.mark.slow
def test_a_planner_resumes_is_loaded_with_its_search_and_is_exported_without(tmp_path):
    fields = {"environment": "{id: CartPole-v1, maxEpisodeSteps: 30}", "agent": f"{{mcts: {{{QUICK}, passes: 10}}}}"}
    train_here(tmp_path / "run", stop="{steps: 128}", **fields)
    result = train_here(tmp_path / "run", stop="{steps: 256}", **fields)
    assert (result.phase, result.steps, result.attempts) == ("Succeeded", 256, 2)
    assert {"loss/value", "loss/prior", "priorAgreement"} < set(read_history(FolderStore(tmp_path / "run"))[-1])

    policy, env = kuberl.load_policy(tmp_path / "run"), gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=0)
    with pytest.raises(ValueError, match=r"policy.reset\(env\)"):
        policy.act(observation)
    with pytest.raises(ValueError, match=r"clone_state are \['Remembering'\], and those of the run's"):
        policy.reset(type("Remembering", (gymnasium.Wrapper,), {"clone_state": 0, "restore_state": 0})(env))
    policy.reset(env)
    env.unwrapped.state = observation = np.array([0, 0, 0.15, 0.5])  # Only a push to the right can save the pole.
    assert policy.act(observation) == 1

    assert "The search is not in the model" in export_run(str(tmp_path / "run"), tmp_path / "model", "onnx", "latest")
    session = onnxruntime.InferenceSession(tmp_path / "model/model.onnx")
    action, value, prior = session.run(["action", "value", "prior"], {"observation": np.float32([observation] * 7)})
    (rating,) = policy._single.policy.actor._predict(
        policy._single.policy.actor._context.world.starts([policy._single.streams[0]], {"": np.float32([observation])})
    )
    assert (list(action), value[0], list(prior[0])) == (
        [np.argmax(rating.priors)] * 7,
        pytest.approx(rating.value, rel=1e-4),
        pytest.approx(rating.priors, abs=1e-4),
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"environment": "{id: Pendulum-v1}"}, "one Discrete action"),
        ({"network": "{recurrent: {lstm: {}}}"}, "only for ppo, impala and dqn"),
        ({"filters": "{observation: [stack: {size: 2}]}"}, "cannot use stack"),
        ({"filters": "{reward: [normalize: {}]}"}, "cannot use normalize"),
        ({"environment": environment("Quiz"), "agent": "{mcts: {model: {learned: {}}}}"}, "needs Box observations"),
        ({"agent": "{mcts: {model: {custom: {entryPoint: 'builtins:dict'}}}}"}, "subclass of kuberl.Model"),
    ],
)
def test_what_a_search_cannot_follow_is_refused_with_the_reason(fields, cause):
    with pytest.raises(InputError, match=cause):
        Bench(**{"agent": "{mcts: {}}"} | fields)


def test_a_masked_actions_logit_does_not_flatten_the_prior():
    bench = Bench(1, environment=GRAPH, agent="{mcts: {}}")
    weights = {name: 0 * array for name, array in bench.weights.items()}
    weights["agent/prior/2/bias"] = np.float32([0, np.log(3), 500])
    actor = bench.policy.actor
    actor._context.world.weights = weights

    (rating,) = actor._predict(actor._context.world.starts(bench.streams, bench.waiting_frames))

    assert rating.priors == pytest.approx([0.25, 0.75])
