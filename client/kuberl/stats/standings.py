"""Compares the best of several samples with each of the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from kuberl.stats.difference import Difference, Sample, difference

Verdict = Literal["ClearWinner", "NoClearDifference", "TooFewSeeds"]


@dataclass(frozen=True)
class Standings:
    # The samples by name, the best first.
    samples: dict[str, Sample]
    # The best sample's lead over each of the others. None where the noise is unknown.
    leads: dict[str, Difference | None]

    @property
    def best(self) -> str:
        return next(iter(self.samples))

    @property
    def tied(self) -> list[str]:
        """Those that the best does not clearly beat."""
        return [name for name, lead in self.leads.items() if not (lead and lead.is_clear)]

    @property
    def verdict(self) -> Verdict:
        if not any(self.leads.values()):
            return "TooFewSeeds"
        return "NoClearDifference" if self.tied else "ClearWinner"

    def lead_as_json(self, name: str) -> dict[str, Any]:
        lead = self.leads[name]
        return {
            "difference": lead and lead.value,
            "interval": list(lead.interval) if lead and lead.interval else None,
            "probabilityOfImprovement": lead and lead.probability_of_improvement,
            "clear": name not in self.tied,
            "unit": lead and lead.unit,
        }


def standings(samples: Mapping[str, Sample], lower_is_better: bool = False) -> Standings:
    """Needs at least two samples. In a tie, the earlier one comes first."""
    sign = -1 if lower_is_better else 1
    ordered = dict(sorted(samples.items(), key=lambda item: -sign * item[1].mean))
    signed = {
        name: Sample([sign * score for score in sample.scores], [sign * score for score in sample.episodes])
        for name, sample in ordered.items()
    }
    best, *rest = ordered
    leads = {
        name: difference(signed[best], signed[name], [signed[other] for other in rest if other != name])
        for name in rest
    }
    return Standings(ordered, leads)
