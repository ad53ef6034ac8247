"""How much memory this process may use, and how much of it the allocator keeps."""

import ctypes
import os
import platform
from pathlib import Path

# Options of glibc's mallopt, and their values. 32 MiB is the highest threshold that it accepts.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_KEPT_HEAP_BYTES, _LARGEST_HEAP_BLOCK_BYTES = 256 * 2**20, 32 * 2**20


def machine_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def memory_limit(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    limit = machine_memory()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        try:
            limit = min(limit, int((cgroup / name).read_text()))
        except (OSError, ValueError):  # The machine uses the other cgroup version, or the limit is "max".
            continue
    return limit


def keep_freed_memory() -> None:
    """Stops glibc from handing large freed buffers back to the system, from which the next ones would be faulted in."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_TOP_PAD):
            ctypes.CDLL(None).mallopt(option, _KEPT_HEAP_BYTES)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK_BYTES)
