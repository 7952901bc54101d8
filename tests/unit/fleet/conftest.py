import pytest
from standins.simulated_cluster import Cluster
from standins.timed_cluster import Timed
from standins.toy_site import ToySite


@pytest.fixture
def cluster():
    """Eight open nodes, n1 to n8, of which the default budget lets two be out."""
    return Cluster()


@pytest.fixture
def timed():
    """The same, with jobs that end. It is a Wednesday, at noon in UTC."""
    return Timed()


@pytest.fixture
def hook(tmp_path):
    path = tmp_path / "hook.yml"
    path.write_text("- command: tell\n")
    return str(path)


@pytest.fixture
def toy(tmp_path, healthy_results):
    """Five open nodes, n1 to n5, and the host `new`."""
    return ToySite(tmp_path, healthy_results)
