"""Real programs for tests, installed from conda-forge or a lock file into a cache folder on first use."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kuberl-tests"
CONDA_TOOLS = ("micromamba", "mamba", "conda")


def conda_program(name, *packages):
    """The path of a program, such as `conda_program("redis-server", "redis-server=8.8.0")`.

    Skips the test, with the reason, where the program cannot be had.
    """
    program = conda_programs(*packages) / name
    assert program.exists(), f"{' '.join(packages)} holds no program called {name}"
    return program


def conda_programs(*packages):
    """The folder that holds the programs of these pinned packages."""
    digest = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:8]
    prefix = CACHE / "conda" / f"{packages[0].partition('=')[0]}-{digest}"
    with exclusively(prefix):
        if not (prefix / "installed").exists():
            _install(packages, prefix)
            (prefix / "installed").touch()
    return prefix / "bin"


def locked_environment(name):
    """A virtual environment with exactly the packages of requirements/NAME.txt."""
    lock = Path(__file__).parents[2] / "requirements" / f"{name}.txt"
    digest = hashlib.sha256(lock.read_bytes() + sys.version.encode()).hexdigest()[:8]
    folder, uv = CACHE / "venvs" / f"{name}-{digest}", [sys.executable, "-m", "uv", "--quiet"]
    with exclusively(folder):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)  # What an interrupted install left.
            subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
            subprocess.run([*uv, "pip", "install", "--python", folder, "--no-deps", "-r", lock], check=True)
            (folder / "installed").touch()
    return folder


@contextlib.contextmanager
def exclusively(folder):
    """Makes other test sessions wait for their turn with a folder in the cache."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


def _install(packages, prefix):
    wanted = ", ".join(packages)
    tool = next(filter(None, map(shutil.which, CONDA_TOOLS)), None)
    if tool is None:
        pytest.skip(f"needs {wanted} from conda-forge, and none of {', '.join(CONDA_TOOLS)} is on PATH")
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted install left.
    command = [tool, "create", "--yes", "--quiet", "--prefix", prefix]
    command += ["--override-channels", "--channel", "conda-forge", *packages]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        pytest.skip(f"{tool} could not install {wanted}: {(result.stdout + result.stderr)[-1000:]}")
