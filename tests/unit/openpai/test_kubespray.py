"""Which playbooks kubespray is asked to run, and what is made of their output."""

import json
import sys
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubespray import node
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubespray.checkout import Checkout
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubespray.playbooks import Kubespray
from ansible_collections.gpufleet.cluster.plugins.module_utils._transcript import Output, Transcript
from checkout import program
from standins import kubespray as standin

PASSWORD = "correct-horse"
INVENTORY = f"""[kube_control_plane]
ctl
[etcd]
ctl
c
[kube_node]
ctl
a
b
c
[gpu]
a
b
[all:vars]
ansible_become_password={PASSWORD}
"""
GROUPS = {"kube-master:kube_control_plane": ["ctl"], "etcd": ["ctl", "c"], "gpu": ["a", "b"], "typo": []}
GROUPS["kube-node:kube_node"] = ["ctl", "a", "b", "c", "d"]


def make_checkout(folder, release):
    for name, text in {**standin.files(release), "inventory/ours/hosts.ini": INVENTORY}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def kubespray(folder, transcript, nodes, **given):
    params = {
        "directory": str(folder),
        "inventory": None,
        "vars_files": [],
        "vault_password_file": None,
        "executable": str(program("ansible-playbook")),
        "planned_inventory": None,
        "nodes": nodes,
        "state": "present",
        "reset": True,
        "allow_unreachable": [],
        "timeout": 120,
        **given,
    }
    return Kubespray(Checkout.from_params(params), params, transcript)


def recap(well=(), failed=(), status=None):
    lines = [f'fatal: [{host}]: FAILED! => {{"msg": "{host} refused {PASSWORD}"}}' for host in failed]
    lines += [f"{host} : ok=3 changed=1 unreachable=0 failed={int(host in failed)}" for host in (*well, *failed)]
    return Output(2 * bool(failed) if status is None else status, ["TASK [work] ***", *lines])


class Scripted(Transcript):
    """Answers in ansible-playbook's place. Each of kubespray's own playbooks gets the next answer, or succeeds."""

    def __init__(self, *answers, dead=()):
        super().__init__()
        self.answers, self.dead, self.played, self.probe = list(answers), dead, [], None

    def run(self, argv, seconds, cwd, env):
        hosts = GROUPS["kube-node:kube_node"]
        if "gpufleet-playbook" not in argv[3]:
            rest = [json.loads(word[13:]) if word.startswith("--extra-vars={") else word for word in argv[6:]]
            self.played.append([argv[3], *rest])
            return self.answers.pop(0) if self.answers else recap(hosts)
        plays = json.loads(Path(argv[3]).read_text())
        if "--list-hosts" not in argv:
            self.probe = plays[0]
            return recap([host for host in hosts if host not in self.dead], self.dead)
        listed = [[host for name in play["hosts"].split(",") for host in GROUPS.get(name, [name])] for play in plays]
        return Output(0, [line for hosts in listed for line in ("    hosts (9):", *(f"      {h}" for h in hosts))])


@pytest.fixture
def old(tmp_path):
    make_checkout(tmp_path, "2.11")
    return tmp_path


@pytest.fixture
def new(tmp_path):
    make_checkout(tmp_path, "2.31")
    return tmp_path


def failures(run):
    with pytest.raises(FleetError) as error:
        run()
    assert PASSWORD not in str(error.value)
    return {name: f"{found['cause']} {found['remedy']}" for name, found in error.value.result["failures"].items()}


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([], "No node is selected"),
        *(([name], "not a node name") for name in ("", "all", "a,b", "a*", "!a", "~a", "kube_node", "A", "-a", "a\n")),
        (["gpu"], "gpu is not a host"),
        (["typo"], "typo is not a host"),
        (["a", "ctl"], "ctl is in the control plane or etcd"),
        (["c"], "c is in the control plane or etcd"),
        (["bastion"], "not in the group kube_node"),
    ],
)
def test_only_listed_workers_reach_kubespray(old, nodes, cause):
    script = Scripted()
    with pytest.raises(FleetError, match=cause):
        kubespray(old, script, nodes, state="absent").apply()
    assert script.played == []


@pytest.mark.parametrize("text", ["nodes: [a]\n", "\ufeff---\r\nx: 1\r\nnode : a\r\n", '{"node": "a"}'])
def test_variables_that_kubespray_uses_itself_are_refused(new, text):
    (new / "site.yml").write_text(text)
    with pytest.raises(FleetError, match="which kubespray uses itself"):
        kubespray(new, Scripted(), ["a"], vars_files=["site.yml"])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"executable": "venv/bin/ansible-playbook"}, "set fleet_kubespray_executable"),
        ({"directory": "/"}, "not a kubespray checkout"),
        ({"inventory": "inventory/mycluster/hosts.yml"}, "Check fleet_kubespray_inventory"),
        ({"vars_files": ["openpai.yml"]}, "Check fleet_kubespray_vars_files"),
    ],
)
def test_a_missing_part_is_named(new, given, cause):
    with pytest.raises(FleetError, match=cause):
        kubespray(new, Scripted(), ["a"], **given)


def test_an_inventory_is_not_guessed_among_several(new):
    (new / "inventory/ours/hosts.yml").touch()
    with pytest.raises(FleetError, match=r"hosts\.yml, inventory/ours/hosts\.ini\. Set"):
        kubespray(new, Scripted(), ["a"])


def test_an_old_release_gets_facts_from_us_and_one_node_at_a_time(old):
    script = Scripted()
    kubespray(old, script, ["a", "b"], state="absent").apply()
    assert "setup" in script.probe["tasks"][1]
    confirmed = {"delete_nodes_confirmation": "yes", "skip_confirmation": True}
    assert script.played == [["remove-node.yml", {"node": name, **confirmed}] for name in "ab"]


def test_one_bad_node_does_not_keep_the_others_out(new):
    script = Scripted(recap(["ctl"]), recap(["b"], ["a"]), dead=["d"])
    found = failures(kubespray(new, script, ["a", "b"]).apply)
    assert list(found) == ["a"]
    assert "`work`: a refused" in found["a"]
    assert "It may need d" in found["a"]
    assert script.played == [
        ["playbooks/facts.yml", "--limit", "all,localhost,!d"],
        ["scale.yml", "--limit", "a,b"],
        ["scale.yml", "--limit", "b"],
    ]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (recap(["localhost"]), "ran no task on this node"),
        (recap([], ["a"], status=0), "a refused"),
        (recap(["a"], ["ctl"]), "on ctl, `work`: ctl refused"),
        (Output(None, []), "did not end within fleet_kubespray_timeout"),
        (Output(4, ["ERROR! no role x", "", "The error appears to be in"]), "ERROR! no role x. Fix"),
    ],
)
def test_the_exit_status_is_not_trusted_alone(old, answer, cause):
    assert cause in failures(kubespray(old, Scripted(answer), ["a"]).apply)["a"]


def test_only_a_node_that_is_down_leaves_without_a_reset(new):
    script = Scripted(recap(["d"]), recap([], ["a"]), dead=["a", "b"])
    found = failures(kubespray(new, script, ["a", "b", "d"], state="absent", allow_unreachable=["a", "d"]).apply)
    assert list(found) == ["b"]
    assert "fleet_kubespray_reset=false" in found["b"]
    online, offline = script.played
    assert online[2] == "all,localhost,!a,!b"
    assert (online[-1]["node"], "reset_nodes" in online[-1]) == ("d", False)
    assert offline[-1].items() >= {"node": "a", "reset_nodes": False, "allow_ungraceful_removal": True}.items()


@pytest.mark.parametrize(
    ("script", "cause"), [(Scripted(recap([], ["ctl"])), "does not accept"), (Scripted(dead=["ctl"]), "log in to ctl")]
)
def test_the_plan_tries_the_version_and_the_logins(new, script, cause):
    with pytest.raises(FleetError, match=cause):
        kubespray(new, script, ["a"]).plan()


def test_a_new_release_through_a_real_ansible_playbook(new, monkeypatch):
    """Every host is this machine, with a kubeadm that turns b away."""
    monkeypatch.setenv("ANSIBLE_SKIP_TAGS", "all")  # If that were inherited, nothing would run.
    program = new / "kubeadm"
    program.write_text(
        f'#!/bin/sh\ncase "$*" in token*) echo kubeadm join;; *name=b*) echo "not with {PASSWORD}" >&2; exit 1;;\n'
        "esac\n"
    )
    program.chmod(0o755)
    local = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    (new / "site.yml").write_text(json.dumps({**local, "bin_dir": str(new), "kube_config_dir": str(new)}))
    with (new / "log").open("w") as log:
        found = failures(kubespray(new, Transcript(log), ["b"], vars_files=["site.yml"]).apply)
    assert "`Join to cluster if needed`: not with ********" in found["b"]
    assert PASSWORD not in (new / "log").read_text()


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0", "192.0.2.77"])
def test_an_address_that_others_cannot_use_or_that_is_not_ours_is_refused(address):
    with pytest.raises(FleetError, match="fleet_kubespray_ip"):
        node.own_address(address)


def test_a_machine_with_an_old_kubelet_conf_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(node, "KUBELET_CONF", str(tmp_path))
    with pytest.raises(FleetError, match="kubeadm reset"):
        node.check_unjoined()
