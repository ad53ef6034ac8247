"""What must hold after any faults."""

from kuberl_trainer.run_folder.attempts import attempts_with, read_origin, read_result
from kuberl_trainer.run_folder.checkpoints import KEY, best_first, list_checkpoints, read_snapshot
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from tests.cluster import local_lab
from tests.cluster.chaos.runs import STEPS_PER_UPDATE
from tests.cluster.kubectl import eventually

# Chance is 22. DQN's policy comes and goes, so it is the best evaluation that counts.
LEARNED = {"ppo": 475, "dqn": 200}


def audit(run, folder):
    """Gives the run's history."""
    run.namespace.wait(run.name, "Complete")
    status = run.namespace.status(run.name)
    assert status.get("failures", 0) == run.kills, "only a killed trainer counts as a failure"
    assert status["progress"]["bestEvaluationReturn"] >= LEARNED[run.name], status["progress"]

    run.namespace.plugin("fetch", run.name, "--out", folder)
    store = FolderStore(folder)
    _check_checkpoints(store, run.seen)
    history = read_history(store)
    assert [row["updates"] for row in history] == list(range(1, len(history) + 1))
    assert all(row["steps"] == row["updates"] * STEPS_PER_UPDATE for row in history)
    for column in ("episodes", "seconds", "time"):
        assert [row[column] for row in history] == sorted(row[column] for row in history), column
    assert history[-1]["steps"] == read_result(store).steps == status["progress"]["steps"]
    return history


def _check_checkpoints(store, seen):
    checkpoints = list_checkpoints(store)
    folders = {KEY.fullmatch(key)["name"] for key in store.list("checkpoints/")}
    assert folders == {checkpoint.name for checkpoint in checkpoints}, "an unfinished checkpoint was left"
    for checkpoint in checkpoints:
        read_snapshot(store, checkpoint)
    evaluations = [row["meanReturn"] for row in read_history(store, "evaluation")]
    assert best_first(checkpoints)[0].evaluation_return >= max(evaluations), "the best checkpoint was lost"

    # Each checkpoint that was once the newest must lie on the way to the final policy.
    last = attempts_with(store, "start.json")[-1]
    reached, origin = {last: checkpoints[-1].progress.steps}, read_origin(store, last)
    while origin:
        reached[origin.attempt], origin = origin.steps, read_origin(store, origin.attempt)
    for name in seen:
        attempt, steps, _ = name.rsplit("-", 2)
        assert reached.get(attempt, -1) >= int(steps), f"the run went on from before checkpoint {name}: {reached}"


def check_that_nothing_leaked(namespace, runs):
    trainers = sorted(f"pod/{namespace.status(run.name)['trainerPod']}" for run in runs)
    eventually(lambda: namespace.names("pods,jobs", "kuberl.dev/experiment") == trainers)
    eventually(lambda: not any("kuberl_trainer" in command for command in local_lab.commands()))
    assert list(local_lab.VOLUMES.glob(f"*/{namespace.name}/**/.unfinished-*")) == []
    namespace.kubectl("delete", "rlexp", "--all")
    eventually(lambda: not namespace.names("pods,services,secrets,networkpolicies", "kuberl.dev/experiment"))
