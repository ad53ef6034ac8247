"""Turns an error into one message and an exit status."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kuberl.terminal.process_setup import prepared_process
from kuberl.terminal.text import say
from kuberl_api.errors import InputError, KubeRLError, RunFailedError

_CLIENT_ONLY_LIBRARIES = ("kubernetes", "optuna", "plotly", "scipy", "websocket")


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Wraps a whole command: prepares the process, and turns known errors into a message and an exit status."""
    from kuberl_trainer.system.termination import Terminated
    from kuberl_trainer.system.user_code import UserCodeError

    try:
        with explaining_errors(), prepared_process():
            yield
    except KubeRLError as error:
        if isinstance(error, UserCodeError) and error.details:
            say(error.details.rstrip("\n"), err=True)
        say(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Terminated as terminated:
        sys.exit(terminated.exit_status)


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Turns each error that a user can act on into one of those that `kuberl` exports."""
    from kuberl_trainer.run_folder import SupersededError
    from kuberl_trainer.stores.base import NO_ROOM, StoreError, StoreRefusedError

    try:
        yield
    except StoreRefusedError as error:
        raise InputError(str(error)) from None
    except SupersededError as error:
        raise RunFailedError(str(error)) from None
    except PermissionError as error:  # Below a folder that may not be entered, even Path.exists raises this.
        if error.filename is None:
            raise
        raise InputError(
            f"cannot use {error.filename}: {error.strerror}. Check its permissions, or choose another path."
        ) from None
    except ModuleNotFoundError as error:
        if error.name not in _CLIENT_ONLY_LIBRARIES:
            raise
        raise InputError(
            f"this command needs {error.name}, which the trainer's image lacks. Run it on your machine."
        ) from None
    except OSError as error:
        if error.errno not in (*NO_ROOM, errno.EFBIG) and "No usable temporary directory" not in str(error):
            raise
        where = error.filename or "the output or a temporary file"
        is_too_large = error.errno == errno.EFBIG
        advice = (
            "Raise the limit on file size (ulimit -f)" if is_too_large else "Make room, or set TMPDIR to another folder"
        )
        raise StoreError(f"cannot write {where}: {error.strerror}. {advice}.") from None
