"""The manual's health checks for Flux and Argo CD, run by the same languages without those servers."""

import json
import re

import pytest
import yaml
from lupa.lua51 import LuaRuntime  # Argo CD embeds Lua 5.1.

from tests.cluster.conftest import REPOSITORY
from tests.cluster.kubectl import eventually
from tests.cluster.manifests import core_object
from tests.operator.story import SUCCESS, Story

GUIDE = (REPOSITORY / "docs/guides/gitops.md").read_text()


def status_of(state):
    story = Story().settle() if state == "starting" else Story.running().reports(steps=5)
    if state in ("Succeeded", "Failed"):
        story.pod("run-trainer-1").ends_with(SUCCESS.model_copy(update={"phase": state}))
    elif state == "suspended":
        story.edit(suspend=True).pod("run-trainer-1").vanishes()
    return story.settle().status


STATES = {
    "starting": ("Progressing", "in progress"),
    "training": ("Healthy", "current"),
    "suspended": ("Suspended", "current"),
    "Succeeded": ("Healthy", "current"),
    "Failed": ("Degraded", "failed"),
}


@pytest.mark.parametrize("state", [*STATES, "not seen"])
def test_argo_cds_script_gives_each_state_its_health(state):
    lua, script = LuaRuntime(), re.search(r"```lua\n(.*?)```", GUIDE, re.DOTALL)[1]
    lua.globals().obj = lua.table_from({"status": status_of(state)} if state in STATES else {}, recursive=True)
    assert lua.execute(script)["status"] == STATES.get(state, ["Progressing"])[0]


@pytest.mark.cluster
def test_fluxs_expressions_give_each_state_its_health(namespace):
    """The API server evaluates them, in a policy that refuses a ConfigMap with the verdicts as its message."""
    [check] = yaml.safe_load(re.search(r"```text\n(healthCheckExprs:.*?)```", GUIDE, re.DOTALL)[1])["healthCheckExprs"]
    verdict = f"({check['failed']}) ? 'failed' : ({check['current']}) ? 'current' : 'in progress'"

    def literal(value):
        if isinstance(value, dict):
            return "dyn({" + ", ".join(f"'{key}': {literal(part)}" for key, part in value.items()) + "})"
        return f"dyn([{', '.join(map(literal, value))}])" if isinstance(value, list) else f"dyn({json.dumps(value)})"

    statuses = literal([status_of(state) for state in STATES])
    spec = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
            ],
        },
        "variables": [{"name": "verdicts", "expression": f"{statuses}.map(status, {verdict})"}],
        "validations": [{"expression": "false", "messageExpression": "variables.verdicts.join(', ')"}],
    }
    binding = {"policyName": namespace.name, "validationActions": ["Deny"]}
    objects = [
        core_object(kind, namespace.name, spec=its_spec) | {"apiVersion": "admissionregistration.k8s.io/v1"}
        for kind, its_spec in (("ValidatingAdmissionPolicy", spec), ("ValidatingAdmissionPolicyBinding", binding))
    ]
    namespace.apply(*objects)
    try:
        refusal = eventually(lambda: namespace.attempt("create", "configmap", "probe", "--dry-run=server").stderr)
    finally:
        namespace.kubectl("delete", "-f", "-", stdin="\n".join(map(json.dumps, objects)))
    assert ", ".join(of_flux for _, of_flux in STATES.values()) in refusal
