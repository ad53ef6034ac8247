import pytest
from aiohttp import web

from tests.support.api_server import refusal
from tests.support.command import ROOT


def test_the_live_pods_logs_are_merged_by_time_and_stay_text(cluster, command, state, add_pod):
    cluster.add("rlexperiments", state())
    add_pod("trainer-1", {1: "one", 3: "\x1b[31mred\x1b[0m \x1b[2J\r\x9b"})
    add_pod("worker-0-0", {2: "two"})
    add_pod("worker-1-0")
    assert command("logs", "run").splitlines() == [
        "[trainer-1]  one",
        "[worker-0-0] two",
        r"[trainer-1]  red \x1b[2J\r\x9b",
    ]
    assert command("logs", "run", "--role", "worker") == "[worker-0-0] two\n"


def test_following_takes_up_new_pods_repeats_no_line_and_ends_with_the_run(
    cluster, command, state, add_pod, monkeypatch
):
    monkeypatch.setattr("kuberl.cluster.pod_logs._LOOK_SECONDS", 0.1)

    def looks():
        add_pod("trainer-1", {1: "one"})
        yield web.json_response(state())
        yield refusal(503, "restarting")
        add_pod("trainer-1", {1: "one", 2: "two"})
        add_pod("worker-0-0", {3: "three"})
        yield web.json_response(state("Succeeded"))

    cluster.overrides["GET", "rlexperiments"] = looks().__next__
    assert sorted(command("logs", "run", "-f").splitlines()) == [
        "[trainer-1]  one",
        "[trainer-1]  two",
        "[worker-0-0] three",
    ]


@pytest.mark.slow
def test_afterwards_the_log_and_the_errors_come_from_the_run_folder(cluster, command, state, stored):
    cluster.add("rlexperiments", state("Failed", cause=("BackoffLimitExceeded", "It crashed.")))
    (stored / "errors").mkdir()
    (stored / "errors/1.txt").write_text("Worker 0: \x1b[2Jjammed\n")
    said = command("logs", "run")
    assert said.index("Attempt 1 of test") < said.index("Succeeded") < said.index("--- errors/1.txt\nWorker 0")
    assert said.endswith("BackoffLimitExceeded: It crashed.\n")
    assert cluster.all("jobs") == []


def test_without_the_right_to_read_the_folder_the_last_pod_serves(cluster, command, state, add_pod):
    cluster.add("rlexperiments", state("Succeeded"))
    cluster.overrides["POST", "jobs"] = lambda: refusal(403, "you cannot create jobs")
    assert "you cannot create jobs" in command("logs", "run", status=2)
    add_pod("trainer-2", {1: "the end"})
    assert command("logs", "run").endswith("\nthe end\n")


def test_a_local_run_has_logs_too(command):
    [line] = command("logs", ROOT / "tests/fixtures/format-1", "--tail", 1).splitlines()
    assert line.endswith("Succeeded: Reached the limit of 20,000 steps.")
