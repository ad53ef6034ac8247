"""Makes the user's code and its requirements importable, in this process and its children."""

import atexit
import importlib
import importlib.metadata
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kuberl_api.errors import InputError
from kuberl_api.experiment import Spec
from kuberl_trainer.code.bundle import Bundle
from kuberl_trainer.user_code import CODE_FOLDER_VARIABLE

log = logging.getLogger(__name__)

_FIELD = "spec.code.requirements"


def is_installed() -> bool:
    return CODE_FOLDER_VARIABLE in os.environ


def install(bundle: Bundle, spec: Spec, in_place: Path | None = None) -> Path:
    """Gives the code's folder: a copy, unless the files are to be used `in_place`."""
    scratch = Path(tempfile.mkdtemp(prefix="kuberl-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    folder = in_place or scratch / "code"
    if in_place is None:
        folder.mkdir()
        for name, data in bundle.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    _install_requirements(spec.code.requirements if spec.code else [], folder / "wheels", scratch / "packages")
    # The user's modules come before the libraries, as a script's neighbours do, but never before Python's own.
    libraries = next((index for index, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    sys.path[libraries:libraries] = [str(folder), str(scratch / "packages")]
    importlib.invalidate_caches()
    os.environ[CODE_FOLDER_VARIABLE] = str(folder)
    return folder


def _install_requirements(requirements: Sequence[str], wheels: Path, target: Path) -> None:
    """Adds what is missing, in a folder of its own. What is installed stays as it is: some of it is already loaded."""
    if all(map(_is_satisfied, requirements)):
        return
    log.info("Installing %s", ", ".join(requirements))
    source = ["--no-index", "--find-links", str(wheels)] if wheels.is_dir() else []
    missing = []
    for item in json.loads(_pip(*source, "--dry-run", "--report", "-", "--", *requirements))["install"]:
        name, version = item["metadata"]["name"], item["metadata"]["version"]
        if (present := _installed_version(name)) is not None:
            raise InputError(
                f"{_FIELD}: they need {name} {version}, and {present} is installed. Put that in the image."
            )
        missing.append(f"{name} @ {item['download_info']['url']}" if item["is_direct"] else f"{name}=={version}")
    if missing:
        _pip(*source, "--no-deps", "--target", str(target), "--", *missing)


def _installed_version(name: str) -> str | None:
    return next((distribution.version for distribution in importlib.metadata.distributions(name=name)), None)


def _is_satisfied(text: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        raise InputError(f"{_FIELD}: {text}: {str(error).splitlines()[0]}") from None
    version = _installed_version(requirement.name)
    return version is not None and not requirement.extras and requirement.specifier.contains(version, prereleases=True)


def _pip(*arguments: str) -> str:
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--no-input",
        *arguments,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"{_FIELD}: pip failed: {' '.join(done.stderr.strip().splitlines()[-2:])}")
    return done.stdout
