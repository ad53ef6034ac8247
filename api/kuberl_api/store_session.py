"""The RLStoreSession resource, with which the `kuberl` command asks the operator for a pod that reaches a store."""

from typing import Literal

from pydantic import Field

from kuberl_api.metadata import Metadata
from kuberl_api.pods import EnvFrom, EnvVar, PodTemplate, Reference, Resources
from kuberl_api.schema import Model, ObjectName
from kuberl_api.stores import DataStore

SESSION_KIND = "RLStoreSession"
SESSION_PLURAL = "rlstoresessions"
# A node may have to be started, and the image pulled.
START_SECONDS = 600
# The pod ends, and the operator deletes the session, once nobody has been connected for this long.
IDLE_SECONDS = 45
# The reason of a session that names no claim, although its store has one for each experiment.
NO_SHARED_STORE = "NoSharedStore"


class SessionSpec(Model):
    access: Literal["ReadRun", "ManageRuns"] = Field(
        description="ReadRun serves the files of a run folder. ManageRuns lists the stored runs, and deletes them."
    )
    data_store: DataStore | None = Field(None, description="The store to reach. Default: the one in the Helm chart.")
    image: str | None = Field(None, max_length=512, description="A trainer image. Default: the one in the Helm chart.")
    env: list[EnvVar] | None = Field(None, max_length=256, description="The trainer's environment variables.")
    env_from: list[EnvFrom] | None = Field(None, max_length=64, description="The trainer's sources of variables.")
    service_account_name: ObjectName | None = Field(None, description="The trainer's service account.")
    image_pull_secrets: list[Reference] | None = Field(None, max_length=64, description="The Secrets to pull with.")
    resources: Resources | None = Field(None, description="The trainer's resources. The pod gets only their limits.")
    pod_template: PodTemplate | None = Field(None, description="The trainer's pod template.")
    ca_as_file: bool = Field(False, description="Whether to mount the store's caSecret as a file.")
    node_name: ObjectName | None = Field(None, description="The node on which a running trainer has the volume.")


class SessionStatus(Model):
    data_store: DataStore | None = Field(None, description="The store that the session reaches.")
    pod: str | None = Field(None, description="The name of the pod, once it has been created.")
    reason: str | None = Field(None, description="Why there is no pod, as one CamelCase word.")
    message: str | None = Field(None, description="Why there is no pod, and what to do.")


class RLStoreSession(Model):
    api_version: Literal["kuberl.dev/v1alpha1"]
    kind: Literal["RLStoreSession"]
    metadata: Metadata
    spec: SessionSpec = Field(description="The store, and how a trainer reaches it.")
