"""Copies a trained layer into a layer of another size."""

from collections.abc import Sequence

import numpy as np

from kuberl_trainer.core.arrays import Array

# An axis consists of sections, such as an LSTM's four gates. Each has a size in the trained and in the new layer.
Sections = Sequence[tuple[int, int]]


def equal_sections(trained_size: int, new_size: int, count: int = 1) -> Sections:
    return [(trained_size // count, new_size // count)] * count


def with_overlap(new: Array, trained: Array, axes: Sequence[Sections], is_kernel: bool) -> Array:
    """Returns `new` with the first elements of each section replaced by the trained ones.

    In a kernel, the new inputs of a trained unit get the weight 0, so that a layer that has only grown computes what it
    did before. New units keep their random weights, because units that are all 0 would never learn.
    """
    sources, targets = zip(*map(_shared_indices, axes), strict=True)
    result = new.copy()
    if is_kernel:
        result[np.ix_(*targets[:-2], np.arange(new.shape[-2]), targets[-1])] = 0
    result[np.ix_(*targets)] = trained[np.ix_(*sources)]
    return result


def _shared_indices(sections: Sections) -> tuple[Array, Array]:
    """Returns the indices of the elements that both layers have, in the trained layer and in the new one."""
    starts = np.cumsum([(0, 0), *sections], axis=0)[:-1]
    pairs = np.concatenate(
        [start + np.arange(min(sizes))[:, None] for start, sizes in zip(starts, sections, strict=True)]
    )
    return pairs[:, 0], pairs[:, 1]
