"""The worker as a process of its own: a pod, or a child of a local trainer."""

import os
import socket
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from kuberl_api import pod_contract
from kuberl_trainer.transport.cost_reports import reporting_cost
from kuberl_trainer.transport.credential import Credential
from kuberl_trainer.transport.messages import Hello
from kuberl_trainer.workers.activity import Activity
from kuberl_trainer.workers.session import Vitals, work


def run_worker(is_a_child: bool) -> None:
    name = f"process {os.getpid()}" if is_a_child else socket.gethostname()
    hello, vitals = Hello(index=int(os.environ[pod_contract.WORKER_INDEX_VARIABLE]), name=name), Vitals()
    with ExitStack() as stack:
        # An older operator sets neither variable.
        if heartbeat_file := os.environ.get(pod_contract.HEARTBEAT_VARIABLE):
            stack.enter_context(vitals.heartbeat.beating(Path(heartbeat_file)))
        if not is_a_child and (port := os.environ.get(pod_contract.WORKER_METRICS_PORT_VARIABLE)):
            stack.enter_context(_serving_metrics(vitals.activity, hello.index, int(port)))
        address, credential = os.environ[pod_contract.TRAINER_ADDRESS_VARIABLE], Credential.of_worker()
        if not is_a_child:  # A trainer counts its own children.
            stack.enter_context(reporting_cost(address, credential))
        work(address, credential, hello, vitals=vitals)


def _serving_metrics(activity: Activity, index: int, port: int) -> AbstractContextManager[None]:
    from kuberl_trainer.workers.metrics import serving  # A local worker starts sooner without Prometheus' library.

    namespace, _, experiment = os.environ[pod_contract.WORKER_EXPERIMENT_VARIABLE].partition("/")
    labels = {"namespace": namespace, "experiment": experiment, "worker": str(index)}
    return serving(activity, labels, "::" if socket.has_dualstack_ipv6() else "0.0.0.0", port)
