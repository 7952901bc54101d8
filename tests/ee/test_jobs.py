"""Jobs in the execution environment, which sees the built tarball and not the checkout. `make ee` runs them."""

import json
import shutil

import pytest
from ee import libraries
from ee.image import BIN, CHECKOUT, run
from standins.awx import CONTENT
from standins.healthy_node import record_results
from standins.toy_site import ToySite

COLLECTIONS = {"ANSIBLE_COLLECTIONS_PATH": "/runner/requirements_collections"}


@pytest.fixture(scope="module")
def synced(image, tmp_path_factory):
    """The project that awx.project writes, and its collection, as after AWX's sync."""
    folder = tmp_path_factory.mktemp("synced")
    run(BIN / "ansible-galaxy", "collection", "build", CHECKOUT, "--output-path", folder)
    (tarball,) = folder.glob("*.tar.gz")
    image.run(folder, "ansible-galaxy", "collection", "install", "--offline", tarball.name, **COLLECTIONS)
    project = ("gpufleet.cluster.awx.project", "-e", "gpufleet_awx_project_dir=/runner/project")
    image.run(folder, "ansible-playbook", *project, **COLLECTIONS)
    return folder


@pytest.fixture
def pod(synced, tmp_path):
    for name in ("project", "requirements_collections"):
        shutil.copytree(synced / name, tmp_path / name)
    for name in ("env", "inventory"):
        (tmp_path / name).mkdir()
    return tmp_path


def launch(image, pod, playbook, hosts, variables, kind="direct", **extra):
    """Returns the job's status and artifacts."""
    template, inventory = CONTENT["kinds"][kind], json.dumps({"all": {"hosts": hosts, "vars": variables}})
    script = pod / "inventory/hosts"
    script.write_text(f"#! /usr/bin/env python3\nprint({inventory!r})\n")
    script.chmod(0o700)
    (pod / "env/extravars").write_text(json.dumps({**template["extra_vars"], **extra}))
    (pod / "env/cmdline").write_text("--check" * (template["job_type"] == "check"))
    command = f"ansible-runner run /runner --ident {kind} --playbook playbooks/{playbook}.yml"
    print(image.run(pod, "sh", "-c", f"{command} || true", STANDIN_HOSTS="/runner/toy", **COLLECTIONS))
    events = [json.loads(path.read_text()) for path in pod.glob(f"artifacts/{kind}/job_events/*.json")]
    (stats,) = (event["event_data"] for event in events if event.get("event") == "playbook_on_stats")
    return (pod / f"artifacts/{kind}/status").read_text(), stats["artifact_data"]


def test_every_library_imports(image, tmp_path):
    no_aws = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
    image.run(tmp_path, "python3", "-c", f"import {', '.join(libraries.imported())}", **no_aws)


@pytest.mark.parametrize("program", ["ssh", "ssh-agent", "sshpass"])
def test_a_machine_credential_has_its_program(image, tmp_path, program):
    assert image.run(tmp_path, "sh", "-c", f"command -v {program}") == f"/usr/bin/{program}"


@pytest.mark.parametrize(("gpus", "status", "verdict"), [(0, "successful", "passed"), (99, "failed", "failed")])
def test_a_preflight_runs_its_real_modules_and_publishes_its_outcome(image, pod, gpus, status, verdict):
    local = {"ansible_connection": "local", "ansible_become": False}
    checks = {"fleet_expected_gpus": gpus, "fleet_preflight": {"checks": ["cpu", "driver", "gpu_count"]}}
    ended, artifacts = launch(image, pod, "preflight", ["n1"], local | checks, fleet_nodes="n1")
    outcome = artifacts["gpufleet_outcome"]
    assert (ended, outcome["nodes"], outcome["succeeded"]) == (status, {"n1": verdict}, status == "successful")


def test_a_drain_is_planned_and_then_applied(image, pod, tmp_path_factory):
    (pod / "toy").mkdir()
    toy = ToySite(pod / "toy", record_results(tmp_path_factory.mktemp("healthy") / "node"))
    example = "ansible_collections/example"
    shutil.copytree(CHECKOUT / "tests/collections" / example, pod / "requirements_collections" / example)
    shutil.copytree(CHECKOUT / "tests/standins/connection", pod / "project/playbooks/connection_plugins")
    variables = toy.variables | {"toy_file": "/runner/toy/cluster.json", "fleet_metrics_file": "/runner/fleet.prom"}
    answers = {"fleet_nodes": "n2", "fleet_reason": "OPS-7", "awx_job_id": 41, "awx_user_name": "dana"}

    status, planned = launch(image, pod, "drain_nodes", toy.hosts, variables, "plan", **answers)
    assert (status, planned["gpufleet_outcome"]["check_mode"], toy.closed) == ("successful", True, {})

    status, applied = launch(image, pod, "drain_nodes", toy.hosts, variables, "apply", **planned, **answers)
    assert (status, applied["gpufleet_outcome"]["nodes"]) == ("successful", {"n2": "drained"})
    assert toy.closed.keys() == {"n2"}
    assert "OPS-7" in toy.closed["n2"]
    assert "gpufleet_last_run_success{" in (pod / "fleet.prom").read_text()
