import json

import pytest

from kuberl_api.errors import InputError
from kuberl_api.report import Result
from kuberl_trainer.core.episodes import EvaluationScores
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.training.baselines import Baselines
from tests.support.environments import environment
from tests.support.training import spec_of, train_here

GUARDED = environment("Guarded", 5, {"actionMask": {"infoKey": "action_mask"}})


def always(observation, action):
    return action


def evaluation(episodes=2, **actions):
    baselines = [
        {"name": name, "entryPoint": f"{__name__}:always", "kwargs": {"action": action}}
        for name, action in actions.items()
    ]
    return json.dumps({"episodes": episodes, "baselines": baselines})


@pytest.mark.parametrize(
    ("changes", "has_new_code", "unplayed"),
    [
        ({"stop": "{steps: 9}", "workers": "{envsPerWorker: 1}"}, False, []),
        ({"evaluation": evaluation(a=0, b=0, c=1)}, False, ["b", "c"]),
        ({"evaluation": evaluation(3, a=0, b=1)}, False, ["a", "b"]),
        ({}, True, ["a", "b"]),
    ],
)
def test_a_score_is_kept_until_what_it_depends_on_changes(changes, has_new_code, unplayed):
    fields = {"evaluation": evaluation(a=0, b=1)}
    first = Baselines(spec_of(**fields))
    for baseline in first.unplayed:
        first.record(baseline, EvaluationScores([1.0], [1], {}))
    earlier = Result(phase="Running", reason="Training", message="", attempts=1, baselines=first.scores)
    second = Baselines(spec_of(**fields | changes), earlier, has_new_code)
    assert [baseline.name for baseline in second.unplayed] == unplayed
    assert second.scores.keys() == {"a", "b"} - set(unplayed)


@pytest.mark.slow
def test_baselines_from_a_broken_start_to_one_that_is_added_at_the_end(tmp_path):
    def train(steps, **actions):
        return train_here(tmp_path, environment=GUARDED, stop=f"{{steps: {steps}}}", evaluation=evaluation(**actions))

    def stored():
        baselines = json.loads((tmp_path / "result.json").read_text())["baselines"]
        return {name: score["evaluationReturn"] for name, score in baselines.items()}

    failed = train(64, one=1, cheat=2)
    assert (failed.phase, failed.reason, failed.steps) == ("Failed", "UserCodeError", 0)
    assert failed.message.startswith("The baseline cheat returned 2, which the action mask forbids")
    assert len(list((tmp_path / "errors").iterdir())) == 1

    complete = train(64, one=1)
    assert (complete.phase, stored()) == ("Succeeded", {"one": 5})
    assert "".join(log.read_text() for log in (tmp_path / "logs").iterdir()).count("Baseline one: 5") == 1
    history = read_history(FolderStore(tmp_path), "evaluation")

    with pytest.raises(InputError, match="cannot add the baseline cheat, so the run is unchanged"):
        train(64, one=1, cheat=2)
    assert train(64, one=1) == complete

    added = train(64, one=1, zero=0)
    assert stored() == {"one": 5, "zero": 0}
    assert added == complete.model_copy(update={"baselines": added.baselines, "attempts": 3})
    assert read_history(FolderStore(tmp_path), "evaluation") == history != []
    assert "zero" in (tmp_path / "experiment.yaml").read_text()
