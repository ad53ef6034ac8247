from xml.etree.ElementTree import tostring

import kuberl
from kuberl.report import tables
from kuberl.report.diagnosis import statistics_section, warnings_section
from kuberl.report.groups import group_runs
from kuberl.report.reading import read_runs
from kuberl_trainer import run_folder
from tests.support.run_folders import rising, rows_of, write_run

WARNED = {"warnings": [{"reason": "RewardScale", "message": "<b>Too large</b>."}]}
STATISTICS = b"""{"steps": 9, "isObservationConstant": false, "informativeSteps": 0,
"reward": {"low": 0, "high": 0, "mean": 0, "standardDeviation": 0}, "terminatedEpisodes": 2, "truncatedEpisodes": 1,
"learnedReward": {"low": 0, "high": 0, "mean": 0, "standardDeviation": 0},
"actions": [{"name": "action", "shares": {"0": 0.999, "3": 0.001}}]}"""


def groups_in(folder):
    return group_runs(read_runs([str(folder)])[0])


def test_no_verdict_is_green_while_a_warning_stands(tmp_path):
    write_run(tmp_path / "a", rows_of(rising(40)), seed=0)
    write_run(tmp_path / "b", rows_of(rising(40)), seed=1, result=WARNED)
    groups = groups_in(tmp_path)

    verdicts = [
        (row[1][0].get("class"), row[1][0].text) for row in tables.results(groups, []).iterfind(".//tr[@class='run']")
    ]
    assert verdicts == [("verdict good", "Levelled off"), ("verdict doubt", "Levelled off, with 1 warning")]
    assert tables.time_spent(groups).find(".//a").get("href") == f"#{warnings_section(groups).get('id')}"


def test_a_warning_is_shown_once_for_all_its_runs_and_as_text(tmp_path):
    for seed in range(3):
        write_run(tmp_path / str(seed), rows_of([1, 2]), seed=seed, result=WARNED if seed else None)

    shown = tostring(warnings_section(groups_in(tmp_path)), "unicode")
    assert (shown.count("&lt;b&gt;Too large"), "seeds 1, 2" in shown) == (1, True)
    assert "&lt;b&gt;Too large" in kuberl.open_run(tmp_path / "1")._repr_html_()


def test_a_healthy_run_from_before_there_were_statistics_has_neither_section(tmp_path):
    write_run(tmp_path, rows_of([1]))
    assert warnings_section(groups_in(tmp_path)) is statistics_section(groups_in(tmp_path)) is None


def test_the_statistics_are_those_of_the_run_that_warned(tmp_path):
    for seed in range(2):
        attempt = write_run(tmp_path / str(seed), rows_of([1]), seed=seed, result=WARNED if seed else None)
        attempt.publish(run_folder.STATISTICS, STATISTICS)

    words = list(statistics_section(groups_in(tmp_path)).itertext())
    expected = ["test, seed 1: 9 steps", "no reward was seen", "0: 100%, 3: under 1%", "2 terminated, 1 truncated"]
    assert [one for one in words if one in expected] == expected
