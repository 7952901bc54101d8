import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray import inventory
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray.addresses import NewHost

YAML = """\
all:
  hosts:
    boss:
      ip: 10.1.0.1
      ansible_ssh_pass: "the boss's"
    w1:
      ip: 10.1.0.11
      access_ip: '10.1.0.11'
      ansible_host: 10.1.0.11  # rack 1
      ansible_ssh_user: ops
      ansible_ssh_pass: "p#ss: {{ x }}"
      node_labels: {rack: one}
  children:
    kube-master:
      hosts:
        boss
    kube-node:
      hosts:
        boss:
        w1:
    gpu:
      hosts:
        w1:
    etcd:
      hosts:
        boss:
    k8s-cluster:
      children:
        kube-node:
        kube-master:
    calico-rr:
      hosts: {}
"""
INI = """\
[kube_control_plane]
boss ansible_host=10.1.0.1 etcd_member_name=etcd1

[etcd:children]
kube_control_plane

[kube_node] # workers
w1 ansible_host=10.1.0.11 ansible_user=ops ansible_password='p #ss' rack=one  # rack 1
; spare

[gpu]
w1

[kube_node:vars]
ansible_become=true
"""
NEW = [NewHost("w2", "10.1.0.12")]


def as_ansible_reads(tmp_path, text):
    path = tmp_path / ("hosts.yml" if text.startswith("all") else "hosts.ini")
    path.write_text(text)
    return InventoryManager(DataLoader(), [str(path)]).hosts


def test_a_new_host_connects_like_a_worker_in_yaml():
    new = """\
    w2:
      ip: 10.1.0.12
      access_ip: '10.1.0.12'
      ansible_host: 10.1.0.12
      ansible_ssh_user: ops
      ansible_ssh_pass: "p#ss: {{ x }}"
"""
    expected = YAML.replace("  children:\n    kube-m", f"{new}  children:\n    kube-m", 1)
    assert inventory.add(YAML, NEW) == expected.replace("        w1:\n", "        w1:\n        w2:\n")


def test_a_value_that_wraps_inside_brackets_is_copied():
    text = "kube_node:\n  hosts:\n    w1: {ansible_host: 10.1.0.11, ansible_password: 'one\n      two'}\n"
    assert inventory.read(inventory.add(text, NEW)).variables["w2"]["ansible_password"].text == "one two"


def test_a_new_host_connects_like_a_worker_in_ini():
    new = "w2 ansible_host=10.1.0.12 ansible_user=ops ansible_password='p #ss' ip=10.1.0.12\n"
    assert inventory.add(INI, NEW) == INI.replace("; spare", f"{new}; spare").replace("w1\n", "w1\nw2\n")


@pytest.mark.parametrize(("text", "workers"), [(YAML, "kube-node"), (INI, "kube_node")], ids=["yaml", "ini"])
def test_ansible_reads_what_was_meant(tmp_path, text, workers):
    hosts = as_ansible_reads(tmp_path, inventory.add(text, [NewHost("007", "10.1.0.12", gpu=False)]))
    groups = {group.name for group in hosts["007"].get_groups()}
    assert groups - {"all", "k8s-cluster"} == {workers}
    assert hosts["007"].vars["ip"] == "10.1.0.12"


@pytest.mark.parametrize("text", [YAML, INI], ids=["yaml", "ini"])
def test_adding_and_removing_gives_back_every_byte(text, saved):
    text = saved(text)
    grown = inventory.add(text, [*NEW, NewHost("w3", "10.1.0.13")])
    assert inventory.read(grown).members(["gpu"]) == {"w1", "w2", "w3"}
    assert inventory.add(grown, NEW) == grown
    assert inventory.remove(grown, ["w2", "w3", "never-there"]) == text


@pytest.mark.parametrize(
    "text",
    [
        "kube_node:\n  hosts: null\ngpu:\n",
        "kube_node:\n  hosts: ~  # none\ngpu:\n  vars: {a: b}\n",
        "kube_node: null\ngpu:\n  children:\n    big:\n",
        "[kube_node]\n[gpu:children]\nbig\n[big]\n",
    ],
)
def test_a_group_that_had_no_list_of_hosts_is_given_back_without(text, saved):
    text = saved(text)
    grown = inventory.add(text, [*NEW, NewHost("w3", "10.1.0.13")], ["gpu"])
    half = inventory.remove(grown, ["w2"])
    assert inventory.read(half).members(["gpu"]) == inventory.read(half).workers == {"w3"}
    assert inventory.remove(half, ["w3"]) == text


@pytest.mark.parametrize("text", [YAML, INI], ids=["yaml", "ini"])
class TestEitherForm:
    def test_reading(self, text):
        found = inventory.read(text)
        assert found.hosts == {"boss": "10.1.0.1", "w1": "10.1.0.11"}
        assert found.control_plane == set(found.protected) == {"boss"}

    @pytest.mark.parametrize("group", ["kube-node", "kube_node"])
    def test_either_spelling_finds_the_files_own_group(self, text, group):
        before, after = inventory.read(text), inventory.read(inventory.add(text, NEW, [group]))
        assert after.direct.keys() == before.direct.keys()
        assert "w2" in after.workers - after.members(["gpu"])

    def test_the_gpu_group_is_created_only_when_named(self, text):
        text = text.replace("gpu", "other")
        assert "gpu" not in inventory.add(text, [NewHost("w2", "10.1.0.12", gpu=True)])
        assert inventory.read(inventory.add(text, NEW, ["gpu"])).members(["gpu"]) == {"w2"}

    def test_a_half_added_host_gets_its_missing_group(self, text):
        half = inventory.add(text, [NewHost("w2", "10.1.0.12", gpu=False)])
        assert inventory.add(half, NEW, ["gpu"]) == inventory.add(text, NEW)

    def test_the_last_worker_leaves_every_group(self, text, tmp_path):
        assert set(as_ansible_reads(tmp_path, inventory.remove(text, ["w1"]))) == {"boss"}

    @pytest.mark.parametrize(
        ("hosts", "groups", "cause"),
        [
            ([NewHost("boss", "10.1.0.1")], [], "boss is part of the control plane"),
            (NEW, ["etcd"], "belong to the control plane or etcd"),
            (NEW, ["kube_control_plane"], "belong to the control plane or etcd"),
            (NEW, ["kube_nodes"], "no group kube_nodes"),
            ([NewHost("w1", "10.1.0.99")], [], "already listed, at 10.1.0.11"),
            ([NewHost("w2", "10.1.0.11")], [], "already the address of w1"),
            ([*NEW, NewHost("w3", "10.1.0.12")], [], "already the address of w2"),
            ([*NEW, NewHost("w2", "10.1.0.13")], [], "given twice"),
            ([NewHost("w2")], [], "has no address"),
            ([NewHost("w2", "10.1.0.12 x=y")], [], "not an IPv4 address"),
            ([NewHost("W2", "10.1.0.12")], [], "not a valid name"),
            ([NewHost("w2\n", "10.1.0.12")], [], "not a valid name"),
            ([NewHost("gpu", "10.1.0.12")], [], "gpu is a group"),
        ],
    )
    def test_additions_that_are_refused(self, text, hosts, groups, cause):
        with pytest.raises(FleetError, match=cause):
            inventory.add(text, hosts, groups)

    @pytest.mark.parametrize(
        ("name", "cause"), [("boss", "control plane"), ("all", "a group"), ("w*", "one host"), ("", "one host")]
    )
    def test_removals_that_are_refused(self, text, name, cause):
        with pytest.raises(FleetError, match=cause):
            inventory.remove(text, [name])


def test_a_worker_that_runs_etcd_is_not_removed():
    with pytest.raises(FleetError, match="w1 is an etcd member"):
        inventory.remove(INI + "[etcd]\nw1\n", ["w1"])


def test_a_local_connection_and_an_etcd_name_are_not_copied():
    text = "one ansible_connection=local etcd_member_name=e1\n[etcd]\none\n[kube_node]\none\n"
    assert inventory.add(text, NEW).splitlines()[1] == "w2 ansible_host=10.1.0.12 ip=10.1.0.12"


def test_ranges_are_read_but_not_split():
    text = "[kube_node]\nw[01:03]:2222\n"
    assert inventory.add(text, [NewHost("w02", "10.1.0.12")]) == text
    with pytest.raises(FleetError, match="Line 2: w02 is part of a range"):
        inventory.remove(text, ["w02"])


def test_workers_made_of_groups_need_one_named():
    text = "[kube_node:children]\nbig\nsmall\n[big]\nw1\n[small]\n"
    with pytest.raises(FleetError, match="Name one in groups: big, small"):
        inventory.add(text, NEW)
    assert inventory.add(text, NEW, ["small"]) == text + "w2 ansible_host=10.1.0.12 ip=10.1.0.12\n"


@pytest.mark.parametrize(
    ("settings", "copy"),
    [
        ("ansible_password: !vault |\n        $ANSIBLE_VAULT;1.1;AES256\n        6162", None),
        ("ansible_password: !unsafe '{{ x'", None),
        ("ansible_password: *secret", None),
        ("ansible_password: &mine word", "ansible_password: *mine"),
        ("<<: *login", "ansible_user: ops"),
    ],
)
def test_tags_anchors_and_merges_carry_over(settings, copy):
    text = "all:\n  vars: &login\n    ansible_user: ops\n    x: &secret s\n"
    text += f"kube_node:\n  hosts:\n    w1:\n      {settings}\n"
    grown = inventory.add(text, NEW)
    assert grown == f"{text}    w2:\n      {copy or settings}\n      ansible_host: 10.1.0.12\n      ip: 10.1.0.12\n"
    assert inventory.remove(grown, ["w2"]) == text


def test_flow_style_is_kept(tmp_path):
    text = "all: {children: {kube_node: {hosts: {w1: {ip: 10.1.0.11, ansible_password: !unsafe 'a, b'}}}}}\n"
    grown = inventory.add(text, NEW)
    assert as_ansible_reads(tmp_path, grown)["w2"].vars["ansible_password"] == "a, b"
    assert inventory.remove(grown, ["w2"]) == text


def test_a_host_that_is_listed_twice_goes_twice():
    assert inventory.remove("kube_node:\n  hosts:\n    a:\n    b:\n    a:\n", ["a"]) == "kube_node:\n  hosts:\n    b:\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no group kube_node"),
        ("machine-list:\n- hostname: a\n", "machine-list is not a mapping"),
        ("kube_node:\n  hosts:\n  - w1\n", "Line 3: `hosts` of kube_node is not a mapping"),
        ("kube_node:\n  hosts: w1\n", "w1 is a bare name"),
        ("[kube node]\n", "Line 1 is not a valid section"),
        ("[kube_node]\nw1 ansible_password='hunter2\n", "Line 2 is not a host"),
        ("[kube_node]\nw[0:999999999]\n", "more than 250,000 hosts"),
        pytest.param("[kube_node]\nw1 a=" + "x" * 20_000, "Line 2 is longer than 16,384", id="long line"),
        ("[kube_node]\nw[1:x:y:z]\n", "range of hosts is not valid"),
        ("[all]\nw1\nw[3:1]\n", "Line 3: A range of hosts is not valid"),
    ],
)
def test_files_that_are_refused(text, cause):
    with pytest.raises(FleetError, match=cause) as refusal:
        inventory.add(text, NEW)
    assert "hunter2" not in str(refusal.value)
