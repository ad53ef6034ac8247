"""Each fault returns once its cause is gone. All choices are drawn from one seeded generator."""

import time

from tests.cluster import local_lab
from tests.cluster.chaos.runs import OTHER_NODE, STORE_NODE, WORKERS
from tests.cluster.kubectl import eventually


class Faults:
    def __init__(self, runs, release, minio, random):
        self._runs, self._release, self._minio, self._random = runs, release, minio, random
        self._namespace = runs[0].namespace

    def kill_a_worker(self):
        local_lab.signal(self._worker()[1], "KILL")

    def delete_a_worker(self):
        self._delete(self._worker()[1])

    def freeze_a_worker(self):
        """Until its trainer has given up on it, and has learned on without it."""
        run, pod = self._worker()
        local_lab.signal(pod, "STOP")
        eventually(lambda: eventually(run.metrics)("kuberl_workers_connected") < WORKERS, pause=1)
        steps = eventually(run.metrics)("kuberl_env_steps_total")
        eventually(lambda: eventually(run.metrics)("kuberl_env_steps_total") > steps, pause=1)
        local_lab.signal(pod, "CONT")

    def kill_a_trainer(self, run=None):
        run = run or min(self._random.sample(self._runs, len(self._runs)), key=lambda run: run.kills)
        (pod,) = run.pods("trainer")
        local_lab.signal(pod, "KILL")
        run.kills += 1

    def delete_a_trainer(self):
        (pod,) = self._random.choice(self._runs).pods("trainer")
        self._delete(pod)

    def kill_the_operator_and_delete_a_worker(self):
        """The worker shows when an operator is at work again."""
        local_lab.signal(self._release.namespace.find(f"pod/{eventually(self._running_leader)}"), "KILL")
        self.delete_a_worker()

    def cut_off_a_node_for_25_seconds(self):
        with local_lab.cut_off(self._random.choice([STORE_NODE, OTHER_NODE])):
            time.sleep(25)
        self._namespace.kubectl("wait", "nodes", "--all", "--for=condition=Ready", "--timeout=3m")

    def lose_the_trainers_node(self):
        """The lab's volumes stay in its reach, so the old trainer could go on writing beside its successor."""
        with local_lab.cut_off(OTHER_NODE):
            for run in self._runs:
                eventually(lambda run=run: self._has_left(run, OTHER_NODE), pause=2)
            since = time.time()
            eventually(lambda: all(run.is_whole(since) for run in self._runs), pause=1)
        self._namespace.kubectl("wait", "nodes", "--all", "--for=condition=Ready", "--timeout=3m")

    def stop_minio_for_10_seconds(self):
        self._minio.stop()
        time.sleep(10)
        self._minio.start()

    def stop_minio_and_kill_its_trainer(self):
        self._minio.stop()
        self.kill_a_trainer(self._runs[0])
        time.sleep(20)  # Its successor finds no store at first.
        self._minio.start()

    def stop_the_api_server_for_10_seconds_and_delete_a_worker(self):
        with local_lab.api_server_stopped():
            time.sleep(10)
        self.delete_a_worker()

    def _worker(self):
        run = self._random.choice(self._runs)
        index = str(self._random.randrange(WORKERS))

        def find():
            pods = (pod for pod in run.pods("worker") if pod["metadata"]["labels"]["kuberl.dev/worker-index"] == index)
            return next(filter(_is_running, pods), None)

        return run, eventually(find)

    def _running_leader(self):
        leader = self._release.leader()
        return leader if leader and _is_running(self._release.namespace.find(f"pod/{leader}")) else None

    def _has_left(self, run, node):
        staying = [
            pod for pod in run.pods("trainer") + run.pods("worker") if "deletionTimestamp" not in pod["metadata"]
        ]
        return len(staying) == 1 + WORKERS and all(pod["spec"].get("nodeName") != node for pod in staying)

    def _delete(self, pod):
        self._namespace.kubectl("delete", "pod", pod["metadata"]["name"])


def _is_running(pod):
    states = [container["state"] for container in pod["status"].get("containerStatuses", [])]
    return "deletionTimestamp" not in pod["metadata"] and any("running" in state for state in states)


# How often each comes in a long storm. A short one has each once.
MIX = {
    Faults.kill_a_worker: 6,
    Faults.delete_a_worker: 6,
    Faults.freeze_a_worker: 5,
    Faults.kill_a_trainer: 3,
    Faults.delete_a_trainer: 3,
    Faults.kill_the_operator_and_delete_a_worker: 3,
    Faults.cut_off_a_node_for_25_seconds: 2,
    Faults.lose_the_trainers_node: 1,
    Faults.stop_minio_for_10_seconds: 2,
    Faults.stop_minio_and_kill_its_trainer: 1,
    Faults.stop_the_api_server_for_10_seconds_and_delete_a_worker: 2,
}
