"""Gives this process what a pod of the experiment would have."""

import os
import sys
from pathlib import Path

from kuberl_api.experiment import Spec


def adopt(spec: Spec, code_folder: Path) -> None:
    """Variables from Secrets and ConfigMaps exist only on a cluster; here the shell's own stand in for them."""
    os.environ.update({variable.name: variable.value for variable in spec.env if variable.value is not None})
    sys.path.append(str(code_folder.resolve()))
