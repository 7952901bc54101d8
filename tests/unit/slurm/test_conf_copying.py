"""Which files a node gets from the controller, and which hosts are passed over."""

import os

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _commands
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import conf_copy, conf_files


def test_all_that_slurmd_reads_is_copied_and_no_secret_of_the_controller(tmp_path):
    wanted = {
        "slurm.conf": "ClusterName=c\n",
        "namespace.yaml": "defaults: {}\n",
        "cli_filter.lua": "include nothing\n",
        "scrun.lua": "\n",
        "cgroup.conf": "Include limits.conf\n",
        "limits.conf": "\n",
        "plugstack.conf": f"include {tmp_path}/plugins/*.conf\ninclude absent.conf\n",
        "plugins/pyxis.conf": "required spank_pyxis.so\n",
    }
    (tmp_path / "plugins").mkdir()
    for name, text in {**wanted, "slurmdbd.conf": "", "slurm.key": "", "slurm.jwks": ""}.items():
        (tmp_path / name).write_text(text)
    files = conf_files.read_all(str(tmp_path / "slurm.conf"))
    assert {os.path.relpath(file.path, tmp_path): file.content for file in files} == wanted


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The controller's, on a host that has none and runs no slurmd."""
    monkeypatch.setattr(conf_copy, "_SEEN", tmp_path / "serial")
    monkeypatch.setattr(_commands, "PROCESSES", tmp_path)
    return [conf_files.ConfFile(str(tmp_path / "slurm.conf"), "slurm", "ClusterName=c\n", "new")]


@pytest.mark.parametrize("services", [[], ["slurmd"]])
def test_a_reimaged_member_is_passed_over(files, services):
    assert conf_copy.sync(files, ["old"], services, 1).todo == []


def test_a_host_that_runs_slurm_without_the_file_is_refused(files, tmp_path):
    with pytest.raises(FleetError, match="is missing"):
        conf_copy.sync(files, ["old"], ["slurmctld"], 1)
    (tmp_path / "7").mkdir()
    (tmp_path / "7/stat").write_text("7 (slurmd) S 1")
    with pytest.raises(FleetError, match="is missing"):
        conf_copy.sync(files, ["old"], [], 1)
