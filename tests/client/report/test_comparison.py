from xml.etree.ElementTree import tostring

from kuberl.report.comparison import comparison
from kuberl.report.groups import group_runs
from kuberl.report.reading import read_runs
from tests.support.run_folders import rows_of, write_run


def test_groups_are_compared_within_each_environment(tmp_path):
    groups = {"good": ("CartPole-v1", 400), "bad": ("CartPole-v1", 20), "other": ("Acrobot-v1", -100)}
    for name, (environment, score) in groups.items():
        for seed in range(3):
            rows, fields = rows_of([score + seed]), {"seed": seed, "environment": f"{{id: {environment}}}"}
            write_run(tmp_path / f"{name}-{seed}", rows, rows, name=name, stop=f"{{steps: {score**2}}}", **fields)

    [section] = comparison(group_runs(read_runs([str(tmp_path)])[0]), [])

    assert "good is better than bad." in tostring(section, "unicode")
    assert [[cell.text for cell in row] for row in section.iterfind(".//tbody/tr")] == [
        ["bad", "380", "378 to 382", "100% of seed pairs", "clear difference"]
    ]
