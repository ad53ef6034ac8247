"""Where the run folder is kept."""

from pydantic import Field

from kuberl_api.pods import Quantity
from kuberl_api.schema import Choice, Model, ObjectName


class Volume(Model):
    size: Quantity | None = Field(None, description="The size of the new claim. Default: 1Gi.")
    storage_class_name: ObjectName | None = Field(
        None, description="The class of the new claim. Default: the cluster's."
    )


class DataStore(Choice):
    volume: Volume | None = Field(
        None,
        description="A PersistentVolumeClaim, <name>-data, that outlives the experiment. Locally: a folder.",
    )
