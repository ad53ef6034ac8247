"""Shortens the end of a process that has loaded TensorFlow."""

import atexit
import functools
import gc
import io
import sys


@functools.cache
def exit_without_unloading_libraries() -> None:
    """At the exit, Python's garbage collector would take TensorFlow's modules apart, which takes most of a second.

    Call this before the user's code is imported, so that the exit handlers of that code run first.
    """
    atexit.register(_hide_live_objects_from_the_collector)


def _hide_live_objects_from_the_collector() -> None:
    gc.collect()  # The run's hooks and environments are garbage by now, and their finalizers must run.
    if not (_has_a_file_open_for_writing() or _has_nanobind_classes()):
        gc.freeze()


def _has_a_file_open_for_writing() -> bool:
    """A library may leave it to the collector to close its file, and what is in the buffer would be lost."""
    files = (one for one in gc.get_objects() if type(one) in (io.BufferedWriter, io.BufferedRandom))
    standard = [getattr(stream, "buffer", None) for stream in (sys.__stdout__, sys.__stderr__)]
    return any(file.raw and not file.closed and file not in standard for file in files)


def _has_nanobind_classes() -> bool:
    """A library that is bound with nanobind, such as the Atari emulator, would report its classes as leaked."""
    return any(metaclass.__module__ == "nanobind" for metaclass in type.__subclasses__(type))
