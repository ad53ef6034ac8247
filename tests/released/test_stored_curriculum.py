"""A stored run with a curriculum, a baseline, recorded episodes, statistics and warnings still opens and resumes."""

import json
import shutil

import pytest

from kuberl.runs.history_table import history_table
from kuberl_trainer.run_folder.attempts import read_result, read_statistics
from kuberl_trainer.run_folder.description import read_experiment
from kuberl_trainer.stores.folder import FolderStore
from tests.support.command import ROOT
from tests.support.training import train_here

SAMPLE = ROOT / "tests/fixtures/curriculum-1"


def test_its_figures_are_read():
    result, statistics = read_result(FolderStore(SAMPLE)), read_statistics(FolderStore(SAMPLE))
    assert (result.curriculum_stage, result.baselines["random"].evaluation_return) == (1, 28)
    assert [warning.reason for warning in result.warnings] == ["RewardScale", "CurriculumUnfinished"]
    assert (statistics.steps, statistics.reward.mean, statistics.terminated_episodes) == (512, 1000, 26)
    assert len(list(history_table(str(SAMPLE), episodes=True).rows)) == 26


@pytest.mark.slow
def test_it_goes_on_in_its_stage_and_with_its_statistics(tmp_path):
    store = FolderStore(shutil.copytree(SAMPLE, tmp_path / "run"))
    fields = {name: json.dumps(value) for name, value in read_experiment(store).spec.to_json().items()}
    result = train_here(store, **fields | {"stop": "{steps: 640}"})
    assert (result.curriculum_stage, read_statistics(store).steps) == (2, 640)
    assert [warning.reason for warning in result.warnings] == ["RewardScale"]
