import pytest

from tests.analysis.forecast.clusters import Cluster


@pytest.fixture
def cluster():
    return Cluster()
