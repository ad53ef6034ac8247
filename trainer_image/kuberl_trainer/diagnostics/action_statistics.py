"""Statistics of the agent's recent actions. Older ones say little, because the policy changes."""

import numpy as np

from kuberl_api.statistics import ActionSummary
from kuberl_trainer.core.actions import Actions
from kuberl_trainer.core.arrays import Array, Arrays
from kuberl_trainer.core.state import State
from kuberl_trainer.diagnostics.running_summary import RunningSummary

MAX_LISTED_ELEMENTS = 32
MAX_LISTED_VALUES = 20
_RECENT_ROWS = 1024
# A squashed action only approaches its bound.
_AT_A_BOUND = 0.99


class ActionStatistics:
    def __init__(self, actions: Actions) -> None:
        self._is_bounded = actions.is_bounded
        sizes = {"discrete": len(actions.choice_sizes), "continuous": actions.continuous_size}
        self.column_names = [kind for kind, size in sizes.items() if size]
        self._recent: Arrays = {}

    def add(self, actions: Arrays, sampled_rows: Array) -> None:
        for kind, rows in actions.items():
            new = rows[sampled_rows].reshape(len(sampled_rows), -1)[:, :MAX_LISTED_ELEMENTS]
            self._recent[kind] = np.concatenate([self._recent.get(kind, new[:0]), new])[-_RECENT_ROWS:]

    def summaries(self) -> list[ActionSummary]:
        columns = [(kind, column) for kind, rows in self._recent.items() for column in rows.T]
        names = [f"action[{index}]" for index in range(len(columns))] if len(columns) > 1 else ["action"]
        return [
            (self._of_choices if kind == "discrete" else self._of_numbers)(name, column)
            for name, (kind, column) in zip(names, columns, strict=False)
        ]

    def _of_choices(self, name: str, choices: Array) -> ActionSummary:
        values, counts = np.unique(choices, return_counts=True)
        listed = np.sort(np.argsort(-counts, kind="stable")[:MAX_LISTED_VALUES])
        return ActionSummary(name=name, shares={int(values[i]): float(counts[i] / len(choices)) for i in listed})

    def _of_numbers(self, name: str, numbers: Array) -> ActionSummary:
        values = RunningSummary(1)
        # The environment gets the action clipped to its bounds.
        values.add(np.clip(numbers, -1, 1)[:, None] if self._is_bounded else numbers[:, None])
        at_bounds = float(np.mean(np.abs(numbers) >= _AT_A_BOUND)) if self._is_bounded else None
        return ActionSummary(name=name, values=values.summary(), at_bounds_share=at_bounds)

    def state(self) -> State:
        return dict(self._recent)

    def restore(self, state: State) -> None:
        self._recent = dict(state)
