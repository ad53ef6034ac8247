"""Statistics of the observations that reach the trainer."""

import math
from collections.abc import Iterator

import numpy as np
from gymnasium import spaces

from kuberl_api.statistics import ObservationSummary
from kuberl_trainer.core import arrays
from kuberl_trainer.core.arrays import Array, Arrays
from kuberl_trainer.core.spaces import Leaf, is_pixels
from kuberl_trainer.core.state import State
from kuberl_trainer.diagnostics.running_summary import RunningSummary
from kuberl_trainer.filters.learner_filters import newest_frame
from kuberl_trainer.interfaces import Problem

# These limits bound the time, the memory and the size of experience-statistics.json, whatever the observation's size.
MAX_PARTS = 64
MAX_TRACKED_ELEMENTS = 1024
MAX_LISTED_ELEMENTS = 32
_MAX_VALUES_PER_SAMPLE = 32_768
# A value counts as outside its bounds only if it passes them by this share of their distance.
_BOUND_TOLERANCE = 0.01


class ObservationStatistics:
    def __init__(self, problem: Problem) -> None:
        normalized = problem.learner_filters.normalized
        self._parts = {leaf.name: _Part(leaf, leaf.name in normalized) for leaf in problem.frames.leaves[:MAX_PARTS]}
        # These include the action mask, which can be all that tells one state from another.
        self.column_names = [leaf.name for leaf in problem.frames.parts]
        self.is_constant, self._digest_of_the_first = True, ""

    def add(self, observations: Arrays, sampled_rows: Array) -> None:
        for name, part in self._parts.items():
            part.add(observations[name], sampled_rows)
        if self.is_constant:
            first = {name: rows[sampled_rows[0]] for name, rows in observations.items()}
            digest = arrays.digest({name: np.atleast_1d(value) for name, value in first.items()})
            self._digest_of_the_first = self._digest_of_the_first or digest
            are_equal = all((rows == first[name]).all() for name, rows in observations.items())
            self.is_constant = are_equal and digest == self._digest_of_the_first

    def summaries(self) -> list[ObservationSummary]:
        return [summary for part in self._parts.values() for summary in part.summaries()]

    def state(self) -> State:
        parts = {name: part.values.state() | {"outside": part.outside} for name, part in self._parts.items()}
        return {"parts": parts, "isConstant": self.is_constant, "first": self._digest_of_the_first}

    def restore(self, state: State) -> None:
        self.is_constant, self._digest_of_the_first = state["isConstant"], state["first"]
        for name, part in self._parts.items():
            part.values.restore(state["parts"][name])
            part.outside = state["parts"][name]["outside"]


class _Part:
    """One array of the observation. Of a large one, evenly spaced elements are tracked."""

    def __init__(self, leaf: Leaf, is_normalized: bool) -> None:
        self._leaf, self._size = leaf, math.prod(leaf.shape)
        count = min(self._size, MAX_TRACKED_ELEMENTS)
        self._elements = np.linspace(0, self._size - 1, count).round().astype(int)
        self.values, self.outside = RunningSummary(count), np.zeros(count)
        self._is_unscaled = isinstance(leaf.space, spaces.Box) and not (is_normalized or is_pixels(leaf))
        self._low, self._high = np.full(count, -np.inf), np.full(count, np.inf)
        if isinstance(box := leaf.space, spaces.Box):
            low, high = (bound.ravel()[self._elements].astype(np.float64) for bound in (box.low, box.high))
            margin = _BOUND_TOLERANCE * np.where(np.isfinite(high - low), high - low, 1)
            self._low, self._high = low - margin, high + margin

    def add(self, observations: Array, rows: Array) -> None:
        if self._size:
            rows = rows[: _MAX_VALUES_PER_SAMPLE // len(self._elements)]
            values = newest_frame(observations[rows], self._leaf.shape).reshape(len(rows), -1)[:, self._elements]
            self.values.add(values)
            self.outside = self.outside + ((values < self._low) | (values > self._high)).sum(0)

    def summaries(self) -> Iterator[ObservationSummary]:
        if self._size <= MAX_LISTED_ELEMENTS:
            yield from map(self._summary_of_one, range(self._size))
            return
        yield self._summary(self._name, slice(None), self._size)
        # A single element that is too large or out of bounds would vanish in the summary of all.
        if self._is_unscaled:
            yield self._summary_of_one(largest := int(self.values.typical_sizes.argmax()))
            if self.outside.max() > self.outside[largest]:
                yield self._summary_of_one(int(self.outside.argmax()))

    @property
    def _name(self) -> str:
        return f"observation.{self._leaf.name}" if self._leaf.name else "observation"

    def _summary_of_one(self, column: int) -> ObservationSummary:
        index = np.unravel_index(self._elements[column], self._leaf.shape)
        return self._summary(self._name + (f"[{', '.join(map(str, index))}]" if index else ""), column, 1)

    def _summary(self, name: str, columns: int | slice, elements: int) -> ObservationSummary:
        return ObservationSummary(
            **self.values.summary(columns).model_dump(by_alias=False),
            name=name,
            key=self._leaf.name,
            elements=elements,
            is_unscaled=self._is_unscaled,
            outside_share=float(np.mean(self.outside[columns]) / self.values.moments.samples),
        )
