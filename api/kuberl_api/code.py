"""`spec.code`: the user's own modules, and what they need."""

from typing import Annotated

from pydantic import Field

from kuberl_api.schema import Model, ObjectName


class Code(Model):
    config_map: ObjectName | None = Field(
        None,
        description="The ConfigMap that holds your code, as separate files or as one .zip or .tar.gz archive. A local "
        "run uses the manifest's folder instead.",
    )
    requirements: list[Annotated[str, Field(max_length=256, pattern=r"^[A-Za-z0-9][ -~]*$")]] = Field(
        default_factory=list,
        max_length=64,
        description="Python packages to install with pip. They come from your code's wheels/ folder if there is one, "
        "and otherwise from the package index.",
    )
