import pytest

from tests.forecast.clusters import Cluster


@pytest.fixture
def cluster():
    return Cluster()
