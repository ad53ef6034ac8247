"""KubeRL's resources as pydantic models: the one source of the CRD, validation and the field reference."""

GROUP = "kuberl.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
