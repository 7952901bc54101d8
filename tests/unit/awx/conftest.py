import shutil

import pytest
from checkout import CHECKOUT


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """As much of a clone as an AWX project needs."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / name, folder / name, symlinks=True)
    for name in ("ansible.cfg", "galaxy.yml"):
        shutil.copy(CHECKOUT / name, folder)
    return folder
