"""The parent run of a sweep. The sweep's runs keep it up between them, because the operator never talks to MLflow.

MLflow cannot create a run only if it is absent, so runs that start together may each create a parent. Every run
therefore takes the oldest parent, and merges any others into it. It does so again whenever it sends something.
"""

from kuberl_trainer.tracking.mlflow_api import MlflowApi, Status

PARENT_TAG = "mlflow.parentRunId"
_SWEEP_TAG = "kuberl.sweep"
# The parent takes the first of these statuses that one of its children has.
_PRECEDENCE: tuple[Status, ...] = ("RUNNING", "KILLED", "FINISHED", "FAILED")


def sweep_name(label: str) -> str:
    return label.partition(".")[0]


def join_parent(api: MlflowApi, experiment_id: str, label: str, run_id: str, status: Status) -> None:
    """Makes the run a child of its sweep's parent, and updates the parent's status. `status` is the run's own."""
    is_a_parent = f"tags.`{_SWEEP_TAG}` = '{label}'"
    parents = api.search(experiment_id, is_a_parent)
    if not parents:
        created = api.create_run(experiment_id, sweep_name(label), {_SWEEP_TAG: label})
        parents = api.search(experiment_id, is_a_parent) or [created]
    parent, *duplicates = parents
    api.set_tags(run_id, {PARENT_TAG: parent.id})
    for duplicate in duplicates:
        for child in api.search(experiment_id, _is_a_child_of(duplicate.id)):
            api.set_tags(child.id, {PARENT_TAG: parent.id})
        api.delete_run(duplicate.id)

    if status == "RUNNING":
        if parent.status != status:
            api.set_status(parent.id, status)
        return
    for candidate in _PRECEDENCE:
        if api.search(experiment_id, f"{_is_a_child_of(parent.id)} AND attributes.status = '{candidate}'", at_most=1):
            # A child that still runs sets the status when it ends. Writing RUNNING here could undo that.
            if candidate not in ("RUNNING", parent.status):
                api.set_status(parent.id, candidate)
            return


def _is_a_child_of(parent_id: str) -> str:
    return f"tags.`{PARENT_TAG}` = '{parent_id}'"
