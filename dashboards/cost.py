"""Cost: what have each namespace's runs used, and what have they reserved?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.parts import choices, curves, listing, page, stacked

_CHOSEN = '{experiment_namespace=~"$namespace"}'
# Each column's metric, and the divisor that gives its unit.
_COLUMNS = {
    "CPU hours used": ("cpu_used_seconds", 3600),
    "CPU hours requested": ("cpu_requested_seconds", 3600),
    "GiB hours requested": ("memory_requested_byte_seconds", 3600 * 2**30),
    "GPU hours requested": ("gpu_requested_seconds", 3600),
}


def dashboard() -> Dashboard:
    variables = [choices("namespace", "kuberl_experiment_cpu_used_seconds", "experiment_namespace")]
    meaning = "Within the chosen time range. Runs that have since been deleted are included."
    totals = [
        listing("By namespace", meaning, _totals("experiment_namespace")).decimals(2),
        listing("By experiment", meaning, _totals("experiment_namespace, experiment")).decimals(2),
    ]
    rates = [
        stacked(curves(title, "The mean of five minutes.", {"{{experiment_namespace}}": _rate(metric)}))
        for title, metric in (
            ("Cores used", "cpu_used_seconds"),
            ("Cores requested", "cpu_requested_seconds"),
            ("GPUs requested", "gpu_requested_seconds"),
        )
    ]
    return page("cost", "Cost", variables, {"Totals": totals, "Over time": rates}).time("now-7d", "now")


def _of_each_run(expression: str) -> str:
    """A run has a series for each way of scraping, and for each replica of the operator that has led."""
    return f"max by (experiment_namespace, experiment, run) ({expression})"


def _totals(labels: str) -> dict[str, str]:
    """`increase` would miss what a run had cost before its first scrape."""
    queries = {}
    for title, (metric, divisor) in _COLUMNS.items():
        series = f"kuberl_experiment_{metric}{_CHOSEN}"
        at_the_end = _of_each_run(f"max_over_time({series}[$__range])")
        before = _of_each_run(f"max_over_time({series}[1h] offset $__range)")
        queries[title] = f"sum by ({labels}) (({at_the_end} - {before}) or {at_the_end}) / {divisor}"
    return queries


def _rate(metric: str) -> str:
    return f"sum by (experiment_namespace) ({_of_each_run(f'deriv(kuberl_experiment_{metric}{_CHOSEN}[5m])')})"
