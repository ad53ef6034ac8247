"""Copies the trainer's warnings into the status, and posts one event for each reason."""

from collections.abc import Sequence

from kuberl_api.report import MAX_WARNINGS, RunWarning
from kuberl_operator.reconciling.model import Event, Plan

_SEE_THE_LOG = "The evidence and the cure are in the trainer's log, and in result.json in the run folder."


def record(plan: Plan, reported: Sequence[RunWarning] | None) -> None:
    """None means that the trainer has not said, as when it is starting or of an older version. Nothing changes then."""
    if reported is None:
        return
    # A termination message may have had room only for a warning's reason.
    known = {warning.reason: warning.message for warning in plan.status.warnings or []}
    messages = {one.reason: one.message or known.get(one.reason, _SEE_THE_LOG) for one in reported}
    posted = plan.status.posted_warnings or []
    new = [reason for reason in messages if reason not in posted][: MAX_WARNINGS - len(posted)]
    plan.events += [Event("Warning", reason, messages[reason]) for reason in new]
    plan.update_status(
        warnings=[RunWarning(reason=reason, message=message) for reason, message in messages.items()] or None,
        posted_warnings=[*posted, *new] or None,
    )
