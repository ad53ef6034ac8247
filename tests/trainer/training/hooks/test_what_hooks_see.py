import statistics
from typing import ClassVar

import gymnasium
import pytest

import kuberl
from kuberl_api.manifest import read_document
from kuberl_trainer.run_folder.checkpoints import list_checkpoints
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from tests.support.isolation import isolated
from tests.support.training import train_here


class Counted(gymnasium.Wrapper):
    def reset(self, **options):
        self.count = 0
        return self.env.reset(**options)

    def step(self, action):
        self.count += 1
        return *self.env.step(action)[:4], {"count": self.count}


class Witness(kuberl.Hook):
    seen: ClassVar[dict] = {}

    def __init__(self, copy_to, fail_at=None):
        self.copy_to, self.fail_at = copy_to, fail_at
        self.seen.clear()
        self.seen.update(evaluations=[], checkpoints=[])

    def on_start(self, run):
        self.seen["manifest"] = run.manifest

    def on_fire(self, run):
        if run.steps == self.fail_at:
            run.fail("Because", "")

    def on_evaluation(self, run):
        self.seen["evaluations"].append(run.evaluation)

    def on_checkpoint(self, run):
        self.seen["checkpoints"].append((run.checkpoint, run.checkpoint_is_final))
        if run.checkpoint_is_final:
            self.seen["policy"] = kuberl.load_policy(run.copy_checkpoint(self.copy_to))


def train(tmp_path, kwargs="", **fields):
    hooks = f"[{{entryPoint: '{__name__}:Witness', kwargs: {{copy_to: {tmp_path / 'copy'}, {kwargs}}}}}]"
    with isolated():
        return train_here(tmp_path / "run", hooks=hooks, checkpoints="{every: {steps: 64}}", **fields), Witness.seen


@pytest.mark.slow
def test_a_hook_sees_the_manifest_each_evaluation_and_the_final_checkpoint(tmp_path):
    environment = f"{{id: CartPole-v1, wrappers: [{{entryPoint: '{__name__}:Counted'}}], infoKeys: [count]}}"

    result, seen = train(tmp_path, environment=environment, evaluation="{episodes: 3, every: {steps: 128}}")

    assert seen["manifest"] == read_document((tmp_path / "run/experiment.yaml").read_bytes())
    rows = read_history(FolderStore(tmp_path / "run"), "evaluation")
    assert [evaluation.steps for evaluation in seen["evaluations"]] == [128, 256]
    for evaluation, row in zip(seen["evaluations"], rows, strict=True):
        assert evaluation.mean_return == statistics.fmean(evaluation.returns) == row["meanReturn"]
        assert evaluation.returns == evaluation.lengths == [info["count"] for info in evaluation.infos]
        assert len(evaluation.returns) == 3
    *earlier, (final, is_final) = seen["checkpoints"]
    assert is_final and earlier and not any(flag for _, flag in earlier)
    [copy] = list_checkpoints(FolderStore(tmp_path / "copy"))
    assert (copy.name, copy.weights_digest) == (final, result.weights_digest)
    assert seen["policy"].action_space.n == 2


@pytest.mark.slow
def test_the_last_checkpoint_of_a_run_that_failed_is_not_final(tmp_path):
    _, seen = train(tmp_path, "fail_at: 64")

    assert [is_final for _, is_final in seen["checkpoints"]] == [False]


@pytest.mark.full
def test_a_copy_of_a_checkpoint_with_a_replay_leaves_the_replay_out_and_still_acts(tmp_path):
    agent = "{dqn: {stepsPerUpdate: 64, replay: {capacity: 1000, checkpoint: true}}}"

    _, seen = train(tmp_path, agent=agent, stop="{steps: 64}")

    assert list((tmp_path / "run").rglob("state.safetensors"))
    assert not list((tmp_path / "copy").rglob("state.safetensors"))
    assert seen["policy"].act(seen["policy"].observation_space.sample()) in (0, 1)


def test_a_copy_overwrites_nothing(tmp_path):
    (tmp_path / "experiment.yaml").write_text("mine")
    run = kuberl.Run("test", "")
    run.attach(FolderStore(tmp_path / "run"), {})
    with pytest.raises(ValueError, match="no checkpoint to copy yet"):
        run.copy_checkpoint(tmp_path / "copy")

    run.checkpoint = "one"
    with pytest.raises(ValueError, match="is not empty"):
        run.copy_checkpoint(tmp_path)
