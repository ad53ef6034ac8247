import json
from datetime import UTC, datetime

import pytest
from aiohttp import web

from tests.support.api_server import refusal

LONG_AGO = "2024-01-01T00:00:00.000000Z"


@pytest.fixture
def renewals(cluster, state, monkeypatch):
    """The times that the operator's Lease shows, one for each read. The last one stays."""
    monkeypatch.setattr("kuberl.cluster.staleness._RECHECK_SECONDS", 0)
    cluster.add("rlexperiments", state(operatorLease="kuberl/operator"))
    times = []

    def lease():
        return web.json_response({"spec": {"renewTime": times.pop(0) if len(times) > 1 else times[0]}})

    cluster.overrides["GET", "leases"] = lease
    return times


@pytest.mark.parametrize(
    ("times", "is_stale"),
    [([LONG_AGO], True), ([LONG_AGO, "2024-01-01T00:00:02.000000Z"], False), ([None], False)],
    ids=["not renewed", "our clock is wrong", "renewed just now"],
)
def test_list_says_when_no_operator_renews_the_lease(command, renewals, times, is_stale):
    renewals += [time or datetime.now(UTC).isoformat() for time in times]
    assert ("no operator has run since 202" in command("list")) == is_stale


def test_an_uninstalled_operator_is_noticed_too(cluster, command, renewals):
    cluster.overrides["GET", "leases"] = lambda: refusal(403, "you cannot get leases")
    assert "Either KubeRL was uninstalled" in json.loads(command("list", "--json"))[0]["stale"]


def test_watch_says_so_until_the_status_changes(cluster, command, renewals, state):
    renewals.append(LONG_AGO)
    [same] = cluster.all("rlexperiments")
    cluster.watches = [[("ADDED", same), ("MODIFIED", state(steps=30000)), ("MODIFIED", state("Succeeded"))]]
    lines = command("watch", "run").splitlines()
    assert ["stale" in line for line in lines[:4]] == [False, True, False, False]


def test_the_cost_of_a_sweep_is_that_of_its_runs(cluster, command, state):
    for name, seconds in (("run", 7200), ("rates-0", 30), ("rates-1", 12), ("old", None)):
        body = state(name=name)
        body["metadata"]["labels"] = {"kuberl.dev/sweep": "rates"} if "rates" in name else {}
        body["status"]["progress"] |= {"cpuSeconds": seconds, "requestedGpuHours": 0.5} if seconds else {}
        cluster.add("rlexperiments", body)

    assert [line.split() for line in command("list", "--cost").splitlines()[1:]] == [
        ["run", "7,200", "-", "-", "0.500"],
        ["rlsweep/rates", "42", "-", "-", "1.000"],
        ["old", "-", "-", "-", "-"],
        ["Total", "7,242", "-", "-", "1.500"],
    ]
    heading, first = (line.split() for line in command("list").splitlines()[:2])
    assert first[heading.index("CPU-TIME")] == "2h"
