"""A hook that logs a run's settings, metrics, evaluations and final policy to Weights & Biases."""

import tempfile

import wandb

from kuberl import Hook, Run

# Only these fields are sent, because `env` and the hooks' arguments may hold secrets.
SETTINGS = ("seed", "environment", "filters", "agent", "network", "rollouts", "stop")


class WeightsAndBiases(Hook):
    def __init__(self, project: str) -> None:
        self.project = project
        self.id: str | None = None

    def on_start(self, run: Run) -> None:
        config = {field: run.manifest["spec"][field] for field in SETTINGS}
        self.tracked = wandb.init(project=self.project, name=run.name, id=self.id, resume="allow", config=config)
        self.id = self.tracked.id
        # W&B's own step can only rise, and an evaluation ends after training has moved on. So each has its own axis.
        self.tracked.define_metric("training/*", step_metric="training/steps")
        self.tracked.define_metric("evaluation/*", step_metric="evaluation/steps")

    def on_fire(self, run: Run) -> None:
        metrics = {name: value for name, value in run.metrics.items() if "evaluationreturn" not in name.lower()}
        self.tracked.log({f"training/{name}": value for name, value in (metrics | {"steps": run.steps}).items()})

    def on_evaluation(self, run: Run) -> None:
        self.tracked.log(
            {
                "evaluation/steps": run.evaluation.steps,
                "evaluation/meanReturn": run.evaluation.mean_return,
                "evaluation/returns": wandb.Histogram(run.evaluation.returns),
            }
        )

    def on_end(self, run: Run) -> None:
        if run.ending.phase != "Succeeded":  # Otherwise the final checkpoint is still to come.
            self.tracked.finish(exit_code=1 if run.ending.phase == "Failed" else 0)

    def on_checkpoint(self, run: Run) -> None:
        if run.checkpoint_is_final:
            with tempfile.TemporaryDirectory() as folder:
                self.tracked.log_artifact(str(run.copy_checkpoint(folder)), name=run.name, type="model")
                self.tracked.finish()

    # With these two, a resumed run goes on as the same W&B run.
    def state(self) -> dict[str, str | None]:
        return {"id": self.id}

    def restore(self, state: dict[str, str | None]) -> None:
        self.id = state["id"]
