"""Decides what happens to a stored run when a class or function from the notebook has changed since it began.

The object's digest is part of its entry point, so without `out` a changed object simply gets a new run folder.
"""

import copy
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from kuberl.folders import output_folder
from kuberl.folders.markers import SWEEP_MANIFEST, is_sweep_folder
from kuberl.library.objects import Objects, name_in
from kuberl.local.sweep import default_folder
from kuberl.terminal.errors import explaining_errors
from kuberl_api import paths
from kuberl_api.errors import InputError, KubeRLError
from kuberl_api.manifest import parse_manifest, read_file
from kuberl_api.sweep import RLSweep
from kuberl_trainer.run_folder.description import read_experiment
from kuberl_trainer.stores import open_location
from kuberl_trainer.system.notebook_objects import entry_points_in

Document = dict[str, Any]


def follow_earlier_version(document: Document, objects: Objects, out: Path | None, resume: bool) -> Document:
    """Returns the manifest to train. With `resume`, a changed object takes over the entry point that it had before."""
    for location, stored in _stored_runs(document, out, searches=resume):
        earlier, now = dict(entry_points_in(stored)), dict(entry_points_in(document))
        # A changed baseline keeps its new entry point, so that it is played again.
        now = {path: entry_point for path, entry_point in now.items() if ".baselines[" not in path}
        changed = [path for path in now if path in earlier and name_in(earlier[path]) == name_in(now[path])]
        renamed = copy.deepcopy(document)
        for path in changed:
            paths.set_at(renamed, path, earlier[path])
        if out is None and _location(renamed) != location:  # That run differs in its settings too.
            continue
        if resume:
            for path in changed:
                objects.alias(now[path], earlier[path])
            return renamed
        if _identity(renamed) != _identity(document):
            names = sorted({name_in(now[path]) for path in changed if earlier[path] != now[path]})
            raise InputError(
                f"{' and '.join(names)}, or data that it uses, has changed since {location} was started. Pass "
                "resume=True to continue with the new version, or fresh=True to move that run aside and start again."
            )
    return document


def _stored_runs(document: Document, out: Path | None, searches: bool) -> Iterator[tuple[str, Document]]:
    """Yields the run at the manifest's own location. With `searches`, others of its name follow, the newest first."""
    locations = [str(out) if out else _location(document)]
    if searches and out is None:
        others = Path("runs").glob(f"{document['metadata']['name']}-*/result.json")
        locations += [str(result.parent) for result in sorted(others, key=lambda path: -path.stat().st_mtime)]
    for location in locations:
        if (stored := _stored_manifest(location)) is not None:
            yield location, stored


def _stored_manifest(location: str) -> Document | None:
    with suppress(KubeRLError), explaining_errors():  # Training reports a folder that it cannot read.
        if is_sweep_folder(Path(location)):
            return read_file(Path(location, SWEEP_MANIFEST))
        with closing(open_location(location)) as store:
            experiment = read_experiment(store)
            return experiment.to_json() if experiment else None
    return None


def _location(document: Document) -> str:
    manifest = parse_manifest(document, "manifest")
    if isinstance(manifest, RLSweep):
        return str(default_folder(manifest))
    with closing(output_folder.choose_store(manifest, None)) as store:
        return store.location


def _identity(document: Document) -> str:
    """A hash of the fields that define the learning. A changed hook or baseline leaves it the same."""
    manifest = parse_manifest(document, "manifest")
    return output_folder.local_run_id(manifest.spec.template if isinstance(manifest, RLSweep) else manifest.spec)
