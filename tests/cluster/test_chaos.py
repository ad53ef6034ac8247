"""Each kind of fault once. `make chaos` runs a hundred."""

import pytest

from tests.cluster.chaos.faults import MIX
from tests.cluster.chaos.storm import storm
from tests.cluster.conftest import OTHER_KUBECONFIG

pytestmark = [pytest.mark.cluster, pytest.mark.full, pytest.mark.usefixtures("two_nodes", "trainer_image")]


@pytest.mark.skipif(OTHER_KUBECONFIG, reason="only the lab's machines can be harmed")
@pytest.mark.timeout(1500)
def test_both_kinds_of_agent_complete_and_lose_nothing_through_every_fault(namespace, release, minio_image, tmp_path):
    recoveries = storm(namespace, release, minio_image, tmp_path, 0, list(MIX))

    assert len(recoveries) == len(MIX)  # The storm's audit holds the rest.
