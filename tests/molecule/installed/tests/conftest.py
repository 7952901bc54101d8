import pytest
from lab import installed


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return installed.install(tmp_path_factory.mktemp("homes"))
