"""The interface of an experiment tracker."""

from typing import Protocol


class TrackingError(Exception):
    """The tracker is unreachable, or has refused a request. The message never holds a credential."""


class Tracker(Protocol):
    """A method that has raised may be called again. It then goes on from where it failed."""

    # Names the tracker in messages, such as "MLflow at http://mlflow:5000".
    name: str

    def catch_up(self) -> None:
        """Sends what the run folder holds and the tracker lacks."""

    def finish(self, has_crashed: bool) -> None:
        """Sends the rest, and says how the run ended. A trainer that has crashed has stored no result."""

    def close(self) -> None:
        """Makes a call that is running in another thread raise at its next request."""
