import json
import subprocess
import sys
import threading
from contextlib import closing

from kuberl_api import pod_contract
from kuberl_trainer.system.cost import OwnCost, RunCost
from kuberl_trainer.transport import cost_reports
from kuberl_trainer.transport.credential import Credential
from kuberl_trainer.transport.server import Server

BUSY = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ninput()"


def test_a_child_counts_once_while_it_runs_and_after_it_has_ended():
    cost = OwnCost()
    before = cost.so_far()["cpuSeconds"]
    with subprocess.Popen([sys.executable, "-c", BUSY], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        running = cost.so_far()["cpuSeconds"]
        child.communicate(b"\n")
    assert running - before >= 0.28
    assert cost.so_far()["cpuSeconds"] - running < 0.28


def test_requests_count_for_as_long_as_the_process_has_run(monkeypatch):
    for variable, amount in zip(pod_contract.REQUEST_VARIABLES, ("500", "2048", "1"), strict=True):
        monkeypatch.setenv(variable, amount)
    monkeypatch.setattr(OwnCost, "age_seconds", 7200)
    assert list(OwnCost().so_far().values())[1:] == [1, 4, 2]


def test_a_run_goes_on_from_the_more_recent_of_its_status_and_its_folder_once(monkeypatch):
    monkeypatch.setattr(OwnCost, "so_far", lambda _: {"cpuSeconds": 1})
    monkeypatch.setenv(pod_contract.EARLIER_COST_VARIABLE, json.dumps({"cpuSeconds": 50, "requestedGpuHours": 1}))
    cost = RunCost()
    cost.continue_from({"cpuSeconds": 40, "requestedGpuHours": 2})
    cost.add({"cpuSeconds": 10})
    cost.continue_from(cost.total())
    assert cost.total() == {"cpuSeconds": 61, "requestedGpuHours": 2}


def test_what_no_trainer_has_taken_goes_to_the_next_and_nothing_twice(monkeypatch):
    readings, received, enough = iter(range(1, 10**6)), [], threading.Event()
    monkeypatch.setattr(OwnCost, "so_far", lambda _: {"cpuSeconds": float(next(readings))})
    monkeypatch.setattr(cost_reports, "_LONGEST_PAUSE_SECONDS", 0.01)

    def add(amounts):
        received.append(amounts["cpuSeconds"])
        if len(received) == 1:
            raise RuntimeError("This trainer is lost.")
        if len(received) == 3:
            enough.set()

    credential = Credential("token")
    with (
        closing(Server("127.0.0.1:0", credential, None, add_cost=add)) as server,
        cost_reports.reporting_cost(f"127.0.0.1:{server.port}", credential),
    ):
        assert enough.wait(30)
    assert received[:3] == [1, 2, 1]
