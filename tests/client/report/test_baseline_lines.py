from kuberl.report.baselines import baseline_lines
from kuberl.report.groups import group_runs
from kuberl.report.reading import read_runs
from tests.support.run_folders import rows_of, write_run


def write(folder, value, digest="same", **fields):
    result = {"baselines": {"rule": {"evaluationReturn": value, "settingsDigest": digest}}}
    write_run(folder, rows_of([1]), result=result, **fields)


def lines_in(folder):
    lines = baseline_lines(group_runs(read_runs([str(folder)])[0]))
    return [(line.label, line.value, len(line.groups)) for line in lines]


def test_trials_share_a_line_at_the_mean_of_their_seeds(tmp_path):
    write(tmp_path / "a", 10, seed=0)
    write(tmp_path / "b", 20, seed=1)
    write(tmp_path / "c", 10, seed=0, agent="{ppo: {epochs: 1}}")
    assert lines_in(tmp_path) == [("rule", 15, 2)]


def test_a_baseline_in_another_task_has_a_line_of_its_own(tmp_path):
    write(tmp_path / "a", 10, name="easy")
    write(tmp_path / "b", 2, "other", name="hard", environment="{id: CartPole-v1, maxEpisodeSteps: 9}")
    assert lines_in(tmp_path) == [("rule (easy)", 10, 1), ("rule (hard)", 2, 1)]
