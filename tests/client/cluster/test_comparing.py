import json

import pytest

from tests.support.command import ROOT


@pytest.mark.slow
def test_an_experiment_is_played_from_the_cluster_that_the_options_name(
    cluster, command, state, stored, write_kubeconfig, monkeypatch
):
    cluster.add("rlexperiments", state("Succeeded"))
    cluster.add("persistentvolumeclaims", {"metadata": {"name": "run-data"}, "spec": {}, "status": {"phase": "Bound"}})
    monkeypatch.setenv("KUBECONFIG", "/dev/null")
    options = ("--kubeconfig", write_kubeconfig(current="there"), "-n", "team", "--episodes", 2, "--json")

    said = command("compare", "run", ROOT / "tests/fixtures/format-1", *options)

    assert "They scored exactly the same" in json.loads(said.splitlines()[-1])["message"]
