"""A small Sokoban: push every box onto a goal. Each episode has a new level, and one careless push can ruin it."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces


class Sokoban(gymnasium.Env):
    """Cells are numbered row by row, with a ring of walls around the room."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 4}
    action_space = spaces.Discrete(4)

    def __init__(self, size: int = 6, boxes: int = 2, walls: int = 4, render_mode: str | None = None) -> None:
        self.width, self.box_count, self.wall_count, self.render_mode = size + 2, boxes, walls, render_mode
        self.moves = (-self.width, self.width, -1, 1)  # Up, down, left, right.
        self.room = [row * self.width + column for row in range(1, size + 1) for column in range(1, size + 1)]
        # Planes of floor, goals, boxes and the player.
        self.observation_space = spaces.Box(0, 1, (size, size, 4), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        while not self._make_level():
            pass
        return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        move, placed = self.moves[action], len(self.boxes & self.goals)
        if self._can_move(move):
            self.player += move
            if self.player in self.boxes:
                self.boxes = self.boxes - {self.player} | {self.player + move}
        solved = self.boxes == self.goals
        reward = len(self.boxes & self.goals) - placed + 5 * solved - 0.02
        return self._observe(), reward, solved, False, {"solved": solved}

    def action_masks(self) -> list[bool]:
        allowed = [self._can_move(move) for move in self.moves]
        return allowed if any(allowed) else [True] * 4

    # All that a planner needs. Nothing here is ever changed in place, so nothing has to be copied.
    def clone_state(self) -> tuple:
        return self.floor, self.goals, self.scenery, self.boxes, self.player

    def restore_state(self, state: tuple) -> None:
        self.floor, self.goals, self.scenery, self.boxes, self.player = state

    def render(self) -> np.ndarray:
        floor, goals, boxes, player = (np.pad(plane, 1) > 0 for plane in np.moveaxis(self._observe(), 2, 0))
        colours = [(40, 90, 200), (60, 160, 80), (200, 140, 50), (240, 170, 170), (235, 235, 235)]
        masks = [plane[..., None] for plane in (player, boxes & goals, boxes, goals, floor)]
        return np.select(masks, colours, 70).astype(np.uint8)

    def _can_move(self, move: int) -> bool:
        ahead, beyond = self.player + move, self.player + 2 * move
        return ahead in self.floor and (ahead not in self.boxes or (beyond in self.floor and beyond not in self.boxes))

    def _make_level(self) -> bool:
        """Walks backwards from the solved level and pulls boxes, so that every level can be solved."""
        cells = self.np_random.permutation(self.room)[self.wall_count :].tolist()
        self.floor, self.player = frozenset(cells), cells[-1]
        self.goals = self.boxes = frozenset(cells[: self.box_count])
        for move in self.np_random.choice(self.moves, 150).tolist():
            if self.player + move in self.floor and self.player + move not in self.boxes:
                if self.player - move in self.boxes:
                    self.boxes = self.boxes - {self.player - move} | {self.player}
                self.player += move
                if not self.boxes & self.goals and self.np_random.random() < 0.1:
                    break
        self.scenery = np.zeros((self.width**2, 4), np.float32)
        self.scenery[cells, 0] = self.scenery[list(self.goals), 1] = 1
        return not self.boxes & self.goals

    def _observe(self) -> np.ndarray:
        planes = self.scenery.copy()
        planes[self.player, 3] = 1
        for box in self.boxes:
            planes[box, 2] = 1
        return planes.reshape(self.width, self.width, 4)[1:-1, 1:-1]
