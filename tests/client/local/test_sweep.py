"""A sweep on this machine, as a process."""

import json
import signal

import psutil
import pytest

from tests.support.command import finish, is_gone, kuberl, start_kuberl, wait_until
from tests.support.sweeps import QUIZ, RATE, TEMPLATE, USELESS_AND_USEFUL, sweep_object

pytestmark = pytest.mark.slow


def results_in(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("trials/*/result.json"))]


def test_a_killed_sweep_goes_on_picks_the_useful_rate_and_is_reported(tmp_path):
    (tmp_path / "quiz.py").write_text(QUIZ)
    (tmp_path / "sweep.yaml").write_text(json.dumps(sweep_object(**USELESS_AND_USEFUL)))
    out, command = tmp_path / "my sweep", ("run", "sweep.yaml", "--out", "my sweep")

    process = start_kuberl(*command, cwd=tmp_path)
    try:
        wait_until(lambda: len(list(out.glob("trials/*"))) == 4, "the second trial has begun")
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    finally:
        finish(process)
    wait_until(lambda: all(map(is_gone, children)), "its runs have stopped")

    (tmp_path / "quiz.py").write_text(f"{QUIZ}# An edit.")
    assert "the code has changed" in kuberl(*command, cwd=tmp_path).stderr
    done = kuberl(*command, "--resume", cwd=tmp_path)
    result = json.loads((out / "result.json").read_text())
    assert (done.returncode, result["best"]) == (0, {"trial": 1, "parameters": {RATE: 0.01}, "objective": 3}), (
        done.stderr
    )
    assert [run["attempts"] for run in results_in(out)][:2] == [1, 1]
    assert "Trial 0" not in done.stderr
    assert f"1  3 ± 0             {RATE}=0.01" in done.stdout

    again = kuberl(*command, cwd=tmp_path)
    assert (again.stdout, again.stderr) == (done.stdout, "")
    assert "holds another sweep" in kuberl(*command, "--set", "spec.seeds=[1]", cwd=tmp_path).stderr
    assert "RLExperiment rates-best is valid" in kuberl("validate", out / "best.yaml", cwd=tmp_path).stdout
    assert "4 runs in 2 groups" in kuberl("report", out, cwd=tmp_path).stdout
    assert "name: rates-best" in (tmp_path / "report.html").read_text()


GIVES_UP = """
def give_up(run):
    if run.metrics["learningRate"] < 1e-6:
        run.stop("Hopeless.")
"""


def test_a_run_that_a_hook_ended_does_not_win_as_the_soonest_even_in_a_folder_of_the_first_release(tmp_path):
    template = USELESS_AND_USEFUL["template"] | {
        "hooks": [{"entryPoint": "quiz:give_up"}],
        "stop": {"steps": 640, "evaluationReturn": 3},
    }
    sweep = USELESS_AND_USEFUL | {
        "template": template,
        "seeds": [3],
        "objective": {"figure": "steps", "goal": "Minimize"},
    }
    (tmp_path / "quiz.py").write_text(QUIZ + GIVES_UP)
    (tmp_path / "sweep.yaml").write_text(json.dumps(sweep_object(**sweep)))
    command, file = ("run", "sweep.yaml", "--out", "out"), tmp_path / "out/result.json"

    done = kuberl(*command, cwd=tmp_path)

    assert "The best trial is number 1" in done.stdout, done.stdout + done.stderr
    assert f"{RATE}=1e-12 (missed the target)" in done.stdout

    result = json.loads(file.read_text())
    for part in (result, *result["runs"]):
        del part["missedTarget"]
    file.write_text(json.dumps(result | {"best": {"trial": 0, "parameters": {RATE: 1e-12}, "objective": 64}}))
    assert kuberl(*command, cwd=tmp_path).stdout == done.stdout


def test_failed_trials_are_told_with_their_cause_and_retried_by_the_same_command(tmp_path):
    ids = [{"path": "environment.id", "values": ["Cartpole-v1", "Nothing-v0", "Never-v0"]}]
    (tmp_path / "sweep.yaml").write_text(json.dumps(sweep_object(template=TEMPLATE, parameters=ids, maxFailedTrials=1)))

    for _ in range(2):
        done = kuberl("run", "sweep.yaml", cwd=tmp_path)
        assert (done.returncode, done.stderr.count(" starts, with ")) == (1, 2)
        assert "Trial 0 failed. Seed 0: spec.environment.id: there is no environment Cartpole-v1" in done.stdout
