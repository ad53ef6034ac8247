"""A complete run plays new baselines only in the environment that gave its policy's score."""

import pytest

from kuberl_api.errors import InputError
from kuberl_trainer.core.episodes import EvaluationScores
from kuberl_trainer.run_folder.attempts import read_result
from kuberl_trainer.run_folder.code import read_code, write_code
from kuberl_trainer.run_folder.outside_code import changed_outside_code, record_outside_code
from kuberl_trainer.system import notebook_objects
from kuberl_trainer.system.notebook_objects import Pickled
from kuberl_trainer.training import late_baselines
from kuberl_trainer.training.launch import Launch
from tests.support.run_folders import rows_of, write_run
from tests.support.training import experiment_of, spec_of

CODE = {"shop.py": b"import fees, far_physics", "fees.py": b"", "rules.py": b"", "prices.csv": b"1"}
RULE = "{baselines: [{name: rule, entryPoint: 'rules:rule'}]}"


@pytest.fixture
def complete_run(tmp_path, monkeypatch):
    def play(baselines, *_):
        for baseline in baselines.unplayed:
            baselines.record(baseline, EvaluationScores([1.0], [1], {}))

    def make(entry_point="shop:Shop"):
        environment = f"{{entryPoint: '{entry_point}'}}"
        attempt = write_run(tmp_path / "run", rows_of([1]), environment=environment)
        write_code(attempt, CODE, None)
        record_outside_code(attempt, CODE, spec_of(environment=environment))
        store, experiment = attempt.store, experiment_of(environment=environment, evaluation=RULE)
        launch = Launch(experiment, store, None, None, 1, replaces_code=True)
        return store, lambda code: late_baselines.with_new_baselines(launch, None, read_result(store), code, CODE)

    monkeypatch.setattr(late_baselines, "_play", play)
    (tmp_path / "far_physics.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    return make


def test_an_edited_rule_is_stored_and_a_removed_file_of_the_environment_is_kept(complete_run):
    store, add_baseline = complete_run()
    assert list(add_baseline({"shop.py": CODE["shop.py"], "rules.py": b"#"}).baselines) == ["rule"]
    assert read_code(store) == CODE | {"rules.py": b"#"}


@pytest.mark.parametrize("name", ["shop.py", "fees.py", "prices.csv"])
def test_an_edit_to_what_the_policy_used_is_refused(complete_run, name):
    store, add_baseline = complete_run()
    before = store.list()
    with pytest.raises(InputError, match=f"has changed: {name}. Undo"):
        add_baseline(CODE | {name: b"#", "rules.py": b"#"})
    assert (store.list(), read_code(store)) == (before, CODE)


def test_an_edit_outside_the_project_is_refused(complete_run, tmp_path):
    _, add_baseline = complete_run()
    (tmp_path / "far_physics.py").write_text("#")
    with pytest.raises(InputError, match=r"has changed: .*far_physics\.py"):
        add_baseline(CODE)


def test_a_changed_class_from_a_notebook_is_noticed_under_its_first_name(complete_run, monkeypatch):
    objects = {(name := "__main__:Shop_00000001"): Pickled(b"", {}, "00000001")}
    monkeypatch.setattr(notebook_objects, "inherited", objects.get)
    store, add_baseline = complete_run(name)
    assert changed_outside_code(store) == []
    objects[name] = Pickled(b"", {}, "00000002")
    with pytest.raises(InputError, match=f"has changed: {name}"):
        add_baseline(CODE)
