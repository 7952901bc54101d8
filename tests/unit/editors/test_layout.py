import pytest
import yaml
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai import layout
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai.layout import NewMachine
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._yaml import document

CURRENT = """\
machine-sku:
  small:
    mem: 64Gi
    cpu:
      vcore: 16
  big:
    mem: 512Gi
    cpu:
      vcore: 64
    computing-device: {type: nvidia.com/gpu, model: A100, count: 8}

machine-list:
  - hostname: boss
    hostip: 10.1.0.1
    machine-type: small
    pai-master: "true"
  - hostname: w1 # rack 1
    hostip: 10.1.0.11
    machine-type: big
    pai-worker: 'true'
    pai-storage: "true"
"""
BY_NAME = """\
kubernetes: {api-servers-url: "https://10.1.0.1:6443"}
machine-sku:
  GENERIC-MASTER: {mem: 1, cpu: {vcore: 1}}
  big: {mem: 1, gpu: {type: generic, count: 1}, cpu: {vcore: 1}, os: ubuntu16.04}
machine-list:
    - hostname: boss
      nodename: boss
      hostip: 10.1.0.1
      machine-type: GENERIC-MASTER
      pai-master: "true"

    - hostname: w1
      nodename: w1
      hostip: 10.1.0.11
      machine-type: big
      pai-worker: "true"
"""
BY_ADDRESS = (
    BY_NAME.replace("nodename: boss", "nodename: 10.1.0.1").replace("nodename: w1", "nodename: 10.1.0.11")
    + "      k8s-role: worker\n      password: 'p#ss'\n      sshport: 2222\n"
)
OLDEST = "default-machine-properties: {username: ops}\n" + "".join(
    line for line in BY_ADDRESS.splitlines(keepends=True)[1:] if "nodename" not in line
)
WITH_PORTS = CURRENT + "    accessip: 10.1.0.11\n    hostport: 22\n"
NEW = [NewMachine("w2", "10.1.0.12", "big")]
A10 = {
    "mem": "96Gi",
    "cpu": {"vcore": "24"},
    "computing-device": {"type": "nvidia.com/gpu", "model": "A10", "count": 8},
}
GENERATIONS = {
    "0": (OLDEST, "10.1.0.12", {"k8s-role": "worker", "password": "p#ss", "sshport": 2222}),
    "A": (
        BY_ADDRESS,
        "10.1.0.12",
        {"nodename": "10.1.0.12", "k8s-role": "worker", "password": "p#ss", "sshport": 2222},
    ),
    "B": (BY_NAME, "w2", {"nodename": "w2"}),
    "C": (CURRENT, "w2", {}),
    "C+": (WITH_PORTS, "w2", {"accessip": "10.1.0.12", "hostport": 22}),
}


@pytest.mark.parametrize(("text", "node_name", "extra"), GENERATIONS.values(), ids=GENERATIONS)
def test_a_new_entry_has_its_generations_keys_and_can_be_taken_back(text, node_name, extra, saved):
    text = saved(text)
    grown = layout.add(text, NEW)
    usual = {"hostname": "w2", "hostip": "10.1.0.12", "machine-type": "big", "pai-worker": "true"}
    assert yaml.safe_load(grown)["machine-list"][-1] == usual | extra
    assert layout.read(grown).find("w2").node_name == node_name
    assert layout.add(grown, NEW) == grown
    assert layout.remove(grown, [node_name, "never-there"]) == text


def test_order_quotes_and_gaps_are_the_neighbours():
    assert layout.add(CURRENT, NEW).endswith("    machine-type: big\n    pai-worker: 'true'\n")
    assert layout.add(BY_NAME, NEW).startswith(BY_NAME + "\n    - hostname: w2\n      nodename: w2\n      hostip:")


def test_an_unknown_key_is_copied_only_if_all_workers_agree():
    text = layout.add(CURRENT + "    site: oslo\n    rack: r1\n", NEW).removesuffix("r1\n") + "r2\n"
    entry = yaml.safe_load(layout.add(text, [NewMachine("w3", "10.1.0.13")]))["machine-list"][-1]
    assert (entry["site"], "rack" in entry) == ("oslo", False)


def test_an_old_layout_with_no_worker_left_still_gets_a_nodename():
    assert layout.add(layout.remove(BY_NAME, ["w1"]), NEW).count("nodename: w2") == 1


def test_machines_behind_one_address_differ_by_port():
    assert "hostport: 2202" in layout.add(WITH_PORTS, [NewMachine("w2", "10.1.0.11", hostport=2202)])


def test_a_sku_is_added_once_and_never_changed():
    machines = [NewMachine("w2", "10.1.0.12", "a10")]
    grown = layout.add(CURRENT, machines, {"a10": A10})
    assert yaml.safe_load(grown)["machine-sku"]["a10"] == A10 | {"cpu": {"vcore": 24}}
    assert layout.add(grown, machines, {"a10": A10}) == grown
    with pytest.raises(FleetError, match="big is already defined otherwise"):
        layout.add(CURRENT, [], {"big": A10})


@pytest.mark.parametrize(
    ("text", "sku", "cause"),
    [
        (CURRENT, A10 | {"mem": 96}, "mem must be a quantity"),
        (CURRENT, A10 | {"os": "ubuntu"}, "unknown key os"),
        (CURRENT, A10 | {"cpu": 4}, "cpu is not a mapping"),
        (CURRENT, {"mem": "1Gi"}, "lacks cpu"),
        (BY_NAME, A10, "unknown key computing-device"),
    ],
)
def test_a_sku_must_fit_the_generation(text, sku, cause):
    with pytest.raises(FleetError, match=cause):
        layout.add(text, [], {"new": sku})


def test_device_types_mix_only_under_hived():
    arguments = [NewMachine("w2", "10.1.0.12", "mi")], {"mi": yaml.safe_load(str(A10).replace("nvidia", "amd"))}
    assert "amd.com/gpu" in layout.add(CURRENT, *arguments)
    with pytest.raises(FleetError, match="Without HiveD"):
        layout.add(CURRENT, *arguments, hived=False)


def test_the_machine_type_is_the_only_one_that_fits():
    found = layout.read(layout.add(CURRENT, [], {"a10": A10}))
    assert found.machine_type(gpus=8, model="NVIDIA A100-SXM4-80GB") == "big"
    assert found.machine_type(gpus=8, model="NVIDIA A10") == "a10"
    with pytest.raises(FleetError, match="Several skus fit") as refusal:
        found.machine_type(gpus=8)
    assert refusal.value.result == {"ask": "machine_type", "choices": ["big", "a10"]}
    for gpus, model in ((4, "NVIDIA A100"), (8, "NVIDIA H100"), (0, None)):
        with pytest.raises(FleetError, match="No sku fits"):
            found.machine_type(gpus=gpus, model=model)


def test_the_dummy_counts_of_a_generated_sku_are_not_believed():
    assert layout.read(BY_NAME).machine_type(gpus=8, model="Tesla V100") == "big"


@pytest.mark.parametrize(
    ("machines", "cause"),
    [
        ([NewMachine("boss", "10.1.0.1")], "boss is a master"),
        ([NewMachine("w1", "10.1.0.99")], "already listed with 10.1.0.11"),
        ([NewMachine("w2", "10.1.0.11")], "already the address of w1"),
        ([*NEW, NewMachine("w2", "10.1.0.13")], "hostname is listed twice: w2"),
        ([NewMachine("w2", "10.1.0.12", "sku")], "does not define sku. Set machine_type to one of: small, big"),
        ([NewMachine("W_2", "10.1.0.12")], "not a valid name"),
        ([NewMachine("w2", "999.1.1.1")], "not an IPv4"),
        ([NewMachine("w2", "fd00::1")], "not an IPv4"),
    ],
)
def test_additions_that_are_refused(machines, cause):
    with pytest.raises(FleetError, match=cause):
        layout.add(CURRENT, machines)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("'true'", "true", "Line 20: OpenPAI does not understand this pai-worker"),
        ("pai-master", "fork-master", "No machine is the master"),
        ("pai-worker", "pai-master", "boss, w1 are all masters"),
        ('pai-master: "true"', 'pai-master: "true"\n    pai-worker: "true"', "both master and worker"),
        ("hostname: w1", "hostname: boss", "hostname is listed twice: boss"),
        ("10.1.0.11", "10.1.0.1", "address is listed twice"),
        ("type: small", "type: tiny", "boss has the machine-type 'tiny', which"),
        ("    hostip: 10.1.0.11\n", "", "Line 17: A machine lacks"),
        ("machine-list", "machines", "no machine-list"),
    ],
)
def test_a_layout_that_openpai_would_reject_is_not_written(old, new, cause):
    with pytest.raises(FleetError, match=cause):
        layout.add(CURRENT.replace(old, new), NEW)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (CURRENT, "w1", "no worker"),
        (CURRENT.replace('master: "true"', "master: yes"), "boss", "a master"),
        (BY_ADDRESS, "10.1.0.1", "a master"),
        (BY_ADDRESS + "      etcdid: e2\n", "w1", "an etcd member"),
    ],
    ids=["last worker", "unquoted master", "master by address", "etcd"],
)
def test_removals_that_are_refused(text, name, cause):
    with pytest.raises(FleetError, match=cause):
        layout.remove(text, [name])


def test_a_batch_is_parsed_once_and_checked_once(monkeypatch):
    parses, parse = [], document.parse
    monkeypatch.setattr(document, "parse", lambda *given: parses.append(given) or parse(*given))
    machines = [NewMachine(f"n{number}", f"10.2.0.{number}") for number in range(50)]
    assert layout.remove(layout.add(CURRENT, machines), [one.hostname for one in machines]) == CURRENT
    assert len(parses) == 4
