"""The end of a process is shortened only where that loses nothing."""

import subprocess
import sys

import pytest

from tests.support.command import ROOT

# The handler that is registered first runs last.
REPORT = "import atexit, gc; atexit.register(lambda: print(gc.get_freeze_count() > 0))"
QUICK_EXIT = "from kuberl_trainer.system import quick_exit; quick_exit.exit_without_unloading_libraries()"


def run(program, folder, setup=QUICK_EXIT):
    done = subprocess.run(
        [sys.executable, "-c", f"{REPORT}\n{setup}\n{program}"], cwd=folder, capture_output=True, text=True
    )
    return done.stdout.split(), done.stderr


def test_garbage_is_finalized_and_live_objects_are_left_alone(tmp_path):
    hook = """
class Hook:
    def __del__(self): print("finalized")
gc.disable()
hook = Hook()
hook.itself = hook
del hook
"""
    assert run(hook, tmp_path) == (["finalized", "True"], "")


def test_a_file_that_a_library_keeps_open_is_written(tmp_path):
    (tmp_path / "library.py").write_text("class Log:\n    file = open('log.txt', 'w')\n")
    assert run("import library; library.Log.file.write('kept')", tmp_path) == (["False"], "")
    assert (tmp_path / "log.txt").read_text() == "kept"


@pytest.mark.slow
def test_the_atari_emulator_reports_no_leaks(tmp_path):
    assert run("import ale_py", tmp_path) == (["False"], "")


@pytest.mark.slow
def test_a_plain_run_ends_quickly(tmp_path):
    arguments = ["run", str(ROOT / "examples/smallest.yaml"), "--set=spec.stop.steps=2048"]
    output, _ = run(f"main({arguments})", tmp_path, setup="from kuberl.cli import main")
    assert output[-1] == "True"
