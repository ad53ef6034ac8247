"""Prometheus' programs, and the chart's files for it."""

import shutil
from pathlib import Path

import pytest

ALERTS = Path(__file__).parents[2] / "helm/kuberl/files/alerts.yaml"


def prometheus_program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH, from Debian's package prometheus")
