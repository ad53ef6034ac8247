"""`kuberl report`: one HTML page that compares runs, and works offline."""

from pathlib import Path

BEGINNING = "<!DOCTYPE html>\n<!-- A KubeRL report -->\n"
SUFFIXES = (".html", ".htm")


def is_report(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES:
        return False
    with path.open("rb") as file:
        return file.read(len(BEGINNING)) == BEGINNING.encode()
