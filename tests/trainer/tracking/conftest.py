import os

import pytest

from kuberl_trainer.tracking import sender


@pytest.fixture(autouse=True)
def short_pauses_and_no_server_of_the_users(monkeypatch):
    monkeypatch.setattr(sender, "POLL_SECONDS", 0.2)
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.01)
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        monkeypatch.delenv(name)
