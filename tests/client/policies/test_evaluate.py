import json
import logging
import os
import sys
from pathlib import Path

import pytest

from kuberl.policies.evaluate import evaluate_run
from kuberl.policies.settings import with_settings
from kuberl_api.errors import InputError
from kuberl_trainer.core.stages import evaluation_reset_options
from kuberl_trainer.environments.make import evaluation_settings
from kuberl_trainer.run_folder import EXPERIMENT
from kuberl_trainer.run_folder.attempts import Attempt
from kuberl_trainer.run_folder.code import write_code
from kuberl_trainer.run_folder.description import experiment_text
from kuberl_trainer.stores.folder import FolderStore
from tests.support.command import kuberl_here
from tests.support.training import experiment_of

CART_POLE = str(Path(__file__).parents[2] / "fixtures/format-1")
SHOP = """
from tests.support.environments import Constant

class Shop(Constant):
    def step(self, action):
        return *super().step(action)[:1], action * self.reward * {factor}, True, False, {{}}

def act(observation):
    return {action}
"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A run without a checkpoint, whose stored rule takes the action 0."""
    evaluation = "{episodes: 2, environment: {kwargs: {reward: 2}}, baselines: [{name: old, entryPoint: 'shop:act'}]}"
    fields = {"environment": "{entryPoint: 'shop:Shop'}", "evaluation": evaluation, "env": "[{name: TILL, value: a}]"}
    attempt = Attempt(FolderStore(tmp_path / "run"), None)
    attempt.publish(EXPERIMENT, experiment_text(experiment_of(**fields)))
    write_code(attempt, {"shop.py": SHOP.format(factor=1, action=0).encode()}, None)
    monkeypatch.chdir(tmp_path)
    return "./run"


@pytest.mark.parametrize(
    ("setting", "changes"),
    [
        ("kwargs.period=test", {"kwargs": {"period": "test", "fees": {"buy": 3}, "size": {"a": 1, "b": 2}}}),
        ("kwargs.fees.sell=4", {"kwargs": {"period": "b", "fees": {"buy": 3, "sell": 4}, "size": {"a": 1, "b": 2}}}),
        ("kwargs.size.a=5", {"kwargs": {"period": "b", "fees": {"buy": 3}, "size": {"a": 5, "b": 2}}}),
        ("kwargs={only: 1}", {"kwargs": {"only": 1}}),
        ("maxEpisodeSteps=7", {"maxEpisodeSteps": 7}),
        ("wrappers[0].kwargs.a=1", {"wrappers": [{"entryPoint": "a:b", "kwargs": {"a": 1}}]}),
        ("entryPoint=my:Env", {"entryPoint": "my:Env", "id": None}),
    ],
)
def test_a_setting_wins_over_the_evaluations_environment_and_changes_nothing_else(setting, changes):
    experiment = experiment_of(
        environment="{id: A, kwargs: {period: a, fees: {buy: 1, sell: 2}, size: {a: 1, b: 2}}}",
        evaluation="{environment: {id: B, kwargs: {period: b, fees: {buy: 3}}, maxEpisodeSteps: 9, "
        "wrappers: [{entryPoint: 'a:b'}]}}",
    )
    before = evaluation_settings(experiment.spec)[0].to_json()
    after = evaluation_settings(with_settings(experiment, [f"spec.environment.{setting}"], True))[0].to_json()
    assert after == {name: value for name, value in (before | changes).items() if value is not None}


@pytest.mark.parametrize(
    ("setting", "player", "problem"),
    [
        ("spec.agent.ppo.learningRate=1", None, "--set spec.agent.ppo.learningRate: an evaluation does not read"),
        ("spec.network.hidden=[8]", None, "--set spec.network.hidden: the stored weights only fit"),
        ("spec.seed=1", None, "--set spec.seed: use --seed"),
        ("spec.evaluation.deterministic=false", "random", "--set spec.evaluation.deterministic: .* --player plays"),
        ("spec.environment.id=Acrobot-v1", None, r"--set spec.environment.id: .* do not fit.* Discrete\(3\)"),
        ("spec.environment.kwargs.period=test", None, "--set spec.environment.kwargs.period: .* unexpected keyword"),
        ("spec.environment.kwarg.a=1", None, "Did you mean kwargs"),
        ("environment.id=A", None, "Did you mean spec.environment.id"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused_by_name(setting, player, problem):
    with pytest.raises(InputError, match=problem):
        evaluate_run(CART_POLE, settings=[setting], player=player)


def test_the_policy_plays_with_a_setting():
    assert evaluate_run(CART_POLE, 2, settings=["spec.environment.maxEpisodeSteps=3"]).played.lengths == [3, 3]


def test_the_command_takes_a_setting_and_a_player_that_was_written_after_training(shop):
    Path("later.py").write_text("from shop import Shop\nact = lambda observation: 1")
    done = kuberl_here("evaluate", shop, "--player", "later:act", "--set", "spec.environment.kwargs.reward=7", "--json")
    expected = {"meanReturn": 7, "returns": [7, 7], "lengths": [1, 1], "info": {}, "player": "later:act"}
    assert json.loads(done.stdout) == expected


def test_an_edited_rule_plays_in_the_stored_environment(shop):
    assert evaluate_run(shop, player="shop:act").played.returns == [0, 0]
    Path("shop.py").write_text(SHOP.format(factor=100, action=1))
    assert evaluate_run(shop, player="shop:act").played.returns == [2, 2]
    assert evaluate_run(shop, player="old").played.returns == [0, 0]


def test_a_call_leaves_the_process_as_it_was(shop):
    def state():
        log = logging.getLogger("kuberl_trainer")
        return sys.path.copy(), dict(os.environ), Path.cwd(), log.handlers.copy(), {"shop", "later"} & {*sys.modules}

    Path("later.py").write_text("act = lambda observation: 1")
    before = state()
    assert evaluate_run(shop, player=lambda observation: 1).played.returns == [2, 2]
    assert evaluate_run(shop, player="later:act").played.returns == [2, 2]
    assert state() == before


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"player": "randon"}, "--player randon: expected random, old or MODULE:NAME.* Did you mean random"),
        ({"player": "absent:act"}, "--player absent:act: there is no module absent in this folder"),
        ({"player": "shop:akt"}, "--player shop:akt: shop has no akt"),
        ({"player": "random", "checkpoint": "best"}, "--checkpoint best: --player plays instead"),
    ],
)
def test_a_wrong_player_is_refused_by_name(shop, options, problem):
    with pytest.raises(InputError, match=problem):
        evaluate_run(shop, **options)


def test_a_reset_option_wins_over_the_evaluations_own():
    experiment = experiment_of(
        environment="{id: A, resetOptions: {level: 1, wind: 1}}",
        evaluation="{environment: {resetOptions: {level: 3, rain: 1}}}",
    )
    spec = with_settings(experiment, ["spec.environment.resetOptions.level=2"], True)
    assert evaluation_reset_options(spec) == {"level": 2, "wind": 1, "rain": 1}
