"""The state of a run with one policy, and with several."""

import numpy as np

from kuberl_api.report import Progress
from kuberl_trainer.core.state import SOLE_POLICY, Snapshot, of_all_policies
from kuberl_trainer.interfaces import Batch
from kuberl_trainer.training.counters import RunCounters
from kuberl_trainer.training.curriculum import Curriculum
from kuberl_trainer.training.hooks.base import Run
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.training.run_state import RunState
from tests.support.training import TINY_PPO, Bench, spec_of


def state_of(benches, start=None):
    start = start or Snapshot(Progress(), of_all_policies({name: one.weights for name, one in benches.items()}), {})
    monitor = Monitor(Run("test", ""))
    agents = {name: bench.agent for name, bench in benches.items()}
    counters, curriculum = RunCounters(monitor.run, start.progress), Curriculum(spec_of(), monitor.run)
    return RunState(start, agents, counters, curriculum, {}, None, monitor)


def test_one_policy_is_stored_without_its_name():
    bench = Bench(agent=TINY_PPO)
    snapshot = state_of({SOLE_POLICY: bench}).snapshot(for_resuming=False)
    assert snapshot.weights.keys() == bench.weights.keys()
    assert sorted(snapshot.components) == [
        "curriculum",
        "diagnosis",
        "imageLayout",
        "learner",
        "model",
        "phases",
        "spaces",
        "tally",
    ]


def test_each_named_policy_learns_from_its_own_batches_and_is_restored_from_one_snapshot():
    benches = {"cart": Bench(agent=TINY_PPO), "robot": Bench(agent=TINY_PPO, environment="{id: Acrobot-v1}")}
    state = state_of(benches)
    state.counters.update_clock()
    assert state.learn(Batch("robot", benches["robot"].collect(64), [], 0, []))

    snapshot = state.snapshot(for_resuming=False)
    restored = state_of(benches, snapshot)

    assert snapshot.weights["@policies/robot/policy/0/kernel"].shape == (6, 64)
    np.testing.assert_equal(restored.learners["cart"].weights(), benches["cart"].weights)
    np.testing.assert_equal(restored.learners["robot"].weights(), state.learners["robot"].weights())
    assert [learner.state()["adam"]["taken"] for learner in restored.learners.values()] == [0, 2]
