from kuberl_api.report import TARGET_REACHED
from kuberl_trainer.tracking.records import HistoryReader
from tests.support.run_folders import rows_of, write_run


def test_the_history_ends_at_the_weights_that_met_the_target(tmp_path):
    attempt = write_run(tmp_path, rows_of([1, 2, 3]), result={"reason": TARGET_REACHED, "steps": 2000})
    reader = HistoryReader(attempt.store)
    assert {point.steps for points in reader.new_files() for point in points} == {1000, 2000}
    assert list(reader.new_files()) == []
