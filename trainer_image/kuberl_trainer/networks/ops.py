"""The few operations that layers need beyond Python's operators: NumPy in workers, TensorFlow in the learner."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kuberl_trainer.networks.lazy_tensorflow import tf

Tensor = Any
Tensors = Mapping[str, Tensor]


@dataclass(frozen=True)
class Ops:
    as_float: Callable[[Tensor], Tensor]
    reshape: Callable[[Tensor, Sequence[int]], Tensor]
    concat: Callable[[Sequence[Tensor]], Tensor]  # Along the last axis.
    one_hot: Callable[[Tensor, int], Tensor]
    tanh: Callable[[Tensor], Tensor]
    relu: Callable[[Tensor], Tensor]


NUMPY = Ops(
    as_float=lambda x: x.astype(np.float32, copy=False),
    reshape=np.ndarray.reshape,
    concat=lambda parts: np.concatenate(parts, axis=-1),
    one_hot=lambda indices, size: (indices[..., None] == np.arange(size)).astype(np.float32),
    tanh=np.tanh,
    relu=lambda x: np.maximum(x, 0),
)


@functools.cache
def tensorflow_ops() -> Ops:
    return Ops(
        as_float=lambda x: tf.cast(x, tf.float32),
        reshape=tf.reshape,
        concat=lambda parts: tf.concat(parts, axis=-1),
        one_hot=lambda indices, size: tf.one_hot(tf.cast(indices, tf.int32), size),
        tanh=tf.tanh,
        relu=tf.nn.relu,
    )
