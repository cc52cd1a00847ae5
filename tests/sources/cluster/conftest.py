import pytest

from tests.support.proxy import Proxy


@pytest.fixture
def proxy(cluster):
    """In front of the module's `cluster`."""
    with Proxy(cluster) as running:
        yield running
