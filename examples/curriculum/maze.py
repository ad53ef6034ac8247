"""A maze that pays only at its exit. From the entrance, random moves never get there in time."""

import gymnasium

ROWS = [
    "S......",
    "######.",
    ".......",
    ".######",
    ".......",
    "######.",
    "E......",
]
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def cells_from_the_exit():
    """The open cells, in order of their distance from the exit."""
    cells = {(row, column) for row, line in enumerate(ROWS) for column, sign in enumerate(line) if sign != "#"}
    path = [(row, column) for row, column in cells if ROWS[row][column] == "E"]
    for row, column in path:
        path += [cell for up, right in MOVES if (cell := (row + up, column + right)) in cells and cell not in path]
    return path


class Maze(gymnasium.Env):
    def __init__(self):
        self.path = cells_from_the_exit()
        self.observation_space = gymnasium.spaces.Discrete(len(self.path))
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.distance = (options or {}).get("distance", len(self.path) - 1)
        return self.distance, {}

    def step(self, action):
        (row, column), (up, right) = self.path[self.distance], MOVES[action]
        if (row + up, column + right) in self.path:
            self.distance = self.path.index((row + up, column + right))
        is_out = self.distance == 0
        return self.distance, float(is_out), is_out, False, {"is_success": is_out}
