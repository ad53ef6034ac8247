"""Choices that change only the speed, so that no other test would miss them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from kuberl_trainer.core.ops import tensorflow_ops
from kuberl_trainer.networks import compiling
from kuberl_trainer.networks.compiling import prepare_for, threads_for
from kuberl_trainer.system import cpus
from kuberl_trainer.system.lazy_tensorflow import tf
from tests.support.environments import environment
from tests.support.training import Bench

PIXELS = environment("Pixels")
BURST = "stepsPerUpdate: 8, batchSize: 4, warmupSteps: 0, replay: {capacity: 100}"
WITH_LSTM = "{recurrent: {lstm: {size: 4}}}"


def uses_xla(bench):
    return bench.learner.inner.compiled_update.function_spec.jit_compile


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "network"),
    [
        ("{ppo: {stepsPerUpdate: 22, minibatchSize: 8, epochs: 1, sequenceLength: 4}}", WITH_LSTM),
        ("{impala: {stepsPerUpdate: 22}}", "{}"),
        (f"{{dqn: {{{BURST}, replayRatio: 0.3, nStep: 2}}}}", WITH_LSTM),
        (f"{{sac: {{{BURST}}}}}", "{hidden: [8]}"),
        (f"{{td3: {{{BURST}}}}}", "{hidden: [8]}"),
    ],
)
def test_convolutions_learn_without_xla_and_are_traced_once(agent, network):
    is_continuous = "sac" in agent or "td3" in agent
    bench = Bench(environment=environment("Pixels", continuous=is_continuous), agent=agent, network=network)
    start = {name: array for name, array in bench.weights.items() if "convolution/0/kernel" in name}
    bench.learn(3)
    assert start and all((bench.weights[name] != array).any() for name, array in start.items())
    assert not uses_xla(bench)
    assert bench.learner.inner.compiled_update.experimental_get_tracing_count() == 1


def test_a_dense_update_is_one_xla_call_twin_critics_included():
    assert uses_xla(Bench(environment="{id: Pendulum-v1}", agent="{sac: {}}").learn(0))


@pytest.mark.parametrize(("rows", "inputs"), [(5, 3), (1024, 64)])
def test_a_small_or_narrow_dense_layer_has_the_plain_gradients_without_a_transposed_left_side(rows, inputs):
    random = np.random.default_rng(0)
    parts = [tf.constant(random.standard_normal(shape, np.float32)) for shape in ((rows, inputs), (inputs, 2), (2,))]

    def gradients(dense):
        with tf.GradientTape() as tape:
            tape.watch(parts)
            loss = tf.reduce_sum(tf.sin(dense(*parts)))
        return tape.gradient(loss, parts)

    ours = tf.function(lambda: gradients(tensorflow_ops().dense), autograph=False).get_concrete_function()
    for found, expected in zip(ours(), gradients(lambda x, kernel, bias: x @ kernel + bias), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    products = [op for op in ours.graph.get_operations() if op.type == "MatMul"]
    assert [op.get_attr("transpose_a") for op in products] == [False] * 3


@pytest.mark.parametrize("kind", ["Conv1D", "Dense"])
def test_a_keras_kernel_with_three_axes_counts_as_a_convolution_and_twin_critics_do_not(kind):
    network = f"{{custom: {{entryPoint: 'tests.support.environments:keras_layer', kwargs: {{kind: {kind}}}}}}}"
    bench = Bench(1, environment="{id: Pendulum-v1}", agent="{sac: {}}", network=network)
    assert bench.agent.torso.has_convolutions == (kind == "Conv1D")


@pytest.mark.parametrize(
    ("fields", "runs_at_once", "threads"),
    [
        ({"agent": "{ppo: {}}"}, 1, 1),
        ({"agent": "{dqn: {}}"}, 1, 1),
        ({"agent": "{sac: {}}", "environment": "{id: Pendulum-v1}"}, 1, 4),
        ({"environment": PIXELS}, 1, 16),
        ({"environment": PIXELS}, 5, 3),
        ({"environment": PIXELS}, 20, 1),
    ],
)
def test_threads_follow_the_work_and_the_runs_share_of_the_cores(monkeypatch, fields, runs_at_once, threads):
    monkeypatch.setattr(cpus, "cpu_limit", lambda: 16)
    monkeypatch.setenv(cpus.SHARE_VARIABLE, str(runs_at_once))
    bench = Bench(1, **fields)
    assert threads_for(bench.weights, bench.agent.minibatch_rows) == threads


@pytest.mark.parametrize(
    ("theirs", "flags"),
    [
        ("--xla_dump_to=here", "--xla_dump_to=here --xla_disable_hlo_passes=cpu-parallel-task-assigner"),
        ("--xla_disable_hlo_passes=", "--xla_disable_hlo_passes="),
    ],
)
def test_threads_share_only_matrix_products_unless_the_user_says_otherwise(monkeypatch, theirs, flags):
    monkeypatch.setenv("XLA_FLAGS", theirs)
    prepare_for({}, 64)
    assert os.environ["XLA_FLAGS"] == flags


@pytest.mark.parametrize(("kernel", "is_kept"), [((3, 3, 1, 2), True), ((3, 2), False)])
def test_freed_memory_is_kept_for_convolutions(monkeypatch, kernel, is_kept):
    calls = []
    monkeypatch.setattr(compiling, "keep_freed_memory", lambda: calls.append("kept"))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    prepare_for({"kernel": np.zeros(kernel)}, 64)
    assert bool(calls) == is_kept


@pytest.mark.slow
def test_tensorflow_loads_with_onednn_in_silence_and_leaves_keras_for_later():
    program = """
import gc, sys
from kuberl_trainer.networks import compiling
from kuberl_trainer.system import lazy_tensorflow
compiling.prepare_for_keras()
tf = lazy_tensorflow.load_tensorflow()
from tensorflow.python.framework import test_util
print(test_util.IsMklEnabled(), "keras" in sys.modules, gc.isenabled(), tf.keras.optimizers.Adam().name)
print("heard", file=sys.stderr)
"""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True False True adam\n", "heard\n")
