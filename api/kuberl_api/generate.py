"""`python -m kuberl_api.generate ROOT` rewrites the files that come from the models."""

import sys
from pathlib import Path

from kuberl_api import kubectl_yaml
from kuberl_api.crd import experiment_crd, session_crd, sweep_crd
from kuberl_api.reference import field_reference


def generated_files() -> dict[str, str]:
    files = {"docs/reference/fields.md": field_reference()}
    for crd in (experiment_crd(), sweep_crd(), session_crd()):
        text = "# `make generate` writes this file from the models in api/.\n" + kubectl_yaml.dump(crd)
        files |= {f"{folder}/{crd['spec']['names']['plural']}.yaml": text for folder in ("crds", "helm/kuberl/files")}
    return files


if __name__ == "__main__":
    for name, text in generated_files().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
