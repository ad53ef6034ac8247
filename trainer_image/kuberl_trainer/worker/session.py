"""A worker's life: dial the trainer, play for credit, and start afresh whenever anything breaks."""

import logging
import os
import threading
from contextlib import closing

from kuberl_api.experiment import Spec
from kuberl_trainer import building, seeds, user_code
from kuberl_trainer.arrays import Arrays, to_bytes
from kuberl_trainer.code import bundle, install
from kuberl_trainer.policy import Policy
from kuberl_trainer.transport.client import Connection, DisconnectedError
from kuberl_trainer.transport.compression import compress
from kuberl_trainer.transport.credential import Credential
from kuberl_trainer.transport.messages import Credit, Experience, Failure, Hello, Ready, Welcome
from kuberl_trainer.user_code import failure_of
from kuberl_trainer.watchdog import Watchdog
from kuberl_trainer.worker.rollout import start_rollout

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25


def work(
    address: str, credential: Credential, hello: Hello, *, debug: bool = False, stop: threading.Event | None = None
) -> None:
    """Returns only when `stop` is set. With `debug`, an environment may take for ever: it is at a breakpoint."""
    stop = stop or threading.Event()
    last_reason = ""
    while not stop.is_set():
        try:
            with Connection(address, credential) as connection:
                _serve(connection, hello, debug)
        except DisconnectedError as error:
            if str(error) != last_reason and not stop.is_set():
                last_reason = str(error)
                log.log(logging.ERROR if error.refused else logging.INFO, "Waiting for the trainer: %s", error)
        stop.wait(_RETRY_SECONDS)


def _serve(connection: Connection, hello: Hello, debug: bool) -> None:
    connection.send(hello)
    welcome, _ = connection.receive()
    assert isinstance(welcome, Welcome)
    spec = Spec.model_validate(welcome.spec)
    with Watchdog(None if debug else spec.failure_policy.step_timeout_seconds, connection.send) as watchdog:
        try:
            _play(connection, spec, welcome, watchdog)
        except DisconnectedError:
            raise
        except Exception as error:
            watchdog.rest()
            summary, details = failure_of(error)
            log.info("%s\n%s", summary, details)
            connection.send(Failure.of(summary, details))
            while True:  # The trainer closes the stream once it has read that.
                connection.receive()


def _play(connection: Connection, spec: Spec, welcome: Welcome, watchdog: Watchdog) -> None:
    if welcome.code is not None and not install.is_installed():  # A worker beside its trainer has it already.
        os.chdir(install.install(bundle.unpack(welcome.code, "the trainer's code"), spec))
    watchdog.busy()
    building.set_up(spec)
    count, counters = spec.workers.envs_per_worker, welcome.seed_counters
    environment_seeds = seeds.environment_seeds(count, spec.seed, seeds.Purpose.ENVIRONMENTS, *counters)
    with closing(building.build_environments(spec, environment_seeds)) as environments:
        watchdog.rest()
        agent = building.build_agent(spec, environments)
        with user_code.blaming_agent(spec):
            policy = Policy(agent, environments.streams, seeds.generator(spec.seed, seeds.Purpose.ACTING, *counters))
        watchdog.busy()
        rollout = start_rollout(environments, policy, watchdog.busy)
        watchdog.rest()
        connection.send(Ready(streams=len(environments)))
        log.info("Joined the trainer with %d environments", len(environments))
        weights: Arrays = {}
        compression = spec.rollouts.compression
        while True:
            credit, new_weights = connection.receive()
            assert isinstance(credit, Credit)
            weights, policy.actor.settings = new_weights or weights, credit.settings
            for chunk, episodes in rollout.collect(weights, credit.steps):
                watchdog.rest()
                arrays = to_bytes(chunk.columns | {"lengths": chunk.lengths, "streams": chunk.streams})
                experience = Experience(episodes=episodes, readings=rollout.readings.take(), compression=compression)
                connection.send(experience, compress(arrays, compression))
