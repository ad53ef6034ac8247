import numpy as np
import pytest

from kuberl_api.evaluation import Baseline
from kuberl_trainer.acting.evaluation import evaluate
from kuberl_trainer.acting.players import PlayerError, RandomPlayer, RulePlayer, baseline_player
from tests.support.environments import environment
from tests.support.training import Bench, spec_of
from tests.support.unity import unity, write_build
from tests.support.vectors import walk

RANDOM = RandomPlayer("The player random")
MASKS = [{"infoKey": "action_mask"}, {"observationKey": "mask"}, {"method": "allowed"}]


def play(rule, **fields):
    return evaluate(spec_of(**{"evaluation": "{episodes: 3}"} | fields), RulePlayer("The rule", rule))


class CountsItsSteps:
    """Fails unless it sees each episode from its start, and no other episode in between."""

    def reset(self):
        self.steps = 0

    def act(self, observation):
        assert observation[-1] == self.steps
        self.steps += 1
        return 0


def test_a_player_gets_the_episodes_of_the_policy():
    bench = Bench(evaluation="{episodes: 11}")

    def as_the_policy(observation):
        return greedy.act(bench.weights, {"": observation[None]})[0]["discrete"].item()

    greedy = bench.agent.actor(np.random.default_rng(0), evaluating=True)
    for seed in (None, 5):
        by_the_policy = evaluate(bench.spec, bench.weights, other_seed=seed)
        assert evaluate(bench.spec, RulePlayer("The rule", as_the_policy), other_seed=seed) == by_the_policy
        assert len(set(by_the_policy.returns)) > 1


def test_nested_observations_and_actions_pass_exactly():
    assert play(lambda observation: observation, environment=environment("Mirror")).returns == [6, 6, 6]


def test_no_filter_comes_between_a_rule_and_the_environment():
    filters = "{action: [{discretize: {bins: 2}}], reward: [{rescale: {factor: 9}}]}"
    returns = play(lambda shown: [1.0007, shown - 5], environment=environment("Aim"), filters=filters).returns
    assert returns == pytest.approx([0] * 3, abs=1e-3)


def test_a_rule_sees_the_parts_that_no_network_could():
    seen = []

    def rule(observation, action_mask):
        seen.append((observation["note"], observation["Mask"].tolist() == action_mask.tolist()))
        return [action_mask[:2].argmax(), action_mask[2:].argmax()]

    play(rule, environment=environment("Awkward", 2, {"actionMask": {"observationKey": "Mask"}}))
    assert [(type(note), has_the_mask) for note, has_the_mask in seen] == [(str, True)] * 6


@pytest.mark.parametrize("mask", MASKS, ids=str)
def test_random_takes_every_allowed_action_and_no_other(mask):
    spec = spec_of(environment=environment("Guarded", 50, {"actionMask": mask}), evaluation="{episodes: 4}")
    returns = evaluate(spec, RANDOM).returns
    assert all(10 < value < 40 for value in returns)
    assert evaluate(spec, RANDOM).returns == returns


@pytest.mark.parametrize("kind", ["List", "NextStep", "SameStep", "SyncNextStep", "SyncSameStep"])
@pytest.mark.parametrize(
    "rule", [CountsItsSteps, CountsItsSteps(), CountsItsSteps().act], ids=["class", "object", "method"]
)
def test_each_slot_has_its_own_state_which_each_episode_resets(kind, rule):
    played = play(rule, environment=walk(kind), workers="{envsPerWorker: 2}", evaluation="{episodes: 6}")
    assert played.returns == [length * (length + 1) / 2 for length in played.lengths]
    assert len(played.lengths) == 6


@pytest.mark.slow
def test_a_rule_loses_lives_in_a_vector_of_atari_games():
    shapes = set()
    game = "{id: ALE/Breakout-v5, atari: {}, vectorized: true}"
    played = play(lambda frame: shapes.add(frame.shape) or 2, environment=game, evaluation="{episodes: 1}")
    assert shapes == {(84, 84)}
    assert played.lengths[0] > 50


@pytest.mark.slow
def test_players_act_in_a_unity_scene(tmp_path):
    spec = spec_of(environment=unity(write_build(tmp_path), "--actions branched"), evaluation="{episodes: 12}")
    assert len(set(evaluate(spec, RANDOM).returns)) > 1
    with pytest.raises(PlayerError, match="the action mask forbids"):
        evaluate(
            spec, RulePlayer("The rule", lambda _, action_mask: [action_mask[:3].argmin(), action_mask[3:].argmin()])
        )


@pytest.mark.parametrize(
    ("name", "action", "problem"),
    [
        ("Guarded", 2, "2, which the action mask forbids"),
        ("Guarded", 3, r"3, which is outside the action space Discrete\(3\)"),
        ("Guarded", -1, "is outside"),
        ("Guarded", 0.5, "is outside"),
        ("Guarded", None, "None, which does not have the shape and type"),
        ("Guarded", (1, None), "does not have the shape and type"),
        ("Aim", [1, 3001], "is outside"),
        ("Aim", [1, np.nan], "is outside"),
        ("Aim", 1, "does not have the shape and type"),
        ("Mirror", {"choice": 0}, "does not have the shape and type"),
    ],
)
def test_an_illegal_action_names_the_player(name, action, problem):
    more = {"actionMask": MASKS[0]} if name == "Guarded" else None
    with pytest.raises(PlayerError, match=f"^The rule returned .*{problem}"):
        play(lambda _: action, environment=environment(name, 2, more))


def test_an_error_in_a_rule_names_the_player_and_shows_its_line():
    with pytest.raises(PlayerError, match=r"^The rule raised ZeroDivisionError") as raised:
        play(lambda _: 1 // 0)
    assert "1 // 0" in raised.value.details


@pytest.mark.parametrize(
    ("entry_point", "problem"),
    [("absent:act", "no module absent"), ("json:act", "json has no act"), ("json:JSONDecoder", "a method act")],
)
def test_a_rule_that_cannot_be_loaded_names_the_baseline(entry_point, problem):
    with pytest.raises(PlayerError, match=f"^The baseline mine.*{problem}"):
        baseline_player(Baseline.model_validate({"name": "mine", "entryPoint": entry_point}))
