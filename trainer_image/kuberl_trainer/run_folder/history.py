"""The history of a run: rows of numbers, as JSON Lines and as TensorBoard's event files."""

import io
import json
import math
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import TypeAdapter

from kuberl_api.report import TARGET_REACHED
from kuberl_api.schema import MAX_COUNT
from kuberl_api.text import encodable
from kuberl_trainer.run_folder import reading
from kuberl_trainer.run_folder.attempts import attempts_with, read_origin, read_result
from kuberl_trainer.stores.base import Store

Series = Literal["training", "evaluation"]
SERIES: tuple[Series, ...] = ("training", "evaluation")
# Every row has `steps`, and `time` in seconds since 1970.
Row = Mapping[str, float]
# In a training row, this prefix and a phase's name give the trainer's total seconds in that phase.
PHASE_PREFIX = "seconds/"
_ROW = TypeAdapter(dict[str, float])


class Segments:
    """Turns one attempt's rows of one series into files that are never changed again."""

    def __init__(self, series: Series, attempt: str) -> None:
        self._series, self._attempt = series, attempt
        self._count = 0

    def files(self, rows: Sequence[Row]) -> dict[str, bytes]:
        self._count += 1
        name = f"{self._attempt}-{self._count:06d}"
        return {
            f"metrics/{self._series}/{name}.jsonl": "".join(json.dumps(row) + "\n" for row in rows).encode(),
            f"tensorboard/{self._series}/events.out.tfevents.{name}": self._event_file(rows),
        }

    def _event_file(self, rows: Sequence[Row]) -> bytes:
        # Imported here, because readers of the history do not need them.
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        events = [Event(wall_time=rows[0]["time"], file_version="brain.Event:2")]
        if self._count == 1:
            # A START event makes TensorBoard drop what earlier attempts wrote from this step on.
            start = SessionLog(status=SessionLog.START)
            events.append(Event(wall_time=rows[0]["time"], step=int(rows[0]["steps"]), session_log=start))
        for row in rows:
            events.append(event := Event(wall_time=row["time"], step=int(row["steps"])))
            for name, value in row.items():
                if name not in ("steps", "time"):
                    event.summary.value.add(tag=encodable(name), simple_value=value)
        file = io.BytesIO()
        writer = RecordWriter(file)
        for event in events:
            writer.write(event.SerializeToString())
        return file.getvalue()


def read_history(store: Store, series: Series = "training") -> list[Row]:
    """Returns the history of the newest attempt and of those that it resumed from, ordered by steps."""
    files = surviving_files(store, f"metrics/{series}/")
    by_steps = {row["steps"]: row for key, limit in files for row in _rows(store, key) if row["steps"] <= limit}
    return [by_steps[steps] for steps in sorted(by_steps)]


def surviving_files(store: Store, folder: str) -> list[tuple[str, float]]:
    """Lists the files of the newest attempt and of those that it resumed from, oldest first.

    Each comes with the last step that still counts in it. What a killed trainer wrote after its last checkpoint does
    not count, because those steps were trained again.
    """
    keys = store.list(folder)
    attempts = attempts_with(store, "start.json")
    files: list[tuple[str, float]] = []
    attempt, result = attempts[-1] if attempts else None, read_result(store)
    # A run that met its target went back to the weights that were evaluated.
    limit = result.steps if result and result.reason == TARGET_REACHED else math.inf
    while attempt is not None:
        files = [(key, limit) for key in keys if key.startswith(f"{folder}{attempt}-")] + files
        origin = read_origin(store, attempt)
        attempt, limit = (origin.attempt, min(limit, origin.steps)) if origin else (None, limit)
    return files


def _rows(store: Store, key: str) -> list[Row]:
    with reading(store, key, " Delete it to do without its rows."):
        rows = [_ROW.validate_json(line, strict=True) for line in (store.get(key) or b"").splitlines()]
        if not all(0 <= row["steps"] <= MAX_COUNT for row in rows):
            raise ValueError
        return [row | {"steps": int(row["steps"])} for row in rows]
