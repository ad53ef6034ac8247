"""Chooses how TensorFlow runs a network, and on how many threads.

XLA is TensorFlow's compiler, which fuses a whole function into native code for fixed input shapes. oneDNN is a library
of fast CPU kernels, which TensorFlow uses outside XLA.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

from kuberl_trainer.core.arrays import Arrays
from kuberl_trainer.core.learners import SOLE_LEARNER, Learners
from kuberl_trainer.networks.compile_cache import fit_for_the_cache
from kuberl_trainer.system.cpus import cpu_share
from kuberl_trainer.system.devices import has_a_gpu
from kuberl_trainer.system.lazy_tensorflow import import_tensorflow_ahead, tf
from kuberl_trainer.system.memory import keep_freed_memory

# With fewer multiplications than this for each thread, waking the threads costs more than they save.
_MIN_MULTIPLICATIONS_PER_THREAD = 8_000_000
_SKIPPED_PASSES = "--xla_disable_hlo_passes"
_preloaded_without_onednn = False


class PreloadUnsuitableError(BaseException):
    """The run needs a TensorFlow that was loaded with other settings. It is no error of the user's code to catch."""


def preload() -> None:
    """Loads TensorFlow as a network without convolutions needs it, before the network is known."""
    global _preloaded_without_onednn
    _set_tensorflow_flags(onednn=False)
    import_tensorflow_ahead()
    _preloaded_without_onednn = "TF_ENABLE_ONEDNN_OPTS" not in os.environ


def check_the_preload(onednn: bool) -> None:
    """TensorFlow decides as it is imported whether it uses oneDNN."""
    if onednn and _preloaded_without_onednn:
        raise PreloadUnsuitableError


def convolves(weights: Arrays) -> bool:
    """Whether the network has convolutions. Only the weights' shapes are used, so this works for a custom agent too."""
    return any(array.ndim > 3 for array in weights.values())


def threads_for(weights: Arrays, rows: int) -> int:
    if convolves(weights):
        return cpu_share()
    largest = max((array.size for array in weights.values()), default=0)
    return min(max(1, rows * largest // _MIN_MULTIPLICATIONS_PER_THREAD), cpu_share())


def prepare_for(weights: Arrays, rows: int, learners: Learners = SOLE_LEARNER) -> None:
    """Configures TensorFlow, which may only have been loaded by `preload`. The user's own variables are kept."""
    threads = min(threads_for(weights, rows), max(1, cpu_share() // learners.on_this_machine))
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads))
    _set_tensorflow_flags(onednn=convolves(weights))
    if learners.count > 1:
        _compile_between_exchanges(also_on_the_cpu=not convolves(weights))
    # An update that is not one XLA call frees and allocates its buffers in every gradient step. That took a sixth of
    # the time of SAC with two learners.
    if learners.count > 1 or convolves(weights):
        keep_freed_memory()


def _compile_between_exchanges(also_on_the_cpu: bool) -> None:
    """Has XLA compile the stretches of an update that lie between two exchanges of gradients."""
    os.environ.setdefault("TF_XLA_FLAGS", f"--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit={str(also_on_the_cpu).lower()}")


def prepare_for_keras() -> None:
    """Assumes a large convolutional network, since a Keras model can be inspected only after TensorFlow is loaded."""
    _set_tensorflow_flags(onednn=True)


def _set_tensorflow_flags(onednn: bool) -> None:
    check_the_preload(onednn)
    if _SKIPPED_PASSES not in (flags := os.environ.get("XLA_FLAGS", "")):
        # This XLA pass splits elementwise operations between threads, which halved the speed of SAC.
        os.environ["XLA_FLAGS"] = f"{flags} {_SKIPPED_PASSES}=cpu-parallel-task-assigner".strip()
    if onednn:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def compiled(function: Callable[..., Any], has_convolutions: bool, learners: Learners = SOLE_LEARNER) -> Any:
    """Compiles the function with XLA, unless it has convolutions and runs on a CPU.

    There, XLA takes forty times as long as oneDNN for the gradients of convolutions in a loop. With several
    learners it is compiled only in stretches, because compiled code cannot call out to exchange gradients.
    """
    with_xla = learners.count == 1 and (not has_convolutions or has_a_gpu())
    make = functools.partial(tf.function, function, jit_compile=with_xla, autograph=False)
    return fit_for_the_cache(make) if with_xla else make()
