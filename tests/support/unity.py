"""Manifests and programs for the stand-in player."""

import json
import shlex
import socket
import sys
from pathlib import Path

PLAYER = Path(__file__).with_name("unity_player.py")
BEST_RETURN = 0.8


def write_build(folder):
    file = folder / "my búild" / "Corridors.x86_64"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", str(PLAYER)])} "$@"\n')
    file.chmod(0o755)
    return file


def unity(file, args="", **settings):
    """The manifest's `environment`."""
    return json.dumps({"unity": {"file": str(file), "args": shlex.split(args), **settings}}, ensure_ascii=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
