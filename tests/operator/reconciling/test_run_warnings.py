from kuberl_api.report import MAX_WARNINGS, TERMINATION_MESSAGE_BYTES, LiveReport, Outcome, Progress, RunWarning
from tests.operator.story import SUCCESS, Story

SCALE = RunWarning(reason="RewardScale", message="Too large. " * 25)
CONSTANT = RunWarning(reason="ConstantObservation", message="Always 0. " * 25)
LONG = RunWarning(reason="ObservationScale", message="Größer. " * 200)


def reports(story, warnings):
    story.report = LiveReport(progress=Progress(steps=10), workers=1, warnings=warnings)
    story.active_at = story.now
    return story.settle()


def ends(story, warnings):
    story.pod("run-trainer-1").ends_with(SUCCESS.model_copy(update={"warnings": warnings}))
    return story.settle()


def test_a_warning_comes_and_goes_in_the_status_and_has_one_event():
    story = reports(Story.running(), [])
    healthy = story.status
    assert "warnings" not in healthy

    assert reports(story, [SCALE]).status["warnings"] == [SCALE.to_json()]
    assert not story.step()
    assert "warnings" not in reports(story, []).status
    reports(story, [SCALE, CONSTANT])
    assert [(event.type, event.reason, event.message) for event in story.events] == [
        ("Warning", one.reason, one.message) for one in (SCALE, CONSTANT)
    ]


def test_a_trainer_that_does_not_say_leaves_the_warnings_alone():
    story = reports(reports(Story.running(), [SCALE]), None)
    assert ends(story, None).status["warnings"] == [SCALE.to_json()]


def test_a_run_that_was_never_polled_has_its_warnings_and_their_events():
    story = ends(Story.running(), [SCALE, CONSTANT])
    assert story.status["warnings"] == [SCALE.to_json(), CONSTANT.to_json()]
    assert story.reasons == ["RewardScale", "ConstantObservation", "StepLimit"]


def test_the_final_check_can_clear_a_warning():
    assert "warnings" not in ends(reports(Story.running(), [SCALE]), []).status


def test_a_message_without_room_in_the_termination_message_comes_from_the_last_poll_or_is_pointed_to():
    assert ends(reports(Story.running(), [LONG]), [LONG]).status["warnings"] == [LONG.to_json()]

    whole, pointer = ends(Story.running(), [SCALE, LONG]).status["warnings"]
    assert (whole, pointer["reason"]) == (SCALE.to_json(), LONG.reason)
    assert "result.json" in pointer["message"]


def test_the_largest_outcome_fits_into_a_termination_message():
    warnings = [RunWarning(reason="A" * 64, message="ü" * 4096)] * MAX_WARNINGS
    text = Outcome(phase="Failed", reason="NotANumber", message="ü" * 4096, warnings=warnings).termination_message()
    assert len(text.encode()) <= TERMINATION_MESSAGE_BYTES
    assert Outcome.model_validate_json(text).reason == "NotANumber"


def test_a_trainer_that_makes_up_reasons_gets_a_bounded_number_of_events():
    story = Story.running()
    for length in range(1, 50):
        reports(story, [RunWarning(reason="A" * length, message="New.")])
    assert len(story.events) == MAX_WARNINGS
