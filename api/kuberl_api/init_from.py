"""`spec.initFrom`: starting from a checkpoint of another run."""

from typing import Literal

from pydantic import Field

from kuberl_api.schema import Model, Rule
from kuberl_api.stores import DataStore


class InitFrom(Model):
    run: str = Field(
        min_length=1,
        max_length=1024,
        description="The run to start from, as shown in that experiment's status.runFolder. In a local run, you can "
        "also give a folder or a data store's URL.",
    )
    checkpoint: str = Field(
        "best",
        min_length=1,
        max_length=64,
        description="The checkpoint to load: best, latest, or the name of a checkpoint.",
    )
    restore: Literal["Weights", "All"] = Field(
        "Weights",
        description="Weights starts a new run from the other run's policy, for fine-tuning. All continues the other "
        "run with its counters and optimizer state, so stop.steps includes the steps already taken.",
    )
    data_store: DataStore | None = Field(
        None, description="The data store that holds the other run. Default: this experiment's data store."
    )

    rules = (
        Rule(
            "dataStore is only read from here, so it cannot set size, storageClassName, retention or channel",
            "!has(self.dataStore) || !(has(self.dataStore.redis) && has(self.dataStore.redis.channel) || "
            "has(self.dataStore.volume) && (has(self.dataStore.volume.size) || "
            "has(self.dataStore.volume.storageClassName) || has(self.dataStore.volume.retention)))",
            lambda init: (
                init.data_store is None
                or not {"size", "storageClassName", "retention", "channel"} & set(init.data_store.chosen[1].to_json())
            ),
        ),
    )
