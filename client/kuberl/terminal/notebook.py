"""The kernel's side of a display in a notebook. It needs IPython alone, and no widgets or scripts."""

import sys
from typing import Any


def is_notebook() -> bool:
    """Whether this process is a Jupyter kernel. IPython in a terminal is not one."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class NotebookOutput:
    """One output of the running cell, which each call replaces."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, by_media_type: dict[str, str]) -> None:
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(by_media_type, raw=True, display_id=True)
        else:
            self._handle.update(by_media_type, raw=True)
