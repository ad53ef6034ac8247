"""The modules that a run imports from an editable install or PYTHONPATH. The run keeps their checksums, not a copy."""

import json
import logging
from pathlib import Path

from kuberl_api.experiment import Spec
from kuberl_trainer.run_folder import reading
from kuberl_trainer.run_folder.attempts import Attempt, attempts_with
from kuberl_trainer.stores.base import Store
from kuberl_trainer.system.code.bundle import Bundle
from kuberl_trainer.system.code.data import digest_of
from kuberl_trainer.system.code.install import installed_folder, is_installed
from kuberl_trainer.system.code.usage import Usage

log = logging.getLogger(__name__)

_RECORD = "outside-code.json"


def record_outside_code(attempt: Attempt, code: Bundle | None, spec: Spec) -> None:
    files = Usage(code or {}, spec.to_json()).outside
    if is_installed():  # The code may have added one of its own folders to sys.path.
        files = {module: path for module, path in files.items() if not path.is_relative_to(installed_folder())}
    if files or attempts_with(attempt.store, _RECORD):
        checksums = {str(path): digest_of(path.read_bytes()) for path in files.values()}
        attempt.put(f"attempts/{attempt.name}/{_RECORD}", json.dumps(checksums).encode())
    first_of_package = {module.partition(".")[0]: (module, path) for module, path in reversed(files.items())}
    for module, path in first_of_package.values():
        place = path.parent if path.name == "__init__.py" else path
        log.info("%s is imported from %s, outside the run's code, so the run keeps no copy of it", module, place)


def changed_outside_code(store: Store) -> list[str]:
    """The recorded files that have been edited. One that is absent, as on another machine, cannot be compared."""
    attempts = attempts_with(store, _RECORD)
    if not attempts:
        return []
    key = f"attempts/{attempts[-1]}/{_RECORD}"
    with reading(store, key, " Delete it to go on."):
        checksums = dict(json.loads(store.get(key) or b""))
        return [
            file
            for file, checksum in checksums.items()
            if Path(file).is_file() and digest_of(Path(file).read_bytes()) != checksum
        ]
