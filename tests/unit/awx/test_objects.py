"""The credential types, the inventory source and the execution environment."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from checkout import CHECKOUT
from standins.awx import CREDENTIAL_TYPES, FOLDER, rules
from standins.awx.jobs import Awx, inject
from standins.listings import kubernetes


@pytest.mark.parametrize("name", CREDENTIAL_TYPES)
def test_awx_takes_the_credential_type(name):
    rules.check_credential_type(CREDENTIAL_TYPES[name])


def test_conductor_s_ca_is_optional(tmp_path):
    login = {"url": "https://conductor.example.org:8643", "username": "Admin", "password": "a b'c"}
    assert inject("gpufleet Conductor", login, tmp_path)["env"] == {
        **{f"CONDUCTOR_{name.upper()}": value for name, value in login.items()},
        "CONDUCTOR_CA_PATH": "",
    }
    path = inject("gpufleet Conductor", {**login, "ca": "PEM"}, tmp_path)["env"]["CONDUCTOR_CA_PATH"]
    assert Path(path).read_text() == "PEM"


@pytest.fixture
def api_server():
    with kubernetes.ApiServer([kubernetes.node("k1", "10.8.0.1")]) as server:
        yield server
        server.shutdown()


def test_a_clone_s_sync_finds_the_plugin_and_keeps_no_path_of_its_own_pod(tmp_path, clone, api_server):
    project = shutil.copytree(clone, tmp_path / "project", symlinks=True, ignore=shutil.ignore_patterns("ansible.cfg"))
    (project / "prod.fleet.yml").write_text("plugin: gpufleet.cluster.fleet\nsources: [{type: kubernetes}]\n")
    kubeconfig = Path(api_server.kubeconfig(tmp_path / "kubeconfig")).read_text()
    awx = Awx(tmp_path, project)
    awx.sync("prod.fleet.yml", {"gpufleet kubeconfig": {"kubeconfig": kubeconfig}})
    assert awx.inventory["cluster_prod"]["hosts"] == ["k1"]
    assert str(awx.pod) not in str(awx.inventory)


def test_the_execution_environment_gets_every_library(tmp_path):
    def builder(*arguments):
        program = Path(sys.executable).with_name("ansible-builder")
        return subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    requirements = (CHECKOUT / "requirements.txt").read_text()
    builder("create", "--file", FOLDER / "execution-environment.yml", "--output-filename", "Containerfile")
    assert (tmp_path / "context/_build/requirements.txt").read_text() == requirements
    assert "openssh-clients" in (tmp_path / "context/_build/bindep.txt").read_text()

    # For an image of somebody's own that installs the collection.
    installed = tmp_path / "ansible_collections/gpufleet/cluster"
    installed.mkdir(parents=True)
    for path in (CHECKOUT / "galaxy.yml", CHECKOUT / "meta", *CHECKOUT.glob("*.txt")):
        (installed / path.name).symlink_to(path)
    found = yaml.safe_load(builder("introspect", tmp_path))["python"]
    wanted = [line for line in requirements.splitlines() if not line.startswith("#")]
    assert [line.partition("  #")[0] for line in found] == wanted
