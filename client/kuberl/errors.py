"""Turns an error into one message and an exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from kuberl.text import printable
from kuberl_api.errors import InputError

_NOT_IN_PODS = ("kubernetes", "optuna", "plotly", "websocket")


@contextmanager
def told() -> Iterator[None]:
    """It goes around a whole command, so it is also where NumPy's threads are set, before NumPy loads."""
    from kuberl_trainer.cpus import keep_numpy_on_one_thread
    from kuberl_trainer.run_folder import SupersededError
    from kuberl_trainer.stores.base import NO_ROOM, StoreError, StoreRefusedError
    from kuberl_trainer.user_code import UserCodeError

    keep_numpy_on_one_thread()
    try:
        yield
        return
    except (InputError, StoreRefusedError) as error:
        message, status = str(error), 2
    except PermissionError as error:  # Even asking whether a path exists raises it, below a closed folder.
        if error.filename is None:
            raise
        message, status = f"cannot use {error.filename}: {error.strerror}. Get the right, or choose another place.", 2
    except (StoreError, SupersededError) as error:
        message, status = str(error), 1
    except UserCodeError as error:
        click.echo(error.details, err=True, nl=False)
        message, status = str(error), 1
    except ModuleNotFoundError as error:
        if error.name not in _NOT_IN_PODS:
            raise
        message, status = f"this needs {error.name}, which a trainer's image leaves out. Use your own machine.", 2
    except OSError as error:
        if error.errno not in NO_ROOM and "No usable temporary directory" not in str(error):
            raise
        where = error.filename or "the output or a temporary file"
        message, status = f"cannot write {where}: {error.strerror}. Make room, or set TMPDIR to another folder.", 1
    except KeyboardInterrupt:
        sys.exit(130)
    click.echo(printable(f"Error: {message}"), err=True)
    sys.exit(status)
