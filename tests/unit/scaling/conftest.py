import pytest
from standins.elastic_cluster import Cloud, Standby


@pytest.fixture
def hook(tmp_path):
    path = tmp_path / "hook.yml"
    path.write_text("- command: power\n")
    return str(path)


@pytest.fixture
def site(hook):
    """n1, which stays, and s1 to s4, which are off. Each has eight GPUs."""
    return Standby(hook)


@pytest.fixture
def cloud():
    """n1, in a group that may grow to eight."""
    return Cloud()


@pytest.fixture(params=["standby", "cloud"])
def make(request, hook):
    """Makes one or the other, with n1 busy for good."""

    def made():
        cluster = Standby(hook) if request.param == "standby" else Cloud()
        cluster.submit(length=10**7)
        cluster.dispatch()
        return cluster

    return made
