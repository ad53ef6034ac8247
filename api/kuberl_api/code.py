"""`spec.code`: the user's own modules, and the packages and data files that they need."""

from typing import Annotated

from pydantic import Field

from kuberl_api.schema import Model, ObjectName, Rule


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
    data: list[Annotated[str, Field(min_length=1, max_length=256)]] | None = Field(
        None,
        max_length=64,
        description="Large files that your code reads, as paths or patterns below the manifest's folder, such as "
        "data/*.csv. `kuberl submit` uploads them with the code. A local run records their checksums, and reads them "
        "where they are.",
    )

    rules = (
        Rule(
            "data must be paths below the manifest's folder; for a file elsewhere, put a symbolic link there",
            "!has(self.data) || self.data.all(p, !p.matches(r'^/|(^|/)[.][.](/|$)'))",
            lambda code: not any(path.startswith("/") or ".." in path.split("/") for path in code.data or ()),
        ),
    )
