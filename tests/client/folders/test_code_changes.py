"""Which edits count as changed code."""

import logging
from pathlib import Path

import pytest

from kuberl.folders.code_changes import changed_files, check_for_changes
from kuberl.folders.user_code import folder_code
from kuberl.runs.history_table import history_table
from kuberl.runs.history_text import as_csv
from kuberl_api.errors import InputError
from kuberl_trainer.run_folder.attempts import Attempt
from kuberl_trainer.run_folder.outside_code import record_outside_code
from kuberl_trainer.stores.folder import FolderStore
from tests.client.folders.test_user_code import write
from tests.support.command import ROOT
from tests.support.training import spec_of

NOWHERE = Path("no project")
SPEC = spec_of(environment="{entryPoint: 'shop.env:Shop'}")
ENV = '''"""Run scripts/generate.py first."""
import gymnasium
from . import sibling
from .deep.inner import thing

gymnasium.register("A-v0", entry_point="shop.registered:A")
MODE, MAPS = "train", "maps/*.png"

def step():
    import only_in_workers
'''
USED = [
    "src/shop/__init__.py",
    "src/shop/env.py",
    "src/shop/sibling.py",
    "src/shop/deep/inner.py",
    "src/shop/registered.py",
    "src/shop/configured.py",
    "lib/only_in_workers.py",
    "maps/one.png",
    "config.yaml",
    "table.csv",
]
UNUSED = ["train.py", "scripts/generate.py", "src/shop/plot.py", "tests/env.py", "README.md", "pyproject.toml"]


def project(env=ENV):
    files = {"src/shop/env.py": env.encode(), "config.yaml": b"_target_: shop.configured.Thing"}
    return dict.fromkeys(USED + UNUSED, b"") | files


def test_only_what_the_run_can_use_counts_whether_edited_or_removed():
    stored = project()
    assert changed_files(stored, {name: data + b"#" for name, data in stored.items()}, SPEC, NOWHERE) == USED
    assert changed_files(stored, {}, SPEC, NOWHERE) == USED


@pytest.mark.parametrize("env", ["import importlib\nimportlib.import_module(name)", "def ("])
def test_every_script_counts_if_the_imports_cannot_be_followed(env):
    assert changed_files(project(env), project(env) | {"train.py": b"#"}, SPEC, NOWHERE) == ["train.py"]


def test_notebooks_and_trackers_files_are_left_out_and_not_missed_in_an_older_run(tmp_path):
    others = ["explore.ipynb", "mlruns/0/meta.yaml", "mlflow.db", "wandb/run-1/files/config.json"]
    write(tmp_path, dict.fromkeys(["src/shop/env.py", "src/shop/wandb/__init__.py", *others], ""))
    current = folder_code(tmp_path, SPEC)
    assert sorted(current) == ["src/shop/env.py", "src/shop/wandb/__init__.py"]
    assert changed_files(current | dict.fromkeys(others, b""), current, SPEC, NOWHERE) == []


def test_code_from_outside_is_named_and_an_edit_to_it_is_noticed(tmp_path, monkeypatch, caplog):
    files = {"far/__init__.py": "", "far/physics.py": "from . import units", "far/units.py": "", "far/cli.py": ""}
    write(tmp_path / "library", files)
    monkeypatch.syspath_prepend(tmp_path / "library")
    write(tmp_path / "target", {"pinned/__init__.py": "", "pinned-1.0.dist-info/METADATA": ""})
    monkeypatch.syspath_prepend(tmp_path / "target")
    store, code = (
        FolderStore(tmp_path / "run"),
        {"shop/env.py": b"import numpy, kuberl, pinned\nfrom far.physics import g"},
    )
    with caplog.at_level(logging.INFO, "kuberl_trainer"):
        record_outside_code(Attempt(store, None), code, SPEC)
    assert [message.partition(",")[0] for message in caplog.messages] == [
        f"far is imported from {tmp_path}/library/far"
    ]

    write(tmp_path / "library", {"far/cli.py": "#"})
    check_for_changes(code, code, SPEC, NOWHERE, "run", [store])
    write(tmp_path / "library", {"far/units.py": "#"})
    with pytest.raises(InputError, match=r"code has changed since run was started: .*far/units\.py\. Add --resume"):
        check_for_changes(None, None, SPEC, NOWHERE, "run", [store])


def test_a_file_that_is_now_ignored_is_not_missed(tmp_path):
    stored = project() | {"scores.csv": b"1"}
    assert changed_files(stored, project(), SPEC, tmp_path) == ["scores.csv"]
    (tmp_path / ".kuberlignore").write_text("scores.csv")
    assert changed_files(stored, project(), SPEC, tmp_path) == []


def test_an_exported_history_is_no_code(tmp_path):
    (tmp_path / "mine.py").touch()
    (tmp_path / "prices.csv").write_text("steps,price")
    (tmp_path / "history.csv").write_text("".join(as_csv(history_table(str(ROOT / "tests/fixtures/format-1"), False))))
    assert sorted(folder_code(tmp_path, spec_of(environment="{entryPoint: 'mine:Env'}"))) == ["mine.py", "prices.csv"]
