"""The kinds of environment. Each has an `EnvironmentKind`, which opens `interfaces.Environments` of that kind.

To add a kind, write those two classes, and choose the kind in `kind_of`. docs/architecture.md lists what the
schema needs.
"""

from kuberl_api.experiment import Spec
from kuberl_trainer.environments.kind import EnvironmentKind


def kind_of(spec: Spec) -> EnvironmentKind:
    # Each kind is imported only when it is used, which keeps a worker's memory small.
    if spec.environment.unity:
        from kuberl_trainer.environments.unity.kind import UnityKind

        return UnityKind(spec)
    if spec.environment.vectorized:
        from kuberl_trainer.environments.vector.kind import NativeVectorKind

        return NativeVectorKind(spec)
    from kuberl_trainer.environments.gymnasium_list import GymnasiumListKind

    return GymnasiumListKind(spec)
