"""Lists and deletes the runs of one namespace in a store, for a `kuberl` command outside the cluster.

Each message is a line of JSON, as in `stores.pod_pipe`. The first is {"folder": NAMESPACE}. Then {"list": true} is
answered with {"runs": [...]} and {"hasOtherFiles": BOOLEAN}, and {"delete": "NAME/ID"} with {"deleted": BYTES}.
"""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kuberl_api import pod_contract
from kuberl_api.errors import InputError
from kuberl_api.stores import DataStore
from kuberl_trainer.run_folder.attempts import ATTEMPT, read_result
from kuberl_trainer.run_folder.data import PIECES
from kuberl_trainer.stores import open_store
from kuberl_trainer.stores.base import Store
from kuberl_trainer.stores.pod_pipe import send_message, sending_errors, with_heartbeats

# Users may keep other files beside the runs, such as data sets. Only a trainer or an upload writes one of these.
_SIGN_OF_A_RUN = re.compile(rf"attempts/{ATTEMPT}/start\.json|{re.escape(PIECES)}[0-9a-f]{{64}}")
_RUN = re.compile(r"[a-z][-a-z0-9]*/[A-Za-z0-9][-A-Za-z0-9_.]*")


def serve(settings: DataStore, namespace: str, mount: Path) -> None:
    def open_folder(run: str) -> Store:
        return open_store(settings, f"{namespace}/{run}".rstrip("/"), mount)

    with sending_errors():
        send_message(folder=namespace)
        for line in sys.stdin.buffer:
            request = json.loads(line)
            if "delete" in request:
                send_message(deleted=with_heartbeats(delete_run, open_folder, request["delete"]))
            else:
                send_message(runs=(runs := with_heartbeats(stored_runs, open_folder)))
                folders = {mount / namespace / run["run"] for run in runs}
                send_message(hasOtherFiles=settings.volume is not None and with_heartbeats(_holds_more, mount, folders))


def stored_runs(open_folder: Callable[[str], Store]) -> list[dict[str, Any]]:
    sizes, runs = Counter[str](), set[str]()
    for key, size in open_folder("").sizes():
        name, run_id, inside = [*key.split("/", 2), "", ""][:3]
        sizes[run := f"{name}/{run_id}"] += size
        if _SIGN_OF_A_RUN.fullmatch(inside) and _RUN.fullmatch(run):
            runs.add(run)
    results = {run: read_result(open_folder(run)) for run in sorted(runs)}
    return [
        {"run": run, "bytes": sizes[run]} | ({"phase": result.phase, "steps": result.steps} if result else {})
        for run, result in results.items()
    ]


def _holds_more(mount: Path, runs: set[Path]) -> bool:
    """Whether a volume has any file outside these run folders."""
    for folder, inner, files in os.walk(mount):
        inner[:] = [name for name in inner if Path(folder, name) not in runs]
        if files:
            return True
    return False


def delete_run(open_folder: Callable[[str], Store], run: str) -> int:
    if not _RUN.fullmatch(run):
        raise InputError(f"{run} is not a run folder, so it is not deleted")
    store = open_folder(run)
    sizes = dict(store.sizes())
    if sizes and not any(map(_SIGN_OF_A_RUN.fullmatch, sizes)):
        raise InputError(f"{store.location} is not a run folder, so it is not deleted")
    # The signs go last, so that a run which is only partly deleted is still listed.
    for key in sorted(sizes, key=lambda key: bool(_SIGN_OF_A_RUN.fullmatch(key))):
        store.delete(key)
    if sizes and "://" not in store.location:
        with suppress(OSError):
            Path(store.location).rmdir()
            Path(store.location).parent.rmdir()
    return sum(sizes.values())


if __name__ == "__main__":
    serve(DataStore.model_validate_json(sys.argv[1]), sys.argv[2], Path(pod_contract.DATA_FOLDER))
