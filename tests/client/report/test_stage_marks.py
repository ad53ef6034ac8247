from kuberl.report.charts import chart_data, return_charts
from kuberl.report.groups import group_runs
from kuberl.report.reading import read_runs
from kuberl.report.tables import results
from tests.support.run_folders import rows_of, write_run


def test_stages_are_marked_on_the_training_return_and_decide_the_verdict(tmp_path):
    rows = [
        row | {"curriculumStage": stage} for row, stage in zip(rows_of([1, 9, 2, 8, 3]), [0, 1, 1, 2, 2], strict=True)
    ]
    curriculum = "[" + "{resetOptions: {}, until: {steps: 1}}, " * 3 + "]"
    write_run(tmp_path, rows, result={"curriculumStage": 2}, curriculum=curriculum)
    groups = group_runs(read_runs([str(tmp_path)])[0])
    training, evaluation = chart_data(return_charts(groups), groups)["charts"]
    ((marks,),) = training["stages"]
    assert (marks["steps"], marks["values"], marks["passed"]) == ([2000, 4000], [9, 8], [1, 2])
    assert evaluation["stages"] == [[]]
    assert "In a stagepassed 2 of 3 stages" in "".join(results(groups, []).itertext())
