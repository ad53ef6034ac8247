"""Starts the real reader of run folders in a process of its own, without paying for its imports each time."""

import multiprocessing
import os
import sys

from kuberl_api.stores import DataStore
from kuberl_trainer.roles import inventory
from kuberl_trainer.roles.receiver import receive
from kuberl_trainer.stores import reader
from kuberl_trainer.stores.folder import FolderStore


def start_reader(connection, settings, folder, mount, variables, manages=False):
    """The socket `connection` becomes the reader's stdin and stdout, and `variables` its whole environment."""
    return _start(_serve, connection, settings, folder, mount, variables, manages)


def start_receiver(connection, folder):
    """The receiver of an upload, which stores it in `folder`."""
    return _start(_receive, connection, folder)


def _start(target, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", __name__])  # A child imports the main script, which is pytest's.
    process = context.Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def _receive(connection, folder):
    connection.setblocking(True)
    receive(FolderStore(folder), connection.makefile("rb"), connection.makefile("wb"), lambda: None)


def _serve(connection, settings, folder, mount, variables, manages):
    os.environ.clear()
    os.environ.update(variables)
    connection.setblocking(True)
    sys.stdin, sys.stdout = connection.makefile("r"), connection.makefile("w")
    (inventory if manages else reader).serve(DataStore.model_validate_json(settings), folder, mount)
