"""The chart and the operator's image."""

import pytest
import yaml

from tests.cluster.conftest import RELEASE, REPOSITORY

pytestmark = pytest.mark.cluster

IMAGES = ("operator.image=operator:1", "trainer.image=trainer:1")


def render(cluster, *values):
    return cluster.run("helm", "template", REPOSITORY / "helm/kuberl", "--set", ",".join(values), check=False)


def rendered_objects(cluster, *values):
    return {found["kind"]: found for found in yaml.safe_load_all(render(cluster, *IMAGES, *values).stdout) if found}


@pytest.mark.parametrize(("given", "missing"), [(IMAGES[0], "trainer.image"), (IMAGES[1], "operator.image")])
def test_both_images_are_required(cluster, given, missing):
    assert f"Set {missing}" in render(cluster, given).stderr


def test_the_crd_is_the_generated_one_and_survives_an_uninstall(cluster):
    crd = rendered_objects(cluster)["CustomResourceDefinition"]

    assert crd["metadata"].pop("annotations") == {"helm.sh/resource-policy": "keep"}
    assert crd == yaml.safe_load((REPOSITORY / "crds/rlexperiments.yaml").read_text())


def test_values_reach_the_objects(cluster):
    objects = rendered_objects(
        cluster, "crds.install=false", "operator.imagePullSecrets[0].name=registry", "operator.resources.limits.cpu=2"
    )

    assert "CustomResourceDefinition" not in objects
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    assert pod["imagePullSecrets"] == [{"name": "registry"}]
    assert pod["containers"][0]["resources"]["limits"]["cpu"] == 2


def test_the_operator_cannot_read_secrets_or_destroy_results(operator):
    def may(verb, resource):
        account = f"system:serviceaccount:{operator.name}:{RELEASE}-operator"
        return operator.attempt("auth", "can-i", verb, resource, "--as", account).stdout.strip()

    assert may("create", "secrets") == "yes"
    assert {may(verb, "secrets") for verb in ("get", "list", "watch", "patch")} == {"no"}
    assert may("delete", "persistentvolumeclaims") == may("update", "rlexperiments") == "no"


def test_the_operators_image_has_bytecode_a_user_and_no_tensorflow(operator):
    script = (
        "import getpass, importlib.util as u, os\n"
        "print(getpass.getuser(), u.find_spec('tensorflow'), os.path.exists(u.find_spec('kuberl_operator').cached))"
    )

    answer = operator.kubectl("exec", f"deployment/{RELEASE}-operator", "--", "python", "-c", script)

    assert answer.split() == ["kuberl", "None", "True"]
