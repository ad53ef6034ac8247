"""Layers hold no weights: they make the initial ones, and are given the current ones on each call."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from gymnasium import spaces

from kuberl_trainer.arrays import Array, Arrays
from kuberl_trainer.environments.spaces import Leaf, categories
from kuberl_trainer.networks.ops import Ops, Tensor, Tensors


def orthogonal(random: np.random.Generator, rows: int, columns: int, gain: float) -> Array:
    q, r = np.linalg.qr(random.standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))
    return np.ascontiguousarray(gain * (q if rows >= columns else q.T), np.float32)


class Mlp:
    """Dense layers, the last one without an activation."""

    def __init__(self, name: str, sizes: Sequence[int], activation: str, output_gain: float) -> None:
        self._names = [(f"{name}/{index}/kernel", f"{name}/{index}/bias") for index in range(len(sizes) - 1)]
        self._sizes = sizes
        self._activation = activation
        self._gains = [math.sqrt(2)] * (len(sizes) - 2) + [output_gain]

    def initial_weights(self, random: np.random.Generator) -> Arrays:
        weights = {}
        for (kernel, bias), (inputs, outputs), gain in zip(
            self._names, pairwise(self._sizes), self._gains, strict=True
        ):
            weights[kernel] = orthogonal(random, inputs, outputs, gain)
            weights[bias] = np.zeros(outputs, np.float32)
        return weights

    def __call__(self, ops: Ops, weights: Tensors, x: Tensor) -> Tensor:
        activation = getattr(ops, self._activation)
        for kernel, bias in self._names[:-1]:
            x = activation(x @ weights[kernel] + weights[bias])
        kernel, bias = self._names[-1]
        return x @ weights[kernel] + weights[bias]


class Flatten:
    """One leaf of the observation as a vector: numbers as they are, pixels in 0..1, categories one-hot."""

    def __init__(self, leaf: Leaf) -> None:
        self._name = leaf.name
        self._elements = self.size = math.prod(leaf.shape)
        self._pixels = (
            leaf.space.dtype == np.uint8 and isinstance(leaf.space, spaces.Box) and leaf.space.high.max() == 255
        )
        self._categories: list[tuple[int, int]] = []
        if isinstance(leaf.space, spaces.Discrete | spaces.MultiDiscrete):
            sizes, starts = categories(leaf.space)
            self._categories = list(zip(sizes.tolist(), starts.tolist(), strict=True))
            self.size = int(sizes.sum())

    def __call__(self, ops: Ops, observations: Tensors) -> Tensor:
        x = ops.reshape(observations[self._name], (-1, self._elements))
        if self._categories:
            return ops.concat([ops.one_hot(x[:, i] - start, size) for i, (size, start) in enumerate(self._categories)])
        return ops.as_float(x) / 255 if self._pixels else ops.as_float(x)


class Encoder:
    """The whole observation as one vector."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self._parts = [Flatten(leaf) for leaf in leaves]
        self.size = sum(part.size for part in self._parts)

    def __call__(self, ops: Ops, observations: Tensors) -> Tensor:
        if len(self._parts) == 1:
            return self._parts[0](ops, observations)
        return ops.concat([part(ops, observations) for part in self._parts])
