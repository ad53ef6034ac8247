import pytest
from scipy import stats

from benchmarks.comparisons import SHAPES, share_of_claims
from kuberl.stats.difference import Sample, difference
from kuberl.stats.standings import standings
from kuberl.stats.wording import conclusion


@pytest.mark.parametrize(
    ("first", "second", "equal_var"),
    [
        ([3, 5, 9], [1, 2, 2.5], True),
        ([7], [1, 2, 4, 3], True),
        ([0, 10, 30], [1, 2, 3, 2, 1, 2], False),
        ([5, 5.01], [1, 9, 3, 7, 2, 8], True),
    ],
    ids=["equal numbers", "one against many", "the fewer vary more", "the fewer happen to agree"],
)
def test_the_interval_over_seeds_is_the_t_tests(first, second, equal_var):
    expected = stats.ttest_ind(first, second, equal_var=equal_var).confidence_interval()
    assert difference(Sample(first), Sample(second)).interval == pytest.approx(tuple(expected))


def test_two_policies_are_compared_episode_by_episode():
    first, second = [101, 202, 301, 400, 502, 601], [100, 200, 300, 400, 500, 600]

    found = difference(Sample.of_episodes([first]), Sample.of_episodes([second]))

    assert found.interval == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval()))
    assert (found.unit, found.is_clear, found.probability_of_improvement) == ("episodes", True, pytest.approx(5.5 / 6))


def test_many_episodes_do_not_make_up_for_few_seeds():
    first, second = (Sample.of_episodes([[score] * 1000 for score in side]) for side in ([1, 3, 5], [0, 2, 4]))
    found = difference(first, second)
    assert (found.unit, found.is_clear, found.probability_of_improvement) == ("seeds", False, pytest.approx(6 / 9))


def test_seeds_that_learned_the_same_policy_do_not_make_up_for_few_episodes():
    first, second = (Sample.of_episodes([returns] * 10) for returns in ([9, 0, 5], [1, 7, 4]))
    assert not difference(first, second).is_clear


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ([500] * 3, [500] * 3, "no clear difference between a and b. They scored exactly the same"),
        ([0.1 + 0.2] * 5, [0.3] * 5, "They scored exactly the same"),
        ([0] * 3, [0] * 2, "They scored exactly the same"),
        ([1] * 2, [0] * 2, "so few seeds can agree by chance"),
        ([1] * 3, [0] * 3, "a is better than b"),
        ([14.16, 14.56, 14.96], [14.1, 14.5, 14.9], "a could be up to 0.967 better, or up to 0.847 worse"),
        ([2], [1], "cannot be told from noise"),
    ],
)
def test_the_conclusion(first, second, words):
    assert words in conclusion(standings({"a": Sample(first), "b": Sample(second)}))


def test_more_samples_widen_each_interval_and_a_lower_score_can_be_the_better():
    samples = {"slow": Sample([90, 91, 92]), "fast": Sample([1, 2, 3]), "close": Sample([2, 3, 4])}

    found = standings(samples, lower_is_better=True)

    assert (found.best, found.tied, found.verdict) == ("fast", ["close"], "NoClearDifference")
    assert conclusion(found).endswith("But fast is clearly better than slow.")
    expected = stats.ttest_ind([2, 3, 4], [1, 2, 3]).confidence_interval(1 - 0.05 / 3)
    assert found.leads["close"].interval == pytest.approx(tuple(expected))


def test_seeds_that_agree_count_for_less_if_those_of_other_samples_do_not():
    lucky, unlucky, split = Sample([100, 99, 101]), Sample([0, 1, -1]), Sample([0, 100, 1])
    assert (difference(lucky, unlucky).is_clear, difference(lucky, unlucky, [split] * 3).is_clear) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [3, 10])
def test_a_difference_that_is_not_there_is_claimed_in_about_one_try_of_twenty(seeds):
    assert share_of_claims(SHAPES["Normal"], (seeds, seeds), tries=2000) == pytest.approx(0.05, abs=0.015)


def test_ten_seeds_find_a_gap_of_two_standard_deviations():
    assert share_of_claims(SHAPES["Normal"], (10, 10), gap=2, tries=500) > 0.9
