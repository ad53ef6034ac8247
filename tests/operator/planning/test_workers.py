from tests.operator.story import Story


def workers(story):
    return [name for name in story.pod_names() if "worker" in name]


def test_a_replacement_does_not_wait_for_a_pod_that_is_stuck_terminating():
    story = Story.running(workers={"replicas": 2})

    story.pod("run-worker-1-0").is_deleted()

    assert workers(story.settle()) == ["run-worker-0-0", "run-worker-1-1"]
    assert story.reasons == ["WorkerReplaced"]


def test_a_worker_that_vanished_unseen_is_replaced():
    story = Story.running()

    story.pod("run-worker-0-0").vanishes()

    assert (workers(story.settle()), story.reasons) == (["run-worker-0-0"], ["WorkerReplaced"])


def test_a_failed_pod_is_replaced_but_not_in_a_tight_loop():
    story = Story.running()

    story.pod("run-worker-0-0").is_refused_by_its_node()

    assert (workers(story.wait(9)), story.status["replicas"]) == (["run-worker-0-0"], 0)
    assert workers(story.wait(1)) == ["run-worker-0-1"]


def test_scaling_adds_and_removes_the_highest_indexes():
    story = Story.running()

    assert len(workers(story.edit(workers={"replicas": 12}))) == story.status["replicas"] == 12
    assert workers(story.edit(workers={"replicas": 2})) == ["run-worker-0-0", "run-worker-1-0"]
    assert story.reasons == []


def test_of_two_live_pods_for_one_index_one_goes():
    story = Story.running()
    first = story.pod("run-worker-0-0").is_deleted()
    story.settle()

    del first.body["metadata"]["deletionTimestamp"]

    assert len(workers(story.settle())) == 1
