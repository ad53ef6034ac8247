"""Counts what a process has cost: the CPU time of it and its descendants, and what its pod has requested meanwhile."""

import contextlib
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Mapping

import psutil

from kuberl_api import pod_contract
from kuberl_api.report import COST_FIELDS, CPU_SECONDS

# How many units of each of the pod's `REQUEST_VARIABLES` make one core, one GiB and one GPU.
_UNITS = (1000, 1024, 1)


class OwnCost:
    def __init__(self) -> None:
        self._process, self._cpu_seconds = psutil.Process(), 0.0
        self._start = time.monotonic() - max(0, time.time() - self._process.create_time())
        self._requests = {
            field: float(os.environ[variable]) / unit
            for field, variable, unit in zip(COST_FIELDS[1:], pod_contract.REQUEST_VARIABLES, _UNITS, strict=True)
            if variable in os.environ
        }

    @property
    def age_seconds(self) -> float:
        return time.monotonic() - self._start

    def so_far(self) -> dict[str, float]:
        seconds = 0.0
        for process in (self._process, *self._process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])  # The last two are those of its children that have ended.
        # A child that ends during the count is missed once.
        self._cpu_seconds = max(self._cpu_seconds, seconds)
        hours = self.age_seconds / 3600
        return {CPU_SECONDS: self._cpu_seconds} | {field: amount * hours for field, amount in self._requests.items()}


class RunCost:
    """The cost of the earlier attempts, the trainer's own processes and the other pods. Any thread may use it."""

    def __init__(self) -> None:
        self._own, self._of_other_pods, self._lock = OwnCost(), defaultdict[str, float](float), threading.Lock()
        self._earlier: dict[str, float] = json.loads(os.environ.get(pod_contract.EARLIER_COST_VARIABLE, "{}"))
        self._knows_the_stored_cost = False

    def continue_from(self, stored: Mapping[str, float]) -> None:
        """Only the first call counts. After that, the run folder holds this process's own cost too."""
        if not self._knows_the_stored_cost:
            self._knows_the_stored_cost = True
            self._earlier = self._earlier | {key: max(stored[key], self._earlier.get(key, 0)) for key in stored}

    def add(self, of_another_pod: Mapping[str, float]) -> None:
        with self._lock:
            for field, amount in of_another_pod.items():
                self._of_other_pods[field] += amount

    def total(self) -> dict[str, float]:
        with self._lock:
            parts = (self._earlier, self._own.so_far(), dict(self._of_other_pods))
        known = (field for field in COST_FIELDS if any(field in part for part in parts))
        return {field: float(f"{sum(part.get(field, 0) for part in parts):.6g}") for field in known}
