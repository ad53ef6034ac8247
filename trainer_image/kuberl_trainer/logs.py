"""The form of a log line, and the copy of the trainer's log that goes to the run folder."""

import logging
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

LOGGER = logging.getLogger("kuberl_trainer")
FORMAT = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
FORMAT.converter = time.gmtime
_MOST_WAITING_LINES = 10_000


def log_to(handler: logging.Handler, level: int = logging.INFO) -> None:
    LOGGER.setLevel(logging.INFO)
    handler.setLevel(level)
    LOGGER.addHandler(handler)
    LOGGER.propagate = False  # TensorFlow, or the user's code, may give the root logger a handler.


def plain_lines() -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(FORMAT)
    return handler


class _Capture(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=_MOST_WAITING_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(FORMAT.format(record))


@contextmanager
def captured() -> Iterator[deque[str]]:
    capture = _Capture()
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(capture)
    try:
        yield capture.lines
    finally:
        LOGGER.removeHandler(capture)
