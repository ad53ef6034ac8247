"""What the manual shows must work."""

import re
import textwrap

import pytest

from kuberl_api import kubectl_yaml
from kuberl_api.manifest import load_manifest
from tests.support.command import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
[SMALLEST] = kubectl_yaml.load_all((ROOT / "examples/smallest.yaml").read_text())


def manifests():
    """A block whose lines all set the same field shows alternatives."""
    for page in PAGES:
        for block in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            lines = textwrap.dedent(block).splitlines()
            for text in lines if len({line.partition(":")[0] for line in lines}) == 1 else ["\n".join(lines)]:
                yield pytest.param(text, id=page.name)


@pytest.mark.parametrize("text", list(manifests()))
def test_a_manifest_or_a_part_of_one_is_valid(tmp_path, text):
    [shown] = kubectl_yaml.load_all(text)
    spec = shown.get("spec", shown)
    if "unity" in spec.get("evaluation", {}).get("environment", {}):
        spec = {"environment": {"unity": {}}} | spec
    whole = shown if "kind" in shown else SMALLEST | {"spec": SMALLEST["spec"] | spec}
    (tmp_path / "shown.yaml").write_text(kubectl_yaml.dump(whole))
    assert load_manifest(tmp_path / "shown.yaml").kind == whole["kind"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose, broken = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL), []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_table_for_other_libraries_names_only_fields_that_exist():
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/other-libraries.md").read_text(), re.MULTILINE)
    named = {name for cell in cells for name in re.findall(r"\w+", cell)}
    assert len(named) > 40
    assert named - set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)) == set()
