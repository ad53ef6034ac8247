import copy

import pytest

from kuberl_api.report import Outcome
from kuberl_operator.reconciling import empty_claims
from kuberl_operator.reconciling.model import Observed, ProgressPoll
from tests.operator.story import Story


def seen(story):
    return copy.deepcopy(Observed(story.experiment, list(story.children.values()), story.now, ProgressPoll()))


def claim(story):
    return story.children["PersistentVolumeClaim", "run-data"]


def fails(reason):
    return lambda story: story.pod("run-trainer-1").ends_with(Outcome(phase="Failed", reason=reason, message="No."))


def cannot_pull(story):
    story.pod("run-trainer-1").waits("ImagePullBackOff")


def starts(story):
    story.pod("run-trainer-1").runs()


def vanishes(story):
    story.pod("run-trainer-1").vanishes()


def vanishes_without_a_volume(story):
    vanishes(story)
    claim(story)["status"] = {"phase": "Pending"}


def is_another_runs_claim(story):
    claim(story)["metadata"]["annotations"]["kuberl.dev/created-for"] = "an earlier experiment"


def nothing(story):
    pass


@pytest.mark.parametrize(
    ("while_watched", "unnoticed", "is_empty"),
    [
        (cannot_pull, nothing, True),
        (nothing, vanishes_without_a_volume, True),
        (fails("InvalidInput"), vanishes, True),
        (fails("UserCodeError"), nothing, False),
        (cannot_pull, starts, False),
        (cannot_pull, vanishes, False),
        (starts, nothing, False),
        (vanishes, nothing, False),
        (cannot_pull, is_another_runs_claim, False),
    ],
)
def test_a_claim_is_empty_only_if_no_trainer_can_have_written_to_it(while_watched, unnoticed, is_empty):
    story = Story().settle()
    while_watched(story)
    last_seen = seen(story.settle())
    unnoticed(story)
    assert empty_claims.is_empty(last_seen, seen(story)) == is_empty
