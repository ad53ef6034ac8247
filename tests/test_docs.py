"""What the manual shows must work."""

import json
import re
import shlex
import shutil
import subprocess
import textwrap

import pytest
from click.testing import CliRunner

import kuberl
from kuberl.cli import main
from kuberl_api import kubectl_yaml
from kuberl_api.manifest import load_manifest
from tests.support.command import ROOT, finish, kuberl_here, start_kuberl

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES.append(ROOT / "benchmarks/README.md")
[SMALLEST] = kubectl_yaml.load_all((ROOT / "examples/smallest.yaml").read_text())
# The tests in tests/cluster apply these files.
NO_MANIFESTS = ("serving/deployment.yaml", "gitops/kustomization.yaml", "gitops/names.yaml")
EXAMPLES = sorted(set((ROOT / "examples").rglob("*.yaml")) - {ROOT / "examples" / name for name in NO_MANIFESTS})


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(*languages):
    for page in PAGES:
        for _, language, block in re.findall(r"^( *)```(\w*)\n(.*?)^\1```", page.read_text(), re.MULTILINE | re.DOTALL):
            if not languages or language in languages:
                yield name_of(page), language, textwrap.dedent(block)


def manifests():
    """A block whose lines all set the same field shows alternatives."""
    for page, _, block in blocks("yaml"):
        lines = block.splitlines()
        for text in lines if len({line.partition(":")[0] for line in lines}) == 1 else [block]:
            yield pytest.param(text, id=page)
    notes = (ROOT / "helm/kuberl/templates/NOTES.txt").read_text()
    yield pytest.param(re.search(r"<<END\n(.*)^END", notes, re.MULTILINE | re.DOTALL)[1], id="NOTES.txt")


def commands():
    for page, _, block in blocks("sh"):
        for words in re.findall(r"(?:^|; do |&& )kuberl ([^;#&|>\n]*)", block.replace("\\\n", ""), re.MULTILINE):
            yield pytest.param(shlex.split(re.sub(r"\$\w+", "1", words)), id=page)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_an_example_is_valid(path):
    verdict = CliRunner().invoke(main, ["validate", str(path)])
    assert (verdict.exit_code, "is valid" in verdict.output) == (0, True), verdict.output


def test_no_manifest_hides_in_a_block_of_another_language():
    signs = re.compile(r"^ *(apiVersion|spec):", re.MULTILINE)
    chart_values = "defaults:"
    others = [(page, block) for page, language, block in blocks() if language != "yaml"]
    assert [page for page, block in others if signs.search(block) and not block.startswith(chart_values)] == []


@pytest.mark.parametrize("words", list(commands()))
def test_a_command_has_the_options_and_the_example_that_it_is_shown_with(words):
    name, *arguments = words
    given = main.commands[name].make_context(name, arguments).params
    if "file" in given and given["file"].parts[0] == "examples":
        load_manifest(ROOT / given["file"], given["settings"])


@pytest.mark.parametrize("text", list(manifests()))
def test_a_manifest_or_a_part_of_one_is_valid(tmp_path, text):
    [shown] = kubectl_yaml.load_all(text)
    spec = shown.get("spec", shown)
    if "unity" in spec.get("evaluation", {}).get("environment", {}):
        spec = {"environment": {"unity": {}}} | spec
    whole = shown if "kind" in shown else SMALLEST | {"spec": SMALLEST["spec"] | spec}
    (tmp_path / "shown.yaml").write_text(kubectl_yaml.dump(whole))
    assert load_manifest(tmp_path / "shown.yaml").kind == whole["kind"]


@pytest.mark.parametrize("script", [pytest.param(block, id=page) for page, _, block in blocks("sh")])
def test_a_shell_block_parses_and_names_only_files_targets_and_values_that_exist(script):
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    code = re.sub(r"(^| )#.*", "", script, flags=re.MULTILINE)
    files = re.findall(r"(?<![\w/.-])(?:examples|helm|crds|tests|benchmarks)/[\w./-]+", code)
    assert [file for file in files if not (ROOT / file).exists() and not is_ignored(file)] == []
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"\bmake ([a-z-]+)", code)) <= set(targets)
    for command in re.findall(r"^helm .*", code.replace("\\\n", ""), re.MULTILINE):
        for path in re.findall(r"--set\S* '?([\w.]+)", command):
            assert is_a_chart_value(path), path


def is_ignored(file):
    """Such a file is made by an earlier command."""
    return f"/{file.rstrip('/')}/" in (ROOT / ".gitignore").read_text().split()


def is_a_chart_value(path):
    [values] = kubectl_yaml.load_all((ROOT / "helm/kuberl/values.yaml").read_text())
    for key in path.split("."):
        if values == {}:  # The user chooses the keys, as with labels.
            return True
        if not isinstance(values, dict) or key not in values:
            return False
        values = values[key]
    return True


@pytest.mark.parametrize("text", [pytest.param(block, id=page) for page, _, block in blocks("json")])
def test_a_json_block_is_an_object(text):
    assert isinstance(json.loads(text), dict)


def test_no_block_escapes_these_tests_by_its_language():
    checked, only_shown = {"sh", "yaml", "python", "json"}, {"text", "dockerfile", "lua"}
    assert [(page, language) for page, language, _ in blocks() if language not in checked | only_shown] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted({page for page, _, _ in blocks("python")}))
def test_the_python_blocks_of_a_page_run(page, tmp_path, monkeypatch):
    """They share one namespace, and may use runs/first, its exports, log.csv, and the page's runs of games."""
    shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "runs/first")
    shutil.copy(ROOT / "examples/recordings/log.csv", tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for words in re.findall(r"^kuberl (export runs/first .*)", (ROOT / page).read_text(), re.MULTILINE):
        done = kuberl_here(*shlex.split(words, comments=True))
        assert done.returncode == 0, done.stderr
    programs = [block for name, _, block in blocks("python") if name == page]
    for manifest, out in re.findall(
        r"^kuberl run (examples/games/\S+) --out (\S+)", (ROOT / page).read_text(), re.MULTILINE
    ):
        if any(f'"{out}"' in program for program in programs):
            short = ("--set=spec.stop.steps=1", "--set=spec.evaluation.episodes=1")
            done = finish(start_kuberl("run", ROOT / manifest, "--out", out, *short, cwd=tmp_path))
            assert done.returncode == 0, done.stderr
    namespace = {"__name__": "manual"}
    for program in programs:
        exec(compile(program, page, "exec"), namespace)


def test_the_python_reference_has_a_section_for_every_public_name():
    headings = re.findall(
        r"^## `?(?:kuberl\.)?(\w+)", (ROOT / "docs/reference/python-api.md").read_text(), re.MULTILINE
    )
    assert set(kuberl.__all__) <= set(headings)


def test_the_metrics_reference_names_every_released_metric():
    stored = "".join(path.read_text() for path in (ROOT / "tests/released/surface").glob("*metrics.json"))
    names = set(re.findall(r"kuberl_\w+", stored))
    documented = set(re.findall(r"kuberl_\w+", (ROOT / "docs/reference/metrics.md").read_text()))
    assert len(names) > 15
    assert {
        name for name in names if not {name, re.sub("_(bucket|count|sum|created)$", "", name)} & documented
    } == set()


@pytest.mark.parametrize("folder", ["guides", "reference"])
def test_an_index_lists_every_page_of_its_folder(folder):
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs" / folder / "README.md").read_text()))
    assert listed == {page.name for page in (ROOT / "docs" / folder).glob("*.md")} - {"README.md"}


def test_the_readmes_speeds_are_those_of_the_benchmarks():
    table = re.findall(r"^\| (?:PPO|DQN|SAC), .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    figures = re.findall(r"\| ([\d,]+) (?=\|)", "".join(table))
    benchmarks = (ROOT / "docs/reference/benchmarks.md").read_text()
    assert len(figures) == 20
    assert [figure for figure in figures if f"| {figure} (" not in benchmarks] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    prose, broken = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL), []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_table_for_other_libraries_names_only_fields_that_exist():
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/guides/other-libraries.md").read_text(), re.MULTILINE)
    named = {name for cell in cells for name in re.findall(r"\w+", cell)}
    assert len(named) > 40
    assert (
        named - set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/reference/fields.md").read_text(), re.MULTILINE)) == set()
    )
