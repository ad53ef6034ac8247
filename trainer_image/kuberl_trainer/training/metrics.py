"""The trainer's Prometheus metrics, read from the monitor at each scrape, so training pays nothing for them."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kuberl_api.metadata import Metadata
from kuberl_trainer.training.monitor import Monitor


class TrainerMetrics(Collector):
    def __init__(self, monitor: Monitor, metadata: Metadata) -> None:
        self._monitor = monitor
        self._labels = {"namespace": metadata.namespace, "experiment": metadata.name}

    def collect(self) -> Iterator[Metric]:
        monitor, run = self._monitor, self._monitor.run
        metrics = run.metrics.copy()
        losses = {name.removeprefix("loss/"): value for name, value in metrics.items() if name.startswith("loss/")}
        yield self._family("env_steps_total", "Steps learned from.", run.steps)
        yield self._family("episodes_total", "Training episodes that have ended.", run.episodes)
        yield self._family("updates_total", "Calls of the learner.", run.updates)
        yield self._family("episode_return", "Mean return of the last 100 episodes.", metrics.get("meanReturn"))
        yield self._family("evaluation_return", "Mean return of the last evaluation.", metrics.get("evaluationReturn"))
        yield self._family("loss", "The last update's losses.", losses, "name")
        yield self._family(
            "policy_lag", "Versions between the acting and the learning policy.", metrics.get("policyLag")
        )
        yield self._family("replay_size", "Steps that the replay can sample.", metrics.get("replaySize"))
        yield self._family("received_bytes_total", "Chunks from workers, as they were sent.", monitor.received_bytes)
        yield self._family("workers_connected", "Workers that are ready for credit.", monitor.workers)
        yield self._family(
            "worker_steps_total", "Steps received, by worker index.", monitor.worker_steps.copy(), "worker"
        )
        yield self._family(
            "checkpoint_timestamp_seconds", "When the last checkpoint was whole.", monitor.checkpoint_time
        )
        yield self._family(
            "phase_seconds_total", "Where the trainer's time goes.", monitor.phase_seconds.copy(), "phase"
        )

    def _family(self, name: str, meaning: str, values: Mapping[Any, float] | float | None, label: str = "") -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"kuberl_{name}", meaning, labels=[*self._labels, *filter(None, [label])])
        if isinstance(values, Mapping):
            for key, value in values.items():
                family.add_metric([*self._labels.values(), str(key)], value)
        elif values is not None:
            family.add_metric([*self._labels.values()], values)
        return family
