from kuberl_api.report import Outcome, Progress


def test_a_long_outcome_is_shortened_to_fit_a_termination_message():
    outcome = Outcome(phase="Failed", reason="Error", message='é"' * 2000, progress=Progress(steps=7))
    text = outcome.termination_message()
    read = Outcome.model_validate_json(text)
    assert 900 < len(text.encode()) <= 1024
    assert (read.message[:4], read.progress.steps) == ('é"é"', 7)


def test_a_field_from_a_newer_trainer_is_passed_over():
    assert Progress.model_validate_json('{"steps": 3, "meanReturn": 1, "new": 0}') == Progress(steps=3, mean_return=1)


def test_the_return_is_rounded_for_kubectls_column():
    assert Progress(mean_return=57.08510638).for_display().mean_return == 57.085
