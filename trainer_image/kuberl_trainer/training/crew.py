"""The processes that work for a trainer: its workers, wherever they run, and its evaluator."""

import itertools
from collections import defaultdict
from contextlib import ExitStack, closing

from kuberl_trainer.agents.base import Agent
from kuberl_trainer.evaluation.backlog import Backlog
from kuberl_trainer.training.collector import Collector
from kuberl_trainer.training.faults import Faults
from kuberl_trainer.training.launch import Launch
from kuberl_trainer.training.local_workers import WorkerProcesses, start_worker_thread
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.transport.messages import Hello, Welcome
from kuberl_trainer.transport.server import Server


class Crew:
    def __init__(self, launch: Launch, agent: Agent, code: bytes | None, monitor: Monitor, faults: Faults) -> None:
        self.faults, self._monitor = faults, monitor
        spec, updates = agent.spec, monitor.run.updates
        joins: defaultdict[int, itertools.count[int]] = defaultdict(itertools.count)

        def welcome(hello: Hello) -> Welcome:
            # A replacement must not replay its predecessor's episodes, nor a resumed run the first ones.
            counters = (updates, hello.index, next(joins[hello.index]))
            return Welcome(spec=spec.to_json(), seed_counters=counters, code=code)

        with ExitStack() as workers:
            server = workers.enter_context(closing(Server(launch.grpc_address, launch.credential, welcome)))
            self.collector = Collector(server.events, agent, launch.expected_workers, monitor, faults.environment_error)
            address = f"127.0.0.1:{server.port}"
            if launch.plays_in_this_process:
                workers.callback(start_worker_thread(address, launch.credential).set)
            count = 0 if launch.plays_in_this_process else launch.local_workers
            self._processes = workers.enter_context(closing(WorkerProcesses(count, address, launch.credential)))
            self.evaluations = Backlog(spec, faults.environment_error)
            self._workers = workers.pop_all()

    def replace_the_dead(self) -> None:
        self._processes.replace_the_dead(self._monitor.run.updates, self.faults)

    def dismiss_workers(self) -> None:
        self._workers.close()
        self._monitor.workers = 0

    def close(self) -> None:
        with closing(self.evaluations):
            self.dismiss_workers()
