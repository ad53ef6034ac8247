"""`python -m dashboards` rewrites the chart's dashboards."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards import comparison, cost, experiment, operator

FOLDER = Path(__file__).parents[1] / "helm/kuberl/files/dashboards"


def generated_files() -> dict[str, str]:
    built = (module.dashboard().build() for module in (experiment, comparison, operator, cost))
    return {f"{one.uid}.json": json.dumps(one, cls=JSONEncoder, indent=2, sort_keys=True) + "\n" for one in built}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in generated_files().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
