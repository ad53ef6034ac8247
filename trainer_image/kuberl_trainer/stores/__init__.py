"""Where run folders are kept. Each store is one file, and one entry here and in the schema."""

from pathlib import Path

from kuberl_api.stores import DataStore
from kuberl_trainer.stores.base import Store
from kuberl_trainer.stores.folder import FolderStore


def open_store(settings: DataStore | None, folder: str, mount: Path, variable_prefix: str = "") -> Store:
    """The store's view of one run folder. A volume is at `mount`; credentials come from prefixed variables."""
    return FolderStore(mount / folder)


def open_location(location: str) -> Store:
    """The run folder at a `Store.location`."""
    return FolderStore(Path(location))
