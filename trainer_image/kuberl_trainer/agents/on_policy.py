"""What on-policy learners share: a batch of fixed shape, and sums along each stream inside a compiled call."""

from collections.abc import Callable

import numpy as np

from kuberl_trainer.arrays import Array, Arrays
from kuberl_trainer.chunk import Chunk
from kuberl_trainer.networks.lazy_tensorflow import tf
from kuberl_trainer.networks.ops import Tensor, Tensors

_BLOCK = 256


def fixed_batch(chunk: Chunk) -> Arrays:
    """The chunk's steps, each with the next observation in the row after it, padded with masked rows.

    The number of masked rows changes from update to update, and each new shape would cost a compilation.
    Two rows a step are always enough.
    """
    acted = chunk.columns["acted"]
    needed = np.flatnonzero(acted | np.roll(acted, 1))
    capacity = -(-2 * chunk.steps // _BLOCK) * _BLOCK
    batch = {}
    for name, column in chunk.columns.items():
        batch[name] = np.zeros((capacity, *column.shape[1:]), column.dtype)
        batch[name][: len(needed)] = column[needed]
    return batch


def minibatch_rows(acted: Array, size: int, epochs: int, random: np.random.Generator) -> Array:
    """The rows of each minibatch of each epoch. Where an epoch's last minibatch is short, -1 fills it."""
    steps = np.flatnonzero(acted).astype(np.int32)
    rows = np.full((epochs, -(-len(steps) // size) * size), -1, np.int32)
    rows[:, : len(steps)] = random.permuted(np.tile(steps, (epochs, 1)), axis=1)
    return rows.reshape(-1, size)


def for_each_row(function: Callable[[Tensors], Tensor], rows: Tensors, acted: Tensor) -> Tensor:
    """One number for each row of a fixed batch. It goes block by block, and spends nothing on the padding."""
    capacity = acted.shape[0]
    blocks = {name: tf.reshape(column, (-1, _BLOCK, *column.shape[1:])) for name, column in rows.items()}
    last_row = tf.reduce_max(tf.range(capacity) * tf.cast(acted, tf.int32)) + 1

    def add_block(index: Tensor, results: Tensor) -> tuple[Tensor, Tensor]:
        result = function({name: tf.gather(column, index) for name, column in blocks.items()})
        return index + 1, tf.tensor_scatter_nd_update(results, [[index]], result[None])

    start = (0, tf.zeros((capacity // _BLOCK, _BLOCK)))
    _, results = tf.while_loop(lambda index, _: index * _BLOCK <= last_row, add_block, start)
    return tf.reshape(results, (capacity,))


def shifted(values: Tensor, rows: int = 1) -> Tensor:
    """For each row, the value so many rows later."""
    return tf.pad(values[rows:], [[0, rows]])


def discounted_sums(values: Tensor, factors: Tensor) -> Tensor:
    """sum[t] = values[t] + factors[t] * sum[t + 1]. Each pass doubles the reach, so there is no loop over rows."""

    def double(reach: Tensor, sums: Tensor, factors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        later = tf.range(length) + reach
        inside, later = tf.cast(later < length, tf.float32), tf.minimum(later, length - 1)
        return 2 * reach, sums + factors * inside * tf.gather(sums, later), factors * tf.gather(factors, later)

    length = values.shape[0]
    return tf.while_loop(lambda reach, *_: reach < length, double, (1, values, factors))[1]
