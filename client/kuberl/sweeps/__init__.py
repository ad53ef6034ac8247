"""Sweeps for the command: running one here, and its folder."""

from pathlib import Path

MANIFEST, BEST = "sweep.yaml", "best.yaml"


def is_sweep_folder(folder: Path) -> bool:
    return all(path.exists() for path in (folder / MANIFEST, folder / "trials"))
