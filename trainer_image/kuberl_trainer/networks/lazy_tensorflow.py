"""`tf`, imported at its first use, so that one file can hold an agent's actor and its learner."""

import functools
import importlib
import os
from types import ModuleType
from typing import Any

from kuberl_trainer.arrays import Arrays
from kuberl_trainer.cpus import cpu_limit

# With fewer weights than this and no convolution, a second thread mostly spins: SAC ran three times slower with it.
_WEIGHTS_FOR_THREADS = 1_000_000


def size_threads_for(weights: Arrays) -> None:
    """Takes effect only before TensorFlow is loaded. The user's own TF_NUM_INTRAOP_THREADS comes first."""
    if sum(w.size for w in weights.values()) < _WEIGHTS_FOR_THREADS and all(w.ndim < 4 for w in weights.values()):
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@functools.cache
def load_tensorflow() -> ModuleType:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # XLA compiles everything here, so oneDNN's own operations would only add a notice to the terminal.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cpu_limit()))
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    return importlib.import_module("tensorflow")


class _LazyModule:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Introspection must not cost a worker half a gigabyte.
            raise AttributeError(name)
        return getattr(load_tensorflow(), name)


tf: Any = _LazyModule()
