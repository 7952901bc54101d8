import shutil
import subprocess

import pytest
from ansible import constants
from prometheus_client.parser import text_string_to_metric_families
from standins.listener import Listener
from standins.speaking_cluster import Speaking


@pytest.fixture
def listener():
    with Listener() as server:
        yield server


@pytest.fixture
def prom(tmp_path):
    return tmp_path / "gpufleet.prom"


@pytest.fixture
def speaking(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    return Speaking


@pytest.fixture
def series(prom):
    """A metric's values, by those of the named labels."""

    def read(name, *labels):
        samples = (one for family in text_string_to_metric_families(prom.read_text()) for one in family.samples)
        ours = (one for one in samples if one.name == f"gpufleet_{name}")
        return {" ".join(one.labels[label] for label in labels): one.value for one in ours}

    return read


@pytest.fixture
def promtool():
    def run(*arguments, text=""):
        assert shutil.which("promtool"), "There is no promtool on the PATH. `make unit` installs it."
        done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
