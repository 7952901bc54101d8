import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import memory
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import speeds, unproven
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock
from standins.healthy_node import record_results


@pytest.fixture(autouse=True)
def controllers_notes_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "FOLDER", tmp_path)
    for notes in (speeds, unproven):
        monkeypatch.setattr(notes, "PATH", tmp_path / notes.PATH.name)


@pytest.fixture(autouse=True)
def real_time(monkeypatch):
    """A simulated cluster brings its own clock."""
    monkeypatch.setattr(clock, "now", clock.now)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def healthy_results(tmp_path_factory):
    return record_results(tmp_path_factory.mktemp("healthy") / "node")
