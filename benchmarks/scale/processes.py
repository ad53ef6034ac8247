"""The chart, and processes in place of its pods, each in a network namespace on the lab's bridge."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.cluster.local_lab import KUBECONFIG, STATE
from tests.cluster.release import CHART

TRAINER_RANGE = "10.250.0.0/16"
# The lab's API server writes this account's writes to its audit log.
ACCOUNT = "audited-operator"


def run(command: str, *more: str | Path) -> str:
    return subprocess.check_output([*command.split(), *more], text=True)


def install_chart() -> str:
    """Without pods. Returns the operator's settings."""
    run("helm install audited --set operator.image=none,trainer.image=none,operator.replicas=0", CHART)
    run("kubectl wait --for=condition=Established crd/rlexperiments.kuberl.dev")
    return run(f"kubectl get deployment/{ACCOUNT} -o jsonpath={{..env[0].value}}")


@contextmanager
def operator(settings: str, number: int) -> Iterator["subprocess.Popen[bytes]"]:
    """With the chart's service account, so under its RBAC and the API server's fair queuing."""
    config = yaml.safe_load(KUBECONFIG.read_text())
    config["users"][0]["user"] = {"token": run(f"kubectl create token {ACCOUNT}").strip()}
    (STATE / "operator.conf").write_text(json.dumps(config))
    variables = {"KUBECONFIG": str(STATE / "operator.conf"), "KUBERL_SETTINGS": settings}
    route = f"route add {TRAINER_RANGE} via 10.200.0.100"
    with _machine(100 + number, "kuberl_operator", route, variables) as process:
        yield process


@contextmanager
def trainers() -> Iterator["subprocess.Popen[bytes]"]:
    with _machine(100, "benchmarks.scale.trainers", f"route add local {TRAINER_RANGE} dev lo", {}) as process:
        yield process


@contextmanager
def _machine(host: int, module: str, route: str, variables: dict[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    name, space = f"host{host}", f"kuberl-lab-host{host}"  # The lab's teardown removes it.
    run(f"ip netns add {space}")
    run(f"ip link add {name} master lan0 up type veth peer name eth0 netns {space}")
    for setting in ("link set lo up", f"addr add 10.200.0.{host}/24 dev eth0", "link set eth0 up", route):
        run(f"ip -n {space} {setting}")
    command = ["nsenter", f"--net=/run/netns/{space}", "unshare", "--uts", "sh", "-c", f'hostname {name}; exec "$@"']
    command += ["sh", sys.executable, "-m", module]
    with (
        (STATE / f"log/{name}.log").open("w") as log,
        subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def peak_megabytes(process: "subprocess.Popen[bytes]") -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def audited_writes() -> list[str]:
    """The resource of each write that the operator has made so far."""
    return [json.loads(line)["objectRef"]["resource"] for line in (STATE / "audit.log").read_text().splitlines()]
