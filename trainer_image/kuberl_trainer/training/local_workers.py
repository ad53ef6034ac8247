"""The workers that a trainer starts itself: on a laptop, and in its own pod with `replicas: 0`."""

import threading

from kuberl_api import pod_contract
from kuberl_trainer.child_process import ChildProcess
from kuberl_trainer.training.faults import Faults
from kuberl_trainer.transport.credential import Credential
from kuberl_trainer.transport.messages import Hello
from kuberl_trainer.worker.session import work

_MOST_DEATHS_IN_A_ROW = 5


class WorkerProcesses:
    def __init__(self, count: int, address: str, credential: Credential) -> None:
        self._variables = {pod_contract.TRAINER_ADDRESS_VARIABLE: address} | credential.worker_variables()
        self._processes = [self._start(index) for index in range(count)]
        self._deaths = [0] * count
        self._updates = 0

    def replace_the_dead(self, updates: int, faults: Faults) -> None:
        if updates > self._updates:
            self._updates, self._deaths = updates, [0] * len(self._deaths)
        for index, process in enumerate(self._processes):
            if (how := process.how_it_ended()) is None:
                continue
            self._deaths[index] += 1
            if self._deaths[index] == _MOST_DEATHS_IN_A_ROW:
                faults.fail("WorkerCrashed", f"Worker {index} {how}, {_MOST_DEATHS_IN_A_ROW} times without an update")
                return
            faults.record(f"Worker {index} {how}, and is started again")
            process.close()
            self._processes[index] = self._start(index)

    def close(self) -> None:
        for process in self._processes:
            process.ask_to_end()
        while self._processes:
            self._processes.pop().close()

    def _start(self, index: int) -> ChildProcess:
        return ChildProcess("worker", self._variables | {pod_contract.WORKER_INDEX_VARIABLE: str(index)})


def start_worker_thread(address: str, credential: Credential) -> threading.Event:
    """A worker that a debugger can reach. It ends when the event is set and its stream is closed."""
    stop = threading.Event()
    arguments = (address, credential, Hello(index=0, name="in this process"))
    threading.Thread(target=work, args=arguments, kwargs={"debug": True, "stop": stop}, daemon=True).start()
    return stop
