"""The history of a run or a sweep as a table, for `kuberl history` and for the DataFrame in Python."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from kuberl.folders.markers import EPISODE_COLUMNS, HISTORY_COLUMNS
from kuberl.runs.opening import open_folder_of, open_run
from kuberl.runs.sweep_opening import open_sweep
from kuberl_trainer.run_folder.episode_history import read_episodes
from kuberl_trainer.run_folder.history import Row, read_history
from kuberl_trainer.stores.base import Store

# These columns come first, and are there even if the table has no value for them yet.
SWEEP_COLUMNS = ("trial", "seed")
_COUNTERS = ("time", "steps", "episodes", "updates", "seconds")
# A training row repeats the latest evaluation, which belongs to an earlier step.
_REPEATED = ("evaluationReturn", "bestEvaluationReturn")
_EVALUATION_NAMES = {"meanReturn": "evaluationReturn", "trainingReturn": "meanReturn"}


class Table(NamedTuple):
    columns: list[str]
    # A row leaves out the columns for which it has no value. The rows can be read only once.
    rows: Iterable[Row]


def history_table(run: str, episodes: bool) -> Table:
    """Has a row for each step that was recorded or evaluated, or with `episodes` a row for each training episode."""
    labelled: list[tuple[Row, str]] = [({}, run)]
    if sweep := open_sweep(run):
        record, locations = sweep
        seeds = record.sweep.spec.every_seed
        labelled = [({"trial": key.trial, "seed": seeds[key.seed_index]}, locations[key]) for key in sorted(locations)]

    def rows() -> Iterator[Row]:
        for labels, location in labelled:
            with closing(open_folder_of(location) if sweep else open_run(location)[0]) as store:
                yield from ({**row, **labels} for row in (read_episodes if episodes else _rows_by_step)(store))

    first = SWEEP_COLUMNS if sweep else ()
    if episodes:  # There may be millions, so they are not all held in memory.
        remaining = rows()
        beginning = list(itertools.islice(remaining, 1))  # A run that cannot be read fails before anything is printed.
        return Table([*first, *EPISODE_COLUMNS], itertools.chain(beginning, remaining))
    read = list(rows())
    return Table(list(dict.fromkeys(itertools.chain(first, HISTORY_COLUMNS, *read))), read)


def _rows_by_step(store: Store) -> list[Row]:
    rows = {
        row["steps"]: {name: value for name, value in row.items() if name not in _REPEATED}
        for row in read_history(store)
    }
    for evaluation in read_history(store, "evaluation"):
        named = {_evaluation_column(name): value for name, value in evaluation.items()}
        rows[evaluation["steps"]] = named | rows.get(evaluation["steps"], {})
    for row in rows.values():
        row.update({name: int(row[name]) for name in ("episodes", "updates") if name in row and row[name] % 1 == 0})
    return [rows[steps] for steps in sorted(rows)]


def _evaluation_column(name: str) -> str:
    return name if name in _COUNTERS else _EVALUATION_NAMES.get(name, f"evaluation/{name}")
