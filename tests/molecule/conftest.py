import pytest
from lab.driver import connect


@pytest.fixture(scope="session")
def lab_cluster(tmp_path_factory):
    return connect(tmp_path_factory.mktemp("runs"))


@pytest.fixture
def cluster(lab_cluster):
    """The cluster as converge left it: gpu01 to gpu04 open and empty."""
    lab_cluster.reset()
    return lab_cluster
