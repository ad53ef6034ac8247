"""`spec.tracking`: the experiment tracker that gets a copy of the run's settings, metrics and final policy."""

import hashlib
import re

from pydantic import Field

from kuberl_api import GROUP
from kuberl_api.schema import Choice, Model, ObjectName, Rule
from kuberl_api.stores import HOST_AND_PORT

# All tracked runs of one sweep have the same value under this label: the sweep's name, a dot and a hash of its id.
PARENT_LABEL = f"{GROUP}/tracking-parent"
SERVER_URL = f"https?://{HOST_AND_PORT}(/[-A-Za-z0-9_.~%/]*)?"


class Mlflow(Model):
    experiment: str | None = Field(
        None,
        min_length=1,
        max_length=256,
        description="The MLflow experiment to log to, which is created if it does not exist. Default: the variable "
        "MLFLOW_EXPERIMENT_NAME, or else the name of this experiment or sweep.",
    )
    uri: str | None = Field(
        None,
        max_length=1024,
        description="The URL of the tracking server, such as http://mlflow.mlops:5000. Default: the variable "
        "MLFLOW_TRACKING_URI.",
    )
    credentials_secret: ObjectName | None = Field(
        None,
        description="The name of a Secret with the key MLFLOW_TRACKING_TOKEN, or the keys MLFLOW_TRACKING_USERNAME and "
        "MLFLOW_TRACKING_PASSWORD. Only the trainer gets them. A local run reads these variables from your shell.",
    )

    # This is a rule and not a pattern, because a pattern's error would repeat a value that may hold a password.
    rules = (
        Rule(
            "uri must be a tracking server's URL, such as http://mlflow:5000, with no user, password or query; "
            "a login goes in the credentialsSecret",
            f"!has(self.uri) || self.uri.matches(r'^{SERVER_URL}$')",
            lambda mlflow: mlflow.uri is None or re.fullmatch(SERVER_URL, mlflow.uri) is not None,
        ),
    )


class Tracking(Choice):
    mlflow: Mlflow | None = Field(None, description="Logs the run to an MLflow tracking server.")

    @property
    def credentials_secret(self) -> str | None:
        name: str | None = self.chosen[1].credentials_secret
        return name


def parent_labels(sweep_name: str, sweep_id: str) -> dict[str, str]:
    """The labels by which a sweep's runs find their parent. The id tells two sweeps of the same name apart."""
    return {PARENT_LABEL: f"{sweep_name}.{hashlib.sha256(sweep_id.encode()).hexdigest()[:12]}"}
