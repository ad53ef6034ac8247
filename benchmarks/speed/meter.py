"""Runs a command, and measures it with all its descendants from outside, the same way for every library."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import psutil

# Ray probes outside addresses as it starts, so every library runs where there is only loopback.
_ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
_TICK_SECONDS = 0.05
# Listing processes and reading their memory cost a few milliseconds, which the command would miss.
_TICKS_PER_CENSUS = 10

# The time since 1970, and the steps that had been learned from by then.
Marks = Sequence[tuple[float, int]]


@dataclass
class Metered:
    start: float
    seconds: float = 0.0
    # The time, and the CPU seconds so far: of all processes, and of the command's own.
    cpu: list[tuple[float, float, float]] = field(default_factory=list)
    memory: list[tuple[float, float]] = field(default_factory=list)  # The time, and the megabytes.

    def cpu_between(self, start: float, end: float, own: bool = False) -> float:
        times, *spent = zip(*self.cpu, strict=True)
        return float(np.diff(np.interp([start, end], times, spent[own]))[0])

    def figures(self, marks: Marks, settled: int) -> dict[str, float]:
        (first_time, first), *_, (last_time, last) = (mark for mark in marks if mark[1] >= settled)
        return {
            "stepsPerSecond": (last - first) / (last_time - first_time),
            "stepsPerCpuSecond": (last - first) / self.cpu_between(first_time, last_time),
            "megabytes": max(megabytes for _, megabytes in self.memory),
            "seconds": self.seconds,
        }


def meter(command: Sequence[object], variables: Mapping[str, str] | None = None, family_too: bool = True) -> Metered:
    """Memory is the sum of proportional set sizes, so a library that several processes map counts once."""
    with tempfile.TemporaryFile("w+") as output:
        metered, spent, family = Metered(time.time()), {}, []
        words, environment = [*_ONLY_LOOPBACK, *map(str, command)], {**os.environ, **(variables or {})}
        with psutil.Popen(words, stdout=output, stderr=subprocess.STDOUT, env=environment) as process:
            while process.poll() is None:
                if len(metered.cpu) % _TICKS_PER_CENSUS == 0:
                    family = [process, *(process.children(recursive=True) if family_too else ())]
                    metered.memory.append((time.time(), sum(map(_megabytes, family))))
                for member in family:
                    with contextlib.suppress(psutil.Error):
                        spent[member.pid] = sum(member.cpu_times()[:2])
                metered.cpu.append((time.time(), sum(spent.values()), spent.get(process.pid, 0.0)))
                time.sleep(_TICK_SECONDS)
        metered.seconds = time.time() - metered.start
        if process.returncode:
            output.seek(0)
            sys.exit(output.read()[-5000:])
    return metered


def _megabytes(process: psutil.Process) -> float:
    try:
        return process.memory_full_info().pss / 1e6
    except psutil.Error:
        return 0.0
