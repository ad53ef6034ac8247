from collections import Counter

import numpy as np
import pytest

from kuberl.report.curves import Curve
from kuberl.report.verdicts import bottleneck, learning


def verdict(truth, episodes, a_row, seed):
    """Of noisy episodes whose true mean goes through these values, averaged as the trainer does."""
    means = np.interp(np.linspace(0, 1, episodes), np.linspace(0, 1, len(truth)), truth)
    sums = np.cumsum([0, *(means + np.random.default_rng(seed).exponential(10, episodes))])
    counts = np.arange(a_row, episodes + 1, a_row)
    values = (sums[counts] - sums[np.maximum(0, counts - 100)]) / np.minimum(counts, 100)
    return learning(Curve(counts, counts, values), Curve(counts, counts, counts)).words


@pytest.mark.parametrize(("episodes", "a_row"), [(1000, 5), (2000, 40), (20_000, 200)])
@pytest.mark.parametrize(
    ("truth", "words"),
    [
        ([0, 0], "No clear gain"),
        ([0, 100], "Improving"),
        ([-300, -200, -200], "Levelled off"),
        ([0, 100, 100, 20], "Fell back"),
        ([0, *[100] * 30, *[0] * 5], "Fell back"),
        ([100, 0], "Got worse"),
    ],
)
def test_the_learning_verdict_follows_the_truth_and_not_the_noise(truth, words, episodes, a_row):
    assert Counter(verdict(truth, episodes, a_row, seed) for seed in range(20))[words] >= 19


@pytest.mark.parametrize(
    ("seconds", "mode", "words"),
    [
        ({"collect": 7, "learn": 3}, "Sync", "Workers"),
        ({"collect": 3, "learn": 7, "start": 100}, "Sync", "Learner"),
        ({"collect": 5, "learn": 5}, "Sync", "Neither"),
        ({"collect": 3, "learn": 7}, "Pipelined", "Workers"),
        ({"collect": 0.5, "learn": 9}, "Async", "Learner"),
        ({"collect": 3, "learn": 2, "evaluate": 5}, "Sync", "Evaluation"),
        ({"collect": 3, "learn": 2, "hooks": 5}, "Sync", "Hooks"),
        ({"start": 3}, "Sync", "Not known"),
    ],
)
def test_the_bottleneck_allows_for_whether_the_two_sides_take_turns(seconds, mode, words):
    assert bottleneck(seconds, mode).words == words
