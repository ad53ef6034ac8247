import base64
import io
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas
import pytest

import kuberl
from kuberl_trainer.run_folder.attempts import Origin
from kuberl_trainer.run_folder.episode_history import EpisodeRecord
from tests.support.command import ROOT, kuberl_here
from tests.support.run_folders import rows_of, write_run

RELEASED = ROOT / "tests/fixtures/release-0.1/runs"


@pytest.fixture
def resumed(tmp_path):
    """The first attempt was lost at 3,000 steps, with its last checkpoint at 2,000."""
    training = rows_of([1, 2, -99], evaluationReturn=[None, 15, 15], **{'odd, "name"': [0.1, 0.2, 0.3]})
    evaluations = rows_of([15, -99], every=1500, trainingReturn=[1.5, -99], meanLength=[7, 7])
    lost = write_run(tmp_path, training, evaluations)
    lost.put(
        f"metrics/episodes/{lost.name}-000001.jsonl", EpisodeRecord(1000, 1, 1, [0.5, 1.5], [3, 4]).line().encode()
    )
    write_run(tmp_path, rows_of([3, 4], first=3), rows_of([40], first=4), origin=Origin(lost.name, 2000))
    return tmp_path


def test_the_history_has_each_evaluation_at_its_own_step_and_no_row_of_a_lost_attempt(resumed):
    history = kuberl.open_run(resumed).history().set_index("steps")
    assert history["meanReturn"].to_dict() == {1000: 1, 1500: 1.5, 2000: 2, 3000: 3, 4000: 4}
    assert history["evaluationReturn"].dropna().to_dict() == {1500: 15, 4000: 40}
    assert history["evaluation/meanLength"].dropna().to_dict() == {1500: 7}


@pytest.mark.parametrize("flags", [[], ["--episodes"]])
def test_the_command_prints_the_same_table_without_pandas(resumed, monkeypatch, flags):
    expected = kuberl.open_run(resumed).history(episodes=bool(flags))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pandas", None)
        printed, shown = (kuberl_here("history", resumed, *flags, *more).stdout for more in (["--csv"], []))
        with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
            kuberl.open_run(resumed).history()
    pandas.testing.assert_frame_equal(pandas.read_csv(io.StringIO(printed)), expected)
    assert len(shown.splitlines()) == len(expected) + 1 > 2


def test_a_released_run_opens_and_has_no_episodes(monkeypatch, tmp_path):
    monkeypatch.chdir(RELEASED)
    run = kuberl.open_run("ppo")
    monkeypatch.chdir(tmp_path)
    assert run.history()["steps"].iloc[-1] == run.result["steps"] > 0
    assert "ppo" in run.manifest["spec"]["agent"]
    assert run.history(episodes=True).shape == (0, 4)


def test_a_sweep_ranks_its_trials_and_labels_its_history():
    sweep = kuberl.open_run(RELEASED / "sweep")
    trials, best = sweep.trials(), sweep.result["best"]
    assert trials["trial"][0] == best["trial"]
    assert {path: trials[path][0] for path in best["parameters"]} == best["parameters"]
    assert sweep.best().folder == trials["run"][0]
    history = sweep.history().query(f"trial == {best['trial']} and seed == {trials['seed'][0]}")
    assert list(history["steps"]) == list(sweep.best().history()["steps"])


def test_in_a_notebook_a_run_shows_both_curves_and_its_message_stays_text(tmp_path):
    write_run(tmp_path, rows_of([5, 5, 5]), rows_of([-1, 2]), result={"message": "<script>"})
    page = kuberl.open_run(tmp_path)._repr_html_()
    pictures = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('base64,([^"]*)', page)]
    assert [len(picture.find("{*}polyline").get("points").split()) for picture in pictures] == [3, 2]
    assert "&lt;script&gt;" in page


def test_a_folder_that_holds_no_run_is_refused(tmp_path):
    with pytest.raises(kuberl.InputError, match="is not a run folder"):
        kuberl.open_run(tmp_path)


def test_a_run_from_a_notebook_says_what_evaluation_and_the_commands_need(tmp_path):
    write_run(tmp_path, rows_of([1]), environment="{entryPoint: '__main__:Gone_0123abcd'}")
    with pytest.raises(kuberl.InputError, match=r"trained in Gone.*open_run\(run, environment="):
        kuberl.open_run(tmp_path).evaluate()
    for command in ("submit", "run", "validate"):
        done = kuberl_here(command, Path(tmp_path, "experiment.yaml"))
        assert (done.returncode, "Move it into a file" in done.stderr) == (2, True), done.stderr
