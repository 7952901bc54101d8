"""The collection outside its checkout: from the tarball, from git, and in AWX's jobs.

The tests are one story, and run in order.
"""

import json

import pytest
from lab.fleetlab.access import SSH_CONFIG
from lab.installed import APART, run
from standins.awx.jobs import Awx

KNOWN_HOSTS = (SSH_CONFIG.parent / "known_hosts").read_text()
SSH_KEY = (SSH_CONFIG.parent / "user").read_text()
INSTALLS = {"tarball": "gpu03", "git": "gpu04"}


def play(home, playbook, **variables):
    run(home, *APART, "ansible-playbook", f"gpufleet.cluster.{playbook}", "-e", json.dumps(variables))


@pytest.fixture(scope="module")
def awx(homes, lab_cluster, tmp_path_factory):
    """With the project that people who install from Galaxy get, and its inventory synced from Slurm."""
    home = homes["tarball"]
    playbooks = ["status", "remove_nodes", "health_sweep", "repair_nodes"]
    play(home, "awx.project", gpufleet_awx_project_dir="project", gpufleet_awx_playbooks=playbooks)
    (home / "project/ansible.cfg").write_text("[ssh_connection]\npipelining = true\n")
    address = lab_cluster.sh("ctl", "getent ahostsv4 ctl").split()[0]
    source = {"type": "slurm", "ssh": f"ops@{address}", "vars": {"ansible_python_interpreter": "/usr/bin/python3"}}
    (home / "project/lab.fleet.yml").write_text(json.dumps({"plugin": "gpufleet.cluster.fleet", "sources": [source]}))
    awx = Awx(tmp_path_factory.mktemp("awx"), home / "project", home / ".ansible/collections", prefix=APART)
    awx.sync("lab.fleet.yml", {"gpufleet inventory": {"ssh_key": SSH_KEY, "known_hosts": KNOWN_HOSTS}})
    awx.ssh_key, awx.credentials = SSH_KEY, {"gpufleet SSH host keys": {"known_hosts": KNOWN_HOSTS}}
    return awx


def outcome(job, succeeded=True):
    published = job.artifacts["gpufleet_outcome"]
    assert (job.successful, published["succeeded"]) == (succeeded, succeeded), job.output
    return published


@pytest.mark.parametrize(("install", "node"), INSTALLS.items())
def test_add_nodes_runs_by_its_collection_name(homes, lab_cluster, install, node):
    play(homes[install], "add_nodes", **lab_cluster.defaults, fleet_nodes=node)
    assert lab_cluster.is_open(node)


def test_a_job_refuses_an_unknown_host_key(awx, monkeypatch):
    monkeypatch.setattr(awx, "credentials", {"gpufleet SSH host keys": {"known_hosts": "# none"}})
    assert "Host key verification failed" in outcome(awx.launch("status"), succeeded=False)["error"]


def test_a_stale_plan_is_refused_and_says_so_in_its_artifact(awx, lab_cluster):
    answers = {"fleet_nodes": "gpu04\r\n", "fleet_on_timeout": "force", "fleet_drain_timeout": "0"}
    plan = awx.launch("remove_nodes", "plan", **answers)
    assert outcome(plan)["nodes"] == {"gpu04": "would remove"}
    job = lab_cluster.occupy("gpu04")
    before = lab_cluster.fingerprint()
    refused = awx.launch("remove_nodes", "apply", after=plan, **answers)
    error = outcome(refused, succeeded=False)["error"]
    assert all(word in error for word in ("plan", "gpu04")), error
    assert (lab_cluster.fingerprint(), lab_cluster.job_state(job), refused.changes) == (before, "RUNNING", 0)
    lab_cluster.release("gpu04", job)


def test_an_approved_sweep_drains_exactly_the_faulty_node(awx, lab_cluster):
    lab_cluster.set_gpu_faults("gpu03", "ecc")
    answers = {"fleet_sweep_drain": "true", "fleet_sweep_max_failing": "1"}
    plan = awx.launch("health_sweep", "plan", **answers)
    assert (outcome(plan)["nodes"]["gpu03"], lab_cluster.closed()) == ("would drain", [])
    applied = awx.launch("health_sweep", "apply", after=plan, user="dana", **answers)
    assert (outcome(applied)["nodes"]["gpu03"], lab_cluster.closed()) == ("drained", ["gpu03"])
    marker = lab_cluster.reason("gpu03")
    assert marker.startswith("gpufleet/1 unhealthy:")
    assert all(words in marker for words in (f"dana (AWX job {applied.id})", "ECC")), marker


@pytest.mark.extended
def test_a_sweep_does_not_reopen_it_once_the_fault_is_hidden(awx, lab_cluster):
    lab_cluster.set_gpu_faults("gpu03")
    before = lab_cluster.nodes()
    swept = awx.launch("health_sweep", fleet_sweep_drain="true", fleet_nodes="gpu03")
    assert "repair_nodes" in outcome(swept)["summary"]
    assert (lab_cluster.nodes(), lab_cluster.closed()) == (before, ["gpu03"])


@pytest.mark.extended
def test_an_approved_repair_reboots_it_and_brings_it_back_once(awx, lab_cluster):
    # A survey's text is no template, also on its way through the plan.
    answers = {"fleet_nodes": "gpu03", "fleet_repair": "reboot", "fleet_reason": "ticket {{ nobody }}"}
    lab_cluster.sh("gpu03", "touch /run/before-the-repair")
    plan = awx.launch("repair_nodes", "plan", **answers)
    assert outcome(plan)["nodes"] == {"gpu03": "would repair"}
    assert outcome(awx.launch("repair_nodes", "apply", after=plan, **answers))["nodes"] == {"gpu03": "repaired"}
    assert lab_cluster.closed() == []
    assert not lab_cluster.host("gpu03").file("/run/before-the-repair").exists
    lab_cluster.wait_for_job(lab_cluster.submit("true", "-w", "gpu03", "--gres=gpu:1"), "COMPLETED")

    lab_cluster.sh("gpu03", "touch /run/after-the-repair")
    again = awx.launch("repair_nodes", **answers)
    assert (outcome(again)["nodes"], again.changes) == ({"gpu03": "unchanged"}, 0)
    assert lab_cluster.host("gpu03").file("/run/after-the-repair").exists


@pytest.mark.parametrize(("install", "node"), INSTALLS.items())
def test_remove_nodes_runs_by_its_collection_name(homes, lab_cluster, install, node):
    assert node in lab_cluster.nodes()
    play(homes[install], "remove_nodes", **lab_cluster.defaults, fleet_nodes=node)
    assert node not in lab_cluster.nodes()
