"""The difference between two sets of scores, with its interval. benchmarks/comparisons.py measures the error rates."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

# The accepted chance of calling a difference clear when there is none.
FALSE_ALARM_RATE = 0.05
# A standard deviation below this share of the scores' size is a rounding error.
_ROUNDING = 1e-9

Unit = Literal["seeds", "episodes"]


@dataclass(frozen=True)
class Sample:
    """What one setting scored."""

    # One score for each training seed.
    scores: Sequence[float]
    # The return of each episode, averaged over the seeds. Empty unless all samples played the same episodes.
    episodes: Sequence[float] = ()

    @classmethod
    def of_episodes(cls, returns: Sequence[Sequence[float]]) -> "Sample":
        """`returns` has a row for each seed, and a column for each episode."""
        return cls(np.mean(returns, axis=1).tolist(), np.mean(returns, axis=0).tolist())

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def standard_deviation(self) -> float | None:
        """The spread between the seeds."""
        return float(np.std(self.scores, ddof=1)) if len(self.scores) > 1 else None


@dataclass(frozen=True)
class Difference:
    # What counts as one piece of evidence. Episodes speak only for the two policies, and seeds for their settings.
    unit: Unit
    # The first mean minus the second.
    value: float
    # None if nothing varied, so that there is no noise to measure.
    interval: tuple[float, float] | None
    # The chance that the first scores higher, in a random pair of seeds or in a random episode. A tie counts half.
    probability_of_improvement: float
    is_clear: bool


class _Noise(NamedTuple):
    standard_error: float
    degrees_of_freedom: float

    def margin(self, rate: float) -> float:
        # This is scipy.stats.t.ppf. Importing scipy.stats would take several times as long.
        from scipy.special import stdtrit

        return self.standard_error * float(stdtrit(self.degrees_of_freedom, 1 - rate / 2))


def difference(first: Sample, second: Sample, others: Sequence[Sample] = ()) -> Difference | None:
    """None if each has a single score and no episodes, which says nothing about the noise.

    `others` are the further samples in the same comparison.
    """
    # Any pair could have come out as the best and the worst, so all pairs share the rate (Bonferroni's correction).
    rate = FALSE_ALARM_RATE / math.comb(2 + len(others), 2)
    counts = len(first.scores), len(second.scores)
    gaps = np.subtract(first.episodes, second.episodes)
    noises = [_Noise(float(gaps.std(ddof=1)) / math.sqrt(len(gaps)), len(gaps) - 1)] if len(gaps) > 1 else []
    unit: Unit
    if max(counts) > 1:
        unit, signs = "seeds", np.sign(np.subtract.outer(first.scores, second.scores))
        # Each of these is an estimate of the seeds' noise, and the widest interval is the one that counts.
        of_seeds = [_students_noise(first, second), *_welchs_noise(first, second)]
        if others:
            # A few seeds can agree by luck, as when all of them solve the task. The other samples' seeds reveal that.
            of_seeds.append(_students_noise(first, second, *others))
        # All seeds play the same episodes, so the luck of that choice comes on top of the seeds' spread.
        noises = [_together(noise, *noises) for noise in of_seeds]
        # The highest chance that one task with two possible scores gives each side only one of them.
        chance_of_a_clean_split = 2 * math.prod((count / sum(counts)) ** count for count in counts)
    elif noises:
        unit, signs, chance_of_a_clean_split = "episodes", np.sign(gaps), 2 * 0.5 ** len(gaps)
    else:
        return None
    value, probability = first.mean - second.mean, float(signs.mean() + 1) / 2
    rounding = _ROUNDING * max(map(abs, (*first.scores, *second.scores)))
    if all(noise.standard_error <= rounding for noise in noises):
        if abs(value) <= rounding:
            return Difference(unit, 0.0, None, 0.5, is_clear=False)
        return Difference(unit, value, None, probability, is_clear=chance_of_a_clean_split < rate)
    margin = max(noise.margin(rate) for noise in noises)
    return Difference(unit, value, (value - margin, value + margin), probability, is_clear=abs(value) > margin)


def _students_noise(*samples: Sample) -> _Noise:
    """The noise in the difference of the first two samples, if the seeds of all samples vary equally."""
    degrees = sum(len(sample.scores) - 1 for sample in samples)
    variance = sum(float(np.var(sample.scores)) * len(sample.scores) for sample in samples) / degrees
    return _Noise(math.sqrt(variance * sum(1 / len(sample.scores) for sample in samples[:2])), degrees)


def _welchs_noise(*pair: Sample) -> list[_Noise]:
    """Covers the case in which Student's test is much too confident: the side with fewer seeds varies more.

    Equal numbers of seeds go without it, since with three on each side it would only miss more differences.
    """
    counts = np.array([len(sample.scores) for sample in pair])
    variances = np.array([(sample.standard_deviation or 0) ** 2 for sample in pair]) / counts
    if counts[0] == counts[1] or counts.min() == 1 or not variances.any():
        return []
    return [_together(*map(_Noise, np.sqrt(variances).tolist(), (counts - 1).tolist()))]


def _together(*noises: _Noise) -> _Noise:
    """The sum of independent noises, with Satterthwaite's degrees of freedom."""
    total = math.hypot(*(noise.standard_error for noise in noises))
    if not total:
        return noises[0]
    return _Noise(total, 1 / sum((noise.standard_error / total) ** 4 / noise.degrees_of_freedom for noise in noises))
