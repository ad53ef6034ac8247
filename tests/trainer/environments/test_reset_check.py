import json

import pytest

from kuberl_trainer.environments import kind_of
from kuberl_trainer.environments.reset_check import Resets, compare_resets
from tests.support.training import spec_of


def resets_of(**environment):
    return compare_resets(kind_of(spec_of(environment=json.dumps(environment))), lambda: None)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("np_random", Resets.AGREE),
        ("no-super", Resets.DIFFER),
        ("unseeded", Resets.DIFFER),
        ("numpy", Resets.AGREE_BY_GLOBAL_GENERATORS),
        ("python", Resets.AGREE_BY_GLOBAL_GENERATORS),
    ],
)
def test_resets_agree_only_if_their_random_numbers_are_seeded(source, expected, vectorized):
    entry_point = f"tests.support.resets:{'starts' if vectorized else 'Start'}"
    assert resets_of(entryPoint=entry_point, kwargs={"source": source}, vectorized=vectorized) is expected


def test_a_generator_that_only_the_constructor_seeds_is_found():
    assert resets_of(entryPoint="tests.support.resets:Start", kwargs={"source": "fixed"}) is Resets.DIFFER


def test_running_statistics_are_not_taken_for_randomness():
    wrapper = {"entryPoint": "gymnasium.wrappers:NormalizeObservation"}
    assert resets_of(id="CartPole-v1", wrappers=[wrapper]) is Resets.AGREE


def test_no_unity_player_is_started():
    assert resets_of(unity={"file": "missing"}) is Resets.NOT_CHECKED
