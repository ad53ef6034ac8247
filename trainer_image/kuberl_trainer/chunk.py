"""The one unit of experience."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kuberl_trainer.arrays import Array, Arrays, MalformedError, below

_FLAGS = ("acted", "terminated", "truncated")


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of several streams, one stream's part after the other.

    A row holds an observation, the action taken on it, and the reward and flags that followed. The next row
    always holds the observation that came of it. For that there are masked rows, with `acted` false and an
    observation alone: one after each episode's last step, with its true final observation, and one at the end of
    each part, with the observation that the stream acts on next.

    Besides the flags and `reward`, the columns are `observation/*`, `action/*` and the actor's own `extra/*`.
    """

    columns: Arrays
    lengths: Array  # The rows of each part.

    @property
    def steps(self) -> int:
        return int(np.count_nonzero(self.columns["acted"]))

    @property
    def observations(self) -> Arrays:
        return below("observation", self.columns)

    def check(self) -> None:
        """Raises unless it is all that the docstring says."""
        lengths = self.lengths
        if lengths.ndim != 1 or lengths.dtype != np.int64 or not lengths.size or lengths.min() < 1:
            raise MalformedError("a chunk's lengths are not positive whole numbers")
        rows = sum(lengths.tolist())
        if any(column.shape[:1] != (rows,) for column in self.columns.values()):
            raise MalformedError("a chunk's columns differ in length")
        for name, dtype in (*((flag, np.bool_) for flag in _FLAGS), ("reward", np.float32)):
            if name not in self.columns or self.columns[name].dtype != dtype or self.columns[name].ndim != 1:
                raise MalformedError(f"a chunk has no proper column {name}")
        acted = self.columns["acted"]
        ended = self.columns["terminated"] | self.columns["truncated"]
        if acted[np.cumsum(lengths) - 1].any() or (ended[:-1] & acted[1:]).any():
            raise MalformedError("a chunk has a step without its next observation")

    def layout(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        return {name: (column.dtype.name, column.shape[1:]) for name, column in self.columns.items()}


def side_by_side(chunks: Sequence[Chunk]) -> Chunk:
    """One chunk with the parts of all."""
    if len(chunks) == 1:
        return chunks[0]
    columns = {name: np.concatenate([chunk.columns[name] for chunk in chunks]) for name in chunks[0].columns}
    return Chunk(columns, np.concatenate([chunk.lengths for chunk in chunks]))


def join(chunks: Sequence[Chunk]) -> Chunk:
    """Joins consecutive chunks of the same streams, so that no seam shows in a stream's part."""
    if len(chunks) == 1:
        return chunks[0]
    both = side_by_side(chunks)
    streams = len(chunks[0].lengths)
    stream_of_row = np.repeat(np.tile(np.arange(streams), len(chunks)), both.lengths)
    # The masked row that ends a part is the first row of the stream's next part.
    seams = np.cumsum(both.lengths)[:-streams] - 1
    kept = np.delete(np.arange(len(stream_of_row)), seams)
    order = kept[np.argsort(stream_of_row[kept], kind="stable")]
    return Chunk({name: column[order] for name, column in both.columns.items()}, np.bincount(stream_of_row[kept]))
