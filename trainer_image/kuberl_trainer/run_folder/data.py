"""Where a run's data files are: in the project's folder for a local run, and as pieces in code-data/ otherwise."""

import atexit
import logging
import shutil
import tempfile
from enum import Enum, auto
from pathlib import Path

from kuberl_api.errors import InputError
from kuberl_trainer.stores.base import Store
from kuberl_trainer.system.code.bundle import Bundle
from kuberl_trainer.system.code.data import Index, PieceSource, assemble, fingerprint_of

log = logging.getLogger(__name__)

PIECES = "code-data/"


class Need(Enum):
    """How much a caller depends on a local run's data files, which may have been edited or deleted since."""

    UNCHANGED = auto()
    PRESENT = auto()
    OPTIONAL = auto()


def stored_pieces(store: Store) -> set[str]:
    return {key.removeprefix(PIECES) for key in store.list(PIECES)}


def pieces_in(store: Store) -> PieceSource:
    return lambda digest: store.get(PIECES + digest)


def holds_the_data(store: Store, index: Index) -> bool:
    """A run that began on a cluster still has its pieces after it has been resumed locally."""
    return index.folder is None or index.places().keys() <= stored_pieces(store)


def data_files(store: Store, code: Bundle, need: Need = Need.UNCHANGED, scratch: Path | None = None) -> dict[str, Path]:
    """The path of each data file on this machine. Pieces are joined in `scratch`, or in a temporary folder."""
    index = Index.of(code)
    if not index.files:
        return {}
    # A copy of one checkpoint, as a tracker stores it, comes without the pieces of its run.
    is_a_copy = need is not Need.UNCHANGED and not stored_pieces(store)
    if is_a_copy or not holds_the_data(store, index):
        return {name: path for name in index.files if (path := _find(store, index, name, need))}
    if scratch is None:
        scratch = Path(tempfile.mkdtemp(prefix="kuberl-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return assemble(index, pieces_in(store), scratch)


def _find(store: Store, index: Index, name: str, need: Need) -> Path | None:
    """The project may have been moved or cloned, so the working folder and the run's parents are searched too."""
    recorded = Path(index.folder or "", name).absolute()
    others = (folder / name for folder in (Path.cwd(), *Path(store.location).absolute().parents))
    try:
        present = [path for path in (recorded, *others) if path.is_file()]
        if same := next((path for path in present if fingerprint_of(path) == index.files[name]), None):
            return same
    except OSError as error:
        raise InputError(f"spec.code.data: cannot read {error.filename}: {error.strerror}") from None
    if not present:
        if need is Need.OPTIONAL:
            return None
        raise InputError(
            f"spec.code.data: {recorded} is missing, and the run folder holds no copy of it. "
            f"Put the file back, or run this command in a folder that has {name}."
        )
    changed = f"spec.code.data: {present[0]} has changed since the run was started"
    if need is Need.UNCHANGED:
        raise InputError(f"{changed}. Put the old file back, or run the project's manifest with --resume or --fresh.")
    log.warning("%s. The file is used as it is now, so results may differ.", changed)
    return present[0]
