"""How often does `kuberl compare` claim a difference that is not there, and how often does it find one that is?

The scores are simulated, and go through the same functions as real ones. Nothing is trained.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.common import print_table
from kuberl.folders.sweep_comparison import TOP_TRIALS
from kuberl.stats.difference import Sample
from kuberl.stats.standings import standings

TRIES, EPISODES = 10_000, 100
Draw = Callable[[np.random.Generator, int], np.ndarray]
# How the true scores of seeds are distributed. Each has a standard deviation of 1.
SHAPES: dict[str, Draw] = {
    "Normal": lambda random, count: random.normal(size=count),
    # Most seeds do well, and a few do much worse.
    "Skewed": lambda random, count: -random.exponential(size=count),
    # A seed either solves the task or does not.
    "Bimodal": lambda random, count: (random.choice([-1, 1], count) + random.normal(0, 0.2, count)) / math.sqrt(1.04),
}


def share_of_claims(
    draw: Draw,
    seeds: Sequence[int],
    gap: float = 0,
    spread: float = 1,
    tries: int = TRIES,
    is_a_sweep: bool = False,
    taste: float = 0,
) -> float:
    """The share of tries with a clear difference. `seeds` has each side's number of seeds.

    The first side is better by `gap`, and its seeds vary `spread` times as much. With a gap, only a claim for that
    side counts. `taste` is how much more one side likes an episode than the other, as a standard deviation.
    """
    random, claims = np.random.default_rng(0), 0
    for _ in range(tries):
        scores = [draw(random, count) for count in seeds]
        scores[0] = gap + spread * scores[0]
        if is_a_sweep:
            samples = [Sample(one.tolist()) for one in sorted(scores, key=np.mean)[-TOP_TRIALS:]]
        else:
            # An episode is easy or hard for every policy, and each policy also has its own luck in it.
            ease = random.normal(size=EPISODES)
            returns = [one[:, None] + ease + random.normal(size=(len(one), EPISODES)) for one in scores]
            returns[0] += taste * random.normal(size=EPISODES)
            samples = list(map(Sample.of_episodes, returns))
        result = standings({str(side): sample for side, sample in enumerate(samples)})
        claims += len(result.tied) < len(result.leads) and (not gap or result.best == "0")
    return claims / tries


CASES = {
    "No difference, 2 seeds each": {"seeds": (2, 2)},
    "No difference, 3 seeds each": {"seeds": (3, 3)},
    "No difference, 10 seeds each": {"seeds": (10, 10)},
    "No difference, 10 seeds each, whose settings suit different episodes": {"seeds": (10, 10), "taste": 4.5},
    "No difference, 3 seeds against 10": {"seeds": (3, 10)},
    "No difference, 1 seed against 10": {"seeds": (1, 10)},
    "No difference, 5 groups of 3 seeds": {"seeds": (3,) * 5},
    "No difference, a sweep of 30 trials with 3 seeds": {"seeds": (3,) * 30, "is_a_sweep": True},
    "Gap of 2 standard deviations, 3 seeds each": {"seeds": (3, 3), "gap": 2},
    "Gap of 2 standard deviations, 5 seeds each": {"seeds": (5, 5), "gap": 2},
    "Gap of 2 standard deviations, 10 seeds each": {"seeds": (10, 10), "gap": 2},
    "Gap of 2 standard deviations, 5 groups of 10 seeds": {"seeds": (10,) * 5, "gap": 2},
    "Gap of 1 standard deviation, 10 seeds each": {"seeds": (10, 10), "gap": 1},
}


def main() -> None:
    rows = [
        [name, *(f"{share_of_claims(draw, **case):.1%}" for draw in SHAPES.values())] for name, case in CASES.items()
    ]
    print_table(["Case", *SHAPES], rows)
    for count in (3, 10):
        share = share_of_claims(SHAPES["Normal"], (count, count), spread=4)
        print(f"Equal means, one side 4 times as spread out, {count} normal seeds each: {share:.1%}")
    print(f"No difference, one policy each: {share_of_claims(lambda _, count: np.zeros(count), (1, 1)):.1%}")
    print(f"Two policies from the same settings: {share_of_claims(SHAPES['Normal'], (1, 1)):.1%}")


if __name__ == "__main__":
    main()
