"""Agents see every action space as two arrays; this turns them into the environment's actions.

`discrete` holds one index, from 0, for each choice in the space. `continuous` holds one number for each
element of a Box, with -1 and 1 standing for its bounds.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from kuberl_trainer.arrays import Array, Arrays
from kuberl_trainer.environments.spaces import Leaf, assemble, categories, leaves

# Some environments write "no bound" as the largest float.
_LARGEST_REAL_BOUND = 1e30

_Reader = Callable[[Arrays], Sequence[Any] | Array]


def bounded_elements(box: spaces.Box) -> Array:
    return (box.low.astype(np.float64) > -_LARGEST_REAL_BOUND) & (box.high.astype(np.float64) < _LARGEST_REAL_BOUND)


class Actions:
    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.choice_sizes: list[int] = []
        self.continuous_size = 0
        self.is_bounded = True
        self._nested = isinstance(space, spaces.Dict | spaces.Tuple)
        self._readers = [
            self._add_box(leaf.space) if isinstance(leaf.space, spaces.Box) else self._add_choices(leaf)
            for leaf in leaves(space, "action")
        ]
        # [choices, widest choice]: false where a narrower choice has no such value.
        self.possible: Array = np.arange(max(self.choice_sizes, default=0)) < np.array(self.choice_sizes, int)[:, None]

    def for_environments(self, actions: Arrays) -> Sequence[Any] | Array:
        """One value of the space for each row."""
        if not self._nested:
            return self._readers[0](actions)
        rows = zip(*(read(actions) for read in self._readers), strict=True)
        return [assemble(self.space, iter(row)) for row in rows]

    def _add_choices(self, leaf: Leaf) -> _Reader:
        sizes, starts = categories(leaf.space)
        first = len(self.choice_sizes)
        self.choice_sizes += sizes.tolist()
        if isinstance(leaf.space, spaces.Discrete):
            # Plain ints: environments check them several times faster than NumPy's.
            start = int(starts[0])
            return lambda actions: [index + start for index in actions["discrete"][:, first].tolist()]
        columns = slice(first, len(self.choice_sizes))
        return lambda actions: (
            (actions["discrete"][:, columns] + starts).reshape(-1, *leaf.shape).astype(leaf.space.dtype)
        )

    def _add_box(self, box: spaces.Box) -> _Reader:
        low, high = box.low.astype(np.float64), box.high.astype(np.float64)
        bounded = bounded_elements(box)
        self.is_bounded &= bool(bounded.all())
        unit_low, unit_high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        centre, radius = (unit_high + unit_low) / 2, (unit_high - unit_low) / 2
        columns = slice(self.continuous_size, self.continuous_size + low.size)
        self.continuous_size += low.size
        whole = not np.issubdtype(box.dtype, np.floating)

        def read(actions: Arrays) -> Array:
            values = actions["continuous"][:, columns].reshape(-1, *box.shape) * radius + centre
            inside: Array = np.minimum(np.maximum(np.rint(values) if whole else values, low), high)
            return inside.astype(box.dtype)

        return read
