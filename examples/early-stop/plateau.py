"""A hook that stops a run once its training return no longer improves."""

import math

from kuberl import Hook, Run


class StopOnPlateau(Hook):
    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.best, self.checks_since_best = -math.inf, 0

    def on_fire(self, run: Run) -> None:
        if (current := run.metrics.get("meanReturn")) is None:  # No episode has ended yet.
            return
        self.checks_since_best = 0 if current > self.best else self.checks_since_best + 1
        self.best = max(self.best, current)
        run.log("checksSinceBest", self.checks_since_best)
        if self.checks_since_best >= self.patience:
            run.stop(f"The return has not passed {self.best:.4g} in {self.patience} checks.")

    # With these two, the count carries on after a resume.
    def state(self) -> dict[str, float]:
        return {"best": self.best, "checks": self.checks_since_best}

    def restore(self, state: dict[str, float]) -> None:
        self.best, self.checks_since_best = state["best"], int(state["checks"])
