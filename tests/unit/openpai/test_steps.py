"""The survey and the membership steps, with the modules that they call played by a script."""

import copy
import re

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import platform
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as declared
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._file_edit import TextFile
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray import membership as kubespray
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai import hived, layout, records
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms import openpai
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._workflows import PLAYBOOKS
from standins import paictl as standin
from standins.action import Action

LAYOUT, SERVICES = "layout.yaml", "services-configuration.yaml"
MASTER = {"ctl": "10.0.0.1"}
SPECS = {**declared.every_spec(declared.CLUSTER), **declared.every_spec(declared.HOST)}
SETTINGS = settings.read(SPECS, {})
FAILURE = {"cause": "It broke.", "remedy": "Mend it."}


def addresses(*numbers):
    return {f"gpu0{number}": f"10.0.0.1{number}" for number in numbers}


def config(*numbers):
    return {LAYOUT: standin.layout(MASTER, addresses(*numbers)), SERVICES: standin.services(addresses(*numbers))}


def hosts(*numbers):
    return standin.hosts(MASTER, addresses(*numbers))


def node(ip, labelled=True, ready=True, registered=True):
    return {
        **vars(platform.Member("")),
        "addresses": [ip],
        "labels": {"pai-worker": "true"} if labelled else {},
        "ready": ready,
        "registered": registered,
        "protected_as": "",
        "groups": ["pool"],
    }


def candidates(*numbers, gpus=2, model="NVIDIA H100 80GB HBM3", **variables):
    own = settings.read(SPECS, {f"fleet_{name}": value for name, value in variables.items()})
    found = [{"name": model}] * gpus
    return {
        name: {"facts": {"ip": ip, "login": ip, "ipv6": []}, "gpus": found, "settings": own}
        for name, ip in addresses(*numbers).items()
    }


class Site(Action):
    """Takes an action plugin's place. Each module is a method, and `calls` has those that change something."""

    def __init__(self):
        super().__init__()
        self.local, self.pushed = config(1, 2), config(1, 2)
        self.inventories = {"/ks/hosts.yml": hosts(1, 2), "/cfg/hosts.yml": hosts(1, 2)}
        self.nodes = {name: node(ip) for name, ip in {**MASTER, **addresses(1, 2)}.items()}
        self.calls, self.runs, self.busy, self.failing = [], [], set(), set()
        self.cluster_id, self.pending, self.running, self.obstacles = standin.CLUSTER_ID, False, {}, []
        self.does_its_work, self.settings = True, SETTINGS

    def require(self, module, options, secret=False):
        self.runs.append(module)
        return copy.deepcopy(getattr(self, module)(**options))

    def kubernetes_cluster_info(self, **_):
        cluster = {"server": "https://ctl", "context": "", "version": "1.15", "operator": []}
        return {"cluster": cluster, "denied": [], "nodes": self.nodes}

    def kubernetes_drain(self, **_):
        return {"failures": {}}

    def kubernetes_node(self, nodes, state, **_):
        if not self._task.check_mode:
            self.calls.append(f"Node {state} {' '.join(nodes)}")
        if busy := self.busy.intersection(nodes):
            raise FleetError.for_nodes(dict.fromkeys(busy, FAILURE))
        for name in () if self._task.check_mode else nodes:
            self.nodes.pop(name) if state == "absent" else self.nodes.setdefault(name, node("", False, False, False))
        return {"failures": {}}

    def kubespray_info(self, **_):
        files = [{"path": path, "content": text, "digest": "d"} for path, text in self.inventories.items()]
        return {"files": files, "running": self.running, "executable": "ap", "obstacles": self.obstacles}

    def files(self, edits, backup):
        self.calls.append("inventory")
        self.inventories.update({edit["path"]: edit["content"] for edit in edits if "content" in edit})
        return {"backups": []}

    def kubespray(self, nodes, state=None, job=None, allow_unreachable=(), reset=True, **_):
        result = {"changed": True, "failures": {}, "not_reset": list(allow_unreachable if reset else nodes)}
        if not job:
            return result
        self.calls.append(f"kubespray {state} {' '.join(nodes)}" if job["start"] else "wait for kubespray")
        for name in set(nodes) - self.failing if state == "present" and self.does_its_work else ():
            self.nodes[name]["registered"] = True
        if failing := self.failing.intersection(nodes):
            result = FleetError.for_nodes(**{**result, "failures": dict.fromkeys(failing, FAILURE)}).as_result()
        return {"progress": [], "log": "", "result": result}

    def paictl_info(self, **_):
        files = {name: {"path": f"/cfg/{name}", "content": text, "digest": "d"} for name, text in self.local.items()}
        state = {"pending": self.pending, "running": {}, "cluster_id": self.cluster_id}
        return {"files": files, "pulled": self.pushed, "digest": "d", **state}

    def paictl(self, contents=None, edits=(), restart=False, **_):
        self.calls.append("restart" if restart else "edit" if contents else "settle")
        self.pushed, self.pending = contents or self.pushed, False
        self.local.update({edit["path"][5:]: edit["content"] for edit in edits if "content" in edit})
        for worker in layout.read(self.pushed[LAYOUT]).workers if restart and self.does_its_work else ():
            self.nodes[worker.hostname]["labels"] = {"pai-worker": "true"}
        return {"progress": [], "log": "", "result": {"changed": True, "notes": ["Finished."]}}

    def parts(self, workflow="add"):
        needs, cluster = PLAYBOOKS[workflow].needs(self.settings), {"kubespray": {"checkout": {}, "copies": []}}
        return openpai.platform(platform.Site(self, self.settings, needs, "ann", self.is_planning, cluster))

    def survey(self, workflow="add"):
        parts = self.parts(workflow)
        found = parts.scheduler.survey()
        for part in parts.parts:
            part.extend(found, [])
        return vars(found)

    def do(self, operation, nodes):
        """The nodes are names, or candidates by name."""
        given = nodes if isinstance(nodes, dict) else {name: {} for name in nodes}
        batch = platform.Nodes(platform.Node(name, **values) for name, values in given.items())
        return vars(self.parts().operations[operation](batch))

    def joined(self, *numbers):
        self.nodes.update({name: node(ip, labelled=False) for name, ip in addresses(*numbers).items()})


@pytest.fixture
def site():
    return Site()


def failures(call, *arguments):
    return {name: f"{found['cause']} {found['remedy']}" for name, found in call(*arguments)["failures"].items()}


def test_the_survey_finds_what_is_half_done_in_two_more_module_runs(site):
    site.local = config(1, 2, 3, 4)
    site.local[SERVICES] = standin.services(addresses(1, 3, 6))
    site.inventories["/cfg/hosts.yml"] = hosts(1, 2, 7).replace(
        "    etcd:\n      hosts:\n", "    etcd:\n      hosts:\n        gpu01:\n"
    )
    site.joined(3, 5)
    found = site.survey()
    assert found["incomplete"] == ["gpu02", "gpu03", "gpu05"]  # No cell, no label, and nothing at all.
    assert set(found["remnants"]) == {"gpu04", "gpu06", "gpu07"}
    assert found["protected"] == {"ctl": "a master", "gpu01": "an etcd member"}
    assert found["cluster"]["kubespray"]["ips"] == {**MASTER, **addresses(1, 2, 3, 5)}
    assert site.runs == ["kubernetes_cluster_info", "kubespray_info", "paictl_info"]


@pytest.mark.parametrize(
    ("workflow", "check", "calls"),
    [("add", False, ["wait for kubespray", "settle"]), ("add", True, []), ("drain", False, []), ("status", False, [])],
)
def test_only_a_run_that_changes_membership_settles_earlier_work(site, workflow, check, calls):
    site.pending, site.running, site._task.check_mode = True, {"id": "j", "holder": "ann"}, check
    found = site.survey(workflow)
    assert site.calls == calls
    assert len(found["notes"] + found["obstacles"]) == (1 if calls else 2)


def test_a_broken_file_stops_an_add_but_not_a_drain(site):
    site.local[LAYOUT] = "machine-list: ["
    assert "layout.yaml" in site.survey("drain")["notes"][0]
    with pytest.raises(FleetError, match=r"layout\.yaml"):
        site.survey("add")


@pytest.mark.parametrize("inventory", [standin.hosts({"ctl": "10.7.0.1"}, {}), "[kube-master]\nboss\n[kube-node]\n"])
def test_another_clusters_inventory_is_refused(site, inventory):
    site.inventories["/ks/hosts.yml"] = inventory
    with pytest.raises(FleetError, match=r"/ks/hosts\.yml: Its control plane, \w+, is not this cluster's"):
        site.survey("remove")


@pytest.mark.parametrize("master", ["ctl", "ctl ansible_host=198.51.100.1", "ctl ip='{{ v }}'", "boss ip=10.0.0.1"])
def test_the_control_plane_is_known_by_name_or_by_address(site, master):
    site.inventories["/ks/hosts.yml"] = f"[kube-master]\n{master}\n[kube-node]\ngpu01\ngpu02\n"
    assert site.survey("remove")["notes"] == []


def test_resuming_a_drained_node_does_not_make_it_openpais(site):
    site.joined(3, 4, 5, 6)
    for name, intent in {"gpu03": "drained", "gpu04": "removing", "gpu05": "failed"}.items():
        site.nodes[name]["intent"] = intent
    assert site.survey("resume")["incomplete"] == ["gpu04", "gpu05"]


def test_an_old_layout_pairs_host_names_with_nodes_named_by_address(site):
    machine = '- {hostname: gpu01, hostip: 10.0.0.11, nodename: 10.0.0.11, machine-type: K80, pai-worker: "true"}'
    site.local[LAYOUT] = f"machine-sku: {{K80: {{mem: 56}}}}\nmachine-list:\n{machine}\n"
    assert site.survey("drain")["aliases"]["gpu01"] == "10.0.0.11"


def test_status_names_the_obstacles(site):
    site.local, site.obstacles = config(1, 2, 4), ["No ansible-playbook."]
    site.joined(3)
    said = "\n".join(site.survey("status")["obstacles"])
    for words in (
        "No ansible-playbook",
        "gpu03 is in Kubernetes, but not",
        "lists gpu04, which",
        "differ in machine-list",
    ):
        assert words in said


def test_plans_change_nothing_warn_of_the_pause_and_show_no_password(site):
    site._task.check_mode = True
    plans = [site.do("plan_join", candidates(3)), site.do("enroll", candidates(3))]
    assert site.calls == []
    assert "JOB SUBMISSION PAUSES" in plans[1]["plan"][-1]
    assert [len(plan["diff"]) for plan in plans] == [2, 2]
    assert standin.LOGIN_PASSWORD not in str(plans)
    assert standin.ADMIN_PASSWORD not in str(plans)


def test_a_missing_ansible_playbook_fails_before_any_edit(site):
    site.obstacles = ["ansible-playbook is not installed."]
    with pytest.raises(FleetError, match="not installed"):
        site.do("join", candidates(3))
    assert site.calls == []


def test_a_node_with_a_taken_address_fails_alone(site):
    site._task.check_mode, nodes = True, candidates(3, 4)
    nodes["gpu03"]["facts"]["ip"] = "10.0.0.11"
    assert list(failures(site.do, "plan_join", nodes)) == ["gpu03"]


def test_the_node_is_closed_before_kubespray_runs(site):
    site.failing = {"gpu04"}
    assert list(failures(site.do, "join", candidates(3, 4))) == ["gpu04"]
    assert site.calls == ["inventory", "Node present gpu03 gpu04", "kubespray present gpu03 gpu04"]
    assert set(site.inventories.values()) == {hosts(1, 2, 3, 4)}


def test_scale_yml_spares_a_member_that_runs_work_without_gpus(site):
    site.joined(3)
    site.nodes["gpu03"].update(busy=False, jobs=[{"id": "default/preprocess"}])
    site.do("join", candidates(3, 4))
    assert site.calls[-1] == "kubespray present gpu04"


def test_a_join_that_only_kubespray_believes_in_fails(site, monkeypatch):
    monkeypatch.setattr(kubespray.time, "sleep", lambda seconds: None)
    site.does_its_work = False
    assert "no kubelet has registered" in failures(site.do, "join", candidates(3))["gpu03"]


def test_a_removal_rechecks_deletes_what_kubespray_left_and_edits_last(site):
    site.inventories = dict.fromkeys(site.inventories, hosts(1, 2, 3, 4, 5, 6))
    site.joined(3, 4, 5)
    site.busy, site.failing = {"gpu03"}, {"gpu04"}
    assert failures(site.do, "leave", list(addresses(3, 4, 5, 6))).keys() == {"gpu03", "gpu04"}
    assert site.calls == ["kubespray absent gpu04 gpu05", "Node absent gpu05", "inventory"]
    assert set(site.inventories.values()) == {hosts(1, 2, 3, 4)}


def test_a_dead_node_that_the_inventory_lacks_is_listed_for_its_removal(site):
    site.nodes["gpu03"] = node("10.0.0.13", ready=False)
    assert "not reset" in site.do("leave", ["gpu03"])["details"]["gpu03"]
    assert site.calls == ["inventory", "kubespray absent gpu03", "Node absent gpu03", "inventory"]
    assert set(site.inventories.values()) == {hosts(1, 2)}


@pytest.mark.parametrize(
    ("entry", "found", "words"),
    [
        ("gpu03 ansible_host=10.0.0.12", node("10.0.0.13"), "10.0.0.12, which is gpu02's"),
        ("gpu03 ip=10.0.0.12 ansible_host=10.0.0.12", node("10.0.0.12", ready=False), "which is gpu02's"),
        ("", node("10.0.0.12", ready=False), "which is gpu02's"),
        ("gpu03 ip=10.0.0.99", node("10.0.0.13"), "at 10.0.0.99, and Kubernetes at 10.0.0.13"),
        ("", {**node(""), "addresses": []}, "has no IPv4 address"),
    ],
)
def test_no_other_machine_is_reset_under_a_nodes_name(site, entry, found, words):
    site.inventories = {"/ks/hosts.ini": f"[kube_node]\ngpu02\n{entry}\ngpu04\n"}
    site.nodes.update(gpu03=found, gpu04=node("10.0.0.14"))
    site._task.check_mode = True
    assert words in failures(site.do, "plan_leave", ["gpu03", "gpu04"])["gpu03"]
    site._task.check_mode = False
    assert list(failures(site.do, "leave", ["gpu03", "gpu04"])) == ["gpu03"]
    assert site.calls == ["kubespray absent gpu04", "Node absent gpu04", "inventory"]

    site.settings = {**SETTINGS, "kubespray_reset": False}  # As the remedy says.
    result = site.do("leave", ["gpu03"])
    assert "not reset" in result["details"]["gpu03"]
    assert (result["changed"], "gpu03" in site.nodes) == (True, False)


@pytest.mark.parametrize("entry", ["ansible_host=10.0.0.1 ansible_port=2203", "ansible_host=10.0.0.13", "ip='{{ v }}'"])
def test_a_forwarded_port_a_dead_twin_or_a_template_does_not_block_a_reset(site, entry):
    site.inventories = {"/ks/hosts.ini": f"[kube_node]\ngpu03 {entry}\n"}
    site.nodes.update(gpu03=node("10.0.0.13"), old=node("10.0.0.13", ready=False))
    assert site.do("leave", ["gpu03"])["details"] == {}


@pytest.mark.parametrize(("theirs", "own"), [("192.0.2.11", "192.0.2.13"), ("10.0.0.11", "10.0.0.13")])
def test_the_layout_has_a_second_address_for_a_node_only_if_its_neighbours_have_one(theirs, own):
    text = re.sub(r"( +)hostip: 10.0.0.11\n", rf"\g<0>\1accessip: {theirs}\n", config(1)[LAYOUT])
    files = records.Records(TextFile(LAYOUT, text, ""), TextFile(SERVICES, config(1)[SERVICES], ""))
    nodes = candidates(3)
    nodes["gpu03"]["facts"]["login"] = "192.0.2.13"
    grown = layout.read(records.add(files, nodes, ["gpu03"]).layout.text)
    assert grown.find("gpu03").entry.get("accessip").string == own


def test_an_add_and_a_removal_each_restart_once(site):
    site.joined(3, 4)
    for _ in range(2):
        site.do("enroll", candidates(3, 4))
    assert site.local == site.pushed == config(1, 2, 3, 4)
    for _ in range(2):
        site.do("withdraw", candidates(3, 4))
    assert site.local == site.pushed == config(1, 2)
    assert site.calls == ["restart", "restart"]


@pytest.mark.parametrize(("local", "pushed"), [((1, 2, 3), (1, 2)), ((1, 2), (1, 2, 3)), ((1, 2, 3), (1, 2, 3))])
def test_a_half_done_manual_add_is_finished(site, local, pushed):
    site.local, site.pushed = config(*local), config(*pushed)
    site.joined(3)
    site.do("enroll", candidates(3))
    assert site.local == site.pushed == config(1, 2, 3)
    assert site.calls == ["restart"]


def test_a_stale_copy_overwrites_nothing_and_shows_no_value(site):
    site.pushed[SERVICES] = site.pushed[SERVICES].replace(standin.ADMIN_PASSWORD, "changed-by-ann")
    site.joined(3)
    with pytest.raises(FleetError, match=r"differ in rest-server\.") as error:
        site.do("enroll", candidates(3))
    assert "changed-by-ann" not in str(error.value)
    assert not site.do("withdraw", candidates(3))["changed"]  # It was never in the files, so they do not matter.
    assert site.calls == []


def test_a_copy_saved_another_way_is_not_stale(site):
    def windows(files):
        texts = {name: text.replace("    cluster-type: k8s\n", "") for name, text in files.items()}
        return {name: "\xef\xbb\xbf# ours\r\n" + text.replace("\n", "\r\n") for name, text in texts.items()}

    site.local = windows(site.local)
    site.joined(3)
    site.do("enroll", candidates(3))
    assert (site.local, site.pushed) == (windows(config(1, 2, 3)), config(1, 2, 3))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (standin.CLUSTER_ID, "other", "would rename lab-pai"),
        ("rest-server:", "hadoop:", "drop hivedscheduler"),
        ("    cluster-type: k8s\n", "", "would rewrite"),
    ],
)
def test_a_push_that_paictl_would_spoil_is_refused(site, old, new, cause):
    site.local[SERVICES] = site.pushed[SERVICES] = site.pushed[SERVICES].replace(old, new)
    site.joined(3)
    with pytest.raises(FleetError, match=cause):
        site.do("enroll", candidates(3))
    assert site.calls == []


def test_a_layout_entry_with_no_node_blocks_all_but_its_own_removal(site):
    site.local, site.pushed = config(1, 2, 4), config(1, 2, 4)
    site.joined(3)
    with pytest.raises(FleetError, match="lists gpu04, which Kubernetes lacks"):
        site.do("enroll", candidates(3))
    site.do("withdraw", ["gpu04"])
    assert (site.pushed, site.calls) == (config(1, 2), ["restart"])


def test_a_missing_label_fails_the_node(site):
    site.joined(3)
    site.does_its_work = False
    assert "lacks the label" in failures(site.do, "enroll", candidates(3))["gpu03"]


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (candidates(4, gpus=8), "Set fleet_openpai_machine_type to one of"),
        (candidates(4, gpus=8, openpai_machine_type="h100"), "8 GPUs, and the sku h100 has 2"),
        (candidates(4, openpai_virtual_cluster="typo"), "Set fleet_openpai_virtual_cluster to one of: default."),
        (candidates(4, openpai_sku={"mem": "1Gi"}), "Set fleet_openpai_machine_type."),
    ],
)
def test_a_node_that_does_not_fit_stays_out_alone(site, odd, words):
    site.joined(3, 4)
    assert words in failures(site.do, "enroll", {**odd, **candidates(3)})["gpu04"]
    assert site.pushed == config(1, 2, 3)


def test_new_hardware_brings_its_skus(site):
    device = {"type": "nvidia.com/gpu", "model": "B200", "count": 8}
    new = {
        "openpai_machine_type": "b200",
        "openpai_sku": {"mem": "2000Gi", "cpu": {"vcore": 224}, "computing-device": device},
        "openpai_hived_sku": {"cpu": "27", "memory": "250000Mi"},
        "openpai_virtual_cluster": "blackwell",
    }
    site.joined(3, 4)
    site.do("enroll", candidates(3, 4, gpus=8, model="NVIDIA B200", **new))
    cells = hived.read(site.pushed[SERVICES])
    assert layout.read(site.pushed[LAYOUT]).find("gpu04").machine_type == "b200"
    assert (cells.nodes["gpu04"], cells.gpus(cells.types["b200-NODE-POOL"])) == (["b200-NODE-POOL"], 8)
    assert [(quota.virtual_cluster, quota.number) for quota in cells.quotas] == [("default", 2), ("blackwell", 2)]


def test_a_node_that_was_deleted_during_the_join_and_registered_open_is_closed(site):
    scale, closed, pods = site.kubespray, [], [{"id": "ml/train", "user": "ml"}]

    def deleted_meanwhile(nodes, **options):
        result = scale(nodes, **options)
        site.nodes["gpu03"].update(open=True, lifted="", jobs=pods)
        site.nodes["gpu04"].update(open=True, lifted="gpufleet/1 joining: ann")
        return result

    site.kubespray, site.kubernetes_drain = (
        deleted_meanwhile,
        lambda nodes, **_: closed.extend(nodes) or {"failures": {}},
    )
    result = site.do("join", candidates(3, 4))
    assert (closed, result.get("intruders")) == (["gpu03"], {"gpu03": pods})


def test_such_a_node_is_closed_even_if_kubespray_fails_for_it(site):
    scale, closed = site.kubespray, []

    def deleted_meanwhile(nodes, **options):
        site.nodes["gpu03"].update(open=True, lifted="", registered=True)
        return scale(nodes, **options)

    site.kubespray, site.kubernetes_drain = (
        deleted_meanwhile,
        lambda nodes, **_: closed.extend(nodes) or {"failures": {}},
    )
    site.failing = {"gpu03"}
    assert (list(failures(site.do, "join", candidates(3))), closed) == (["gpu03"], ["gpu03"])


def test_the_reading_after_a_wait_for_kubespray_spares_and_counts_nodes_as_the_first_did(site):
    read, asked = site.kubernetes_cluster_info, []
    site.kubernetes_cluster_info = lambda **options: asked.append(options) or read()
    site.running = {"id": "j", "holder": "ann"}
    site.settings = {**SETTINGS, "idle": True, "kubernetes_usual_taints": ["team"]}
    site.survey("remove")
    assert [(options.get("volumes"), options.get("usual_taints")) for options in asked] == [(True, ["team"])] * 2
