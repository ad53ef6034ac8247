import errno
import json
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from kuberl.cli import main
from kuberl.folders.user_code import folder_code
from kuberl.report import reading
from kuberl_api.report import Result
from kuberl_trainer.run_folder.attempts import Attempt
from kuberl_trainer.stores.folder import FolderStore
from tests.support.run_folders import rising, rows_of, write_run
from tests.support.training import spec_of


@pytest.fixture(autouse=True)
def in_a_folder_with_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run(Path("runs/é one"), rows_of(rising(10)))


def report(*arguments):
    return CliRunner().invoke(main, ["report", *arguments], catch_exceptions=False)


def test_a_folder_gives_its_runs_once_each_and_says_which_it_cannot_show():
    write_run(Path("runs/team/name/id"), seed=1)
    write_run(Path("runs/one.old-20260101-120000"), seed=2)
    damaged = write_run(Path("runs/damaged"), rows_of([1]))
    damaged.put(f"metrics/training/{damaged.name}-000002.jsonl", b'{"steps": 2')
    failure = Result(phase="Failed", reason="UserCodeError", message="no \x1b[31mmodule", attempts=1)
    Attempt(FolderStore(Path("runs/failed")), None).publish("result.json", failure.model_dump_json().encode())

    *left_out, wrote = report("runs", "./runs/é one/", "--out", "new/page.html").stdout.splitlines()

    assert wrote.startswith("Wrote new/page.html: 2 runs in 1 group")
    assert left_out[0].startswith(f"Left out: runs/damaged/metrics/training/{damaged.name}-000002.jsonl is missing")
    assert left_out[1:] == ["Left out: runs/failed failed before it trained: no module"]
    assert "runs/failed failed before it trained" in Path("new/page.html").read_text()
    assert "there is no run to show. runs/failed failed" in report("runs/failed").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["runs", "runs/é on"], "runs/é on is not a run folder. Did you mean runs/é one?"),
        (["report.html"], "report.html is a file"),
        (["runs", "--out", "runs/é one/result.json"], "must name a file that ends in .html"),
        (["runs", "--out", "report.html/page.html"], "cannot write report.html/page.html: Not a directory. Choose"),
        (["runs", "--out", "folder.html"], "cannot write folder.html: it is not a file"),
    ],
)
def test_bad_input_is_one_message_and_the_earlier_report_stays(arguments, message):
    Path("report.html").write_text("earlier")
    Path("folder.html").mkdir()
    outcome = report(*arguments)
    assert (outcome.exit_code, message in outcome.stderr, Path("report.html").read_text()) == (2, True, "earlier")


def test_a_folder_that_is_closed_to_the_user_is_one_message(monkeypatch):
    def refuse(path):  # No mode would keep root out.
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr("kuberl.runs.sweep_opening.is_sweep_folder", refuse)
    outcome = report("runs")
    assert (outcome.exit_code, outcome.stderr.startswith("Error: cannot use runs: Permission denied.")) == (2, True)


def test_a_write_that_fails_halfway_leaves_the_earlier_report_and_nothing_else():
    Path("report.html").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        outcome = report("runs")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.stderr == "Error: cannot write report.html: File too large. Choose another --out.\n"
    assert (Path("report.html").read_text(), len(list(Path().iterdir()))) == ("earlier", 2)


def test_a_report_beside_the_manifest_is_no_part_of_the_users_code():
    for name in ("mine.py", "level.html"):
        Path(name).write_text("")
    assert report("runs").exit_code == 0
    assert set(folder_code(Path(), spec_of(environment="{entryPoint: 'mine:make'}"))) == {"mine.py", "level.html"}


def test_too_many_runs_are_refused_before_any_is_read():
    for number in range(reading.MAX_RUNS):
        Path(f"runs/{number}/attempts").mkdir(parents=True)
    assert "at most 200 runs" in report("runs").stderr


@pytest.mark.slow
def test_it_loads_neither_tensorflow_nor_the_users_code():
    attempt = write_run(Path("own"), rows_of([1]), environment="{entryPoint: 'mine:make'}")
    attempt.put("code/mine.py", b"raise SystemExit(3)")
    check = "import sys; from kuberl.cli import main; main(['report', 'own'], standalone_mode=False); "
    check += "print({'tensorflow', 'mine'} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(r"Wrote report.html: 1 run .*\nset\(\)\n", printed)


@pytest.mark.slow
def test_twenty_runs_of_ten_million_steps_take_under_10_mb_and_a_brief_collapse_shows():
    names = "loss/policy loss/value entropy approxKl clipFraction gradientNorm explainedVariance learningRate "
    names += "policyLag meanLength stepsPerSecond"
    noise = np.random.default_rng(0).normal(0, 1e-5, (11, 10_000)).tolist()
    rows = rows_of(rising(10_000), every=1024, **dict(zip(names.split(), noise, strict=True)))
    rows[7777]["meanReturn"] = -123
    history = "\n".join(map(json.dumps, rows)).encode()
    for number in range(20):  # In pairs, which give the most bands.
        fields = {"seed": number % 2, "agent": f"{{ppo: {{epochs: {1 + number // 2}}}}}"}
        attempt = write_run(Path(f"long/{number}"), rows[-1:], rows_of(rising(1000), every=10_240), **fields)
        attempt.put(f"metrics/training/{attempt.name}-000001.jsonl", history)

    assert "20 runs in 10 groups" in report("long").stdout
    assert Path("report.html").stat().st_size < 10_000_000
    data = json.loads(re.search('id="data">(.*?)</script>', Path("report.html").read_text())[1])
    assert len(data["charts"]) == 13
    for group in data["charts"][0]["groups"]:
        assert [min(run["values"]) for run in group["runs"]] == [-123, -123]
        assert [min(band["low"]) for band in group["band"].values()] == [-123, -123]
