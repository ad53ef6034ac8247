"""Finds and hashes the files that `spec.code.data` names in the manifest's folder."""

import functools
import glob
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kuberl_api.errors import InputError
from kuberl_trainer.system.code.bundle import MAX_FILES, check_name
from kuberl_trainer.system.code.data import MAX_TOTAL_BYTES, Index, fingerprint_of

_MOUNT_ADVICE = "For more, keep the data on a volume that the pods mount (docs/guides/project-layout.md)."


def find_data(folder: Path, patterns: Sequence[str]) -> dict[str, int]:
    """The size of each file, by its relative path. No file is read, so too much data is refused at once."""
    sizes: dict[str, int] = {}
    for pattern in patterns:
        is_matched = False
        for name in _matches(folder, pattern):
            check_name(name, "spec.code.data")
            sizes[name], is_matched = (folder / name).stat().st_size, True
            if len(sizes) > MAX_FILES:
                raise InputError(
                    f"spec.code.data: {pattern} passes the limit of {MAX_FILES:,} files. Put them in one archive. "
                    + _MOUNT_ADVICE
                )
        if not is_matched:
            what = f"no file matches {pattern}" if glob.has_magic(pattern) else f"there is no file {pattern}"
            raise InputError(f"spec.code.data: {what} in {folder.absolute()}. Create the data, or correct the name.")
    return sizes


def index_data(folder: Path, sizes: dict[str, int], code_bytes: int) -> Index:
    if (total := sum(sizes.values()) + code_bytes) > MAX_TOTAL_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"spec.code.data: the code and data are {-(-total // 2**20):,} MiB, and the limit is "
            f"{MAX_TOTAL_BYTES // 2**20:,} MiB. The largest file is {largest}. {_MOUNT_ADVICE}"
        )
    try:
        return Index(
            files={name: fingerprint_of(folder / name) for name in sorted(sizes)}, folder=str(folder.resolve())
        )
    except OSError as error:
        raise InputError(f"spec.code.data: cannot read {error.filename}: {error.strerror}") from None


def _matches(folder: Path, pattern: str) -> Iterator[str]:
    """A folder stands for all the files below it. As in a shell, a wildcard matches no hidden file."""
    # Path.glob would match hidden files, and its ** follows no symbolic link.
    find = functools.partial(glob.iglob, root_dir=folder, recursive=True)
    for match in find(pattern):
        names = itertools.chain([match], find(f"{glob.escape(match)}/**"))
        yield from (os.path.normpath(name) for name in names if (folder / name).is_file())
