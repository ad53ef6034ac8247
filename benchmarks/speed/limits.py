"""What bounds each line: its environments alone, a worker alone and the learner alone. Usage: [LINE]..."""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable

from benchmarks.common import print_table, read_results, write_results
from benchmarks.speed.lines import LINES, lines_for_this_processor
from kuberl_trainer.system.cpus import cpu_limit, keep_numpy_on_one_thread

SECONDS = 3


def per_second(work: Callable[[], object], steps: int) -> float:
    work()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() < start + SECONDS:
        work()
        calls += 1
    return calls * steps / (time.perf_counter() - start)


def limits(name: str) -> dict[str, float]:
    """In a process of its own, because TensorFlow sizes its threads only once."""
    import numpy as np

    from kuberl_trainer.networks.compiling import prepare_for
    from kuberl_trainer.training.filtered_learner import FilteredLearner
    from tests.support.training import Bench

    line = LINES[name]
    bench = Bench(line.environments, line.spec())
    agent, weights, size = bench.agent, bench.weights, bench.agent.steps_per_update
    prepare_for(weights, agent.minibatch_rows)
    bench.policy.actor.settings = {"epsilon": 0.5, "firstStream": 0, "streams": line.environments}
    chunk = bench.stack(bench.collect(size))
    figures = {"worker": per_second(lambda: list(bench.play(size)), size)}

    env = bench.streams[0].env
    actions = [env.action_space.sample() for _ in range(200)]
    actions = [action.item() if np.ndim(action) == 0 else action for action in actions]

    def play() -> None:
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    figures["environment"] = per_second(play, len(actions))
    learner = FilteredLearner(agent, weights)
    return figures | {"learner": per_second(lambda: learner.update(chunk, line.settled, 1), size)}


def rows(name: str, alone: dict[str, float]) -> list[list[str]]:
    """Against environments that cost nothing else, on all cores in `Sync`, and on the other cores in `Pipelined`."""
    cores, table = cpu_limit(), []
    for entry in read_results("speed").get(name, {}).get("contenders", ()):
        if mode := entry["way"].get("mode"):
            in_turn = 1 / (1 / (cores * alone["environment"]) + 1 / alone["learner"])
            limit = in_turn if mode == "Sync" else min(alone["learner"], (cores - 1) * alone["environment"])
            speed = statistics.median(run["stepsPerSecond"] for run in entry["runs"])
            parts = (f"{alone[part]:,.0f}" for part in ("environment", "worker", "learner"))
            table.append([f"{LINES[name].title}, {mode}", *parts, f"{limit:,.0f}", f"{speed / limit:.0%}"])
    return table


def has_ordinary_environments(name: str) -> bool:
    """Neither a native vector nor a game has a single environment that could be stepped alone."""
    spec = LINES[name].spec()
    return not (spec.environment.vectorized or spec.names_several_agents)


def main(*names: str) -> None:
    keep_numpy_on_one_thread()
    results = read_results("limits")
    for name in names or filter(has_ordinary_environments, lines_for_this_processor()):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            results[name] = pool.apply(limits, [name])
        print(name, results[name], file=sys.stderr)
    write_results("limits", results)
    header = ["Work", "Environment alone", "Worker alone", "Learner alone", "Limit", "Reached"]
    print_table(header, [row for name, alone in results.items() for row in rows(name, alone)])


if __name__ == "__main__":
    main(*sys.argv[1:])
