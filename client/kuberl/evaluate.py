"""`kuberl evaluate`."""

import contextlib
import json
import logging
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from kuberl.trained import Trained
from kuberl.video import check_video_file, film
from kuberl_api.errors import InputError
from kuberl_trainer import building, logs
from kuberl_trainer.evaluation.play import play
from kuberl_trainer.run_folder.checkpoints import Checkpoint
from kuberl_trainer.transport.messages import Evaluated


@dataclass(frozen=True)
class Scores:
    checkpoint: Checkpoint
    played: Evaluated

    def as_json(self) -> str:
        scores = {
            "meanReturn": statistics.fmean(self.played.returns),
            "returns": self.played.returns,
            "lengths": self.played.lengths,
        }
        return json.dumps(
            scores
            | {"info": self.played.info, "checkpoint": self.checkpoint.name, "steps": self.checkpoint.progress.steps}
        )

    def as_text(self) -> str:
        returns = self.played.returns
        return (
            f"Mean return {statistics.fmean(returns):.5g} over {len(returns)} episodes "
            f"(deviation {statistics.pstdev(returns):.3g}, from {min(returns):.5g} to {max(returns):.5g}), "
            f"with the policy at {self.checkpoint.progress.steps:,} steps"
        ) + "".join(f"\n{key}: {value:.5g}" for key, value in self.played.info.items())


def evaluate_run(run: str, episodes: int | None, checkpoint: str, seed: int | None, video: Path | None) -> Scores:
    logs.log_to(logs.plain_lines(), logging.WARNING)
    if video:
        check_video_file(video)
    trained = Trained(run, checkpoint)
    if video and trained.spec.environment.unity:
        raise InputError("--video: a Unity player sends no picture of its scene. Record its window instead.")
    if episodes:
        trained.evaluate_with(episodes=episodes)
    # What the environment prints must not spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr), building.keeping_the_editor(trained.spec):
        trained.agent_with_environment()
        if not video:
            return Scores(trained.checkpoint, play(trained.spec, trained.weights, other_seed=seed))
        played = film(trained.spec, trained.weights, seed, video)
        print(f"The first episode is in {video}")
        return Scores(trained.checkpoint, played)
