import resource

import psutil
import pytest

# A message may hold a gigabyte.
HEADROOM_BYTES = 3 * 2**30 // 2


@pytest.fixture(autouse=True, scope="module")
def capped_memory():
    """A reader that believes a size in its input then raises MemoryError, which no test here allows."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + HEADROOM_BYTES, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)
