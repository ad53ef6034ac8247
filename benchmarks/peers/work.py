"""What the peers' scripts share: the work that they are given, its environment, and their answer."""

import json
import sys
import time
from pathlib import Path

import gymnasium
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation


def read() -> dict:
    return json.loads(sys.argv[1])


def make_environment(settings: dict) -> gymnasium.Env:
    """Gymnasium's own, built as KubeRL builds it."""
    if "atari" not in settings:
        return gymnasium.make(settings["id"], disable_env_checker=True)
    options = {"frameskip": 1, "repeat_action_probability": 0.0, "obs_type": "grayscale"}
    game = gymnasium.make(f"ale_py:{settings['id']}", disable_env_checker=True, **options)
    return FrameStackObservation(AtariPreprocessing(game), settings["atari"]["stack"])


class Answer:
    def __init__(self, work: dict) -> None:
        self._file, self._marks = Path(work["folder"], "told.json"), []

    def mark(self, steps: int) -> None:
        self._marks.append((time.time(), int(steps)))

    def write(self, **figures: float) -> None:
        self._file.write_text(json.dumps({"marks": self._marks, **figures}))
