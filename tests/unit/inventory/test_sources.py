"""What each source makes of its cluster, and of a failure."""

import os
import socket
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._inventory.instance_types import accelerators
from standins.listings import kubernetes, slurm

OURS = "gpufleet/1 drained: ops: fan"


def test_every_source_gives_the_same_variables(clusters, listing):
    found = listing(
        clusters.slurm(slurm.node("s1")),
        clusters.kubernetes(kubernetes.node("k1", "10.2.0.1")),
        clusters.hyperpod(1),
        clusters.openpai(p1="10.9.0.2"),
    )
    assert len({frozenset(name for name in host if name.startswith("gpufleet_")) for host in found.values()}) == 1
    assert found.group("role_worker") == ["ip-10-1-0-12", "k1", "p1", "s1"]
    assert {"ip-10-1-0-12", "k1", "s1"} <= {*found.group("model_h100")} == {*found.group("capability_fp8")}
    assert (found["p1"]["gpufleet_accelerator_model"], found["p1"]["gpufleet_accelerator_count"]) == ("v100", 4)
    assert found["master"]["gpufleet_capabilities"] == []
    assert found.group("state_off") == []


def test_a_state_means_the_same_on_slurm_and_kubernetes(clusters, listing):
    on_slurm = clusters.slurm(
        slurm.node("idle"),
        slurm.node("busy", state="MIXED"),
        slurm.node("draining", state="ALLOCATED+DRAIN", reason=OURS),
        slurm.node("drained", state="IDLE+DRAIN", reason=OURS),
        slurm.node("down", state="DOWN+NOT_RESPONDING", reason="Not responding"),
    )
    on_kubernetes = clusters.kubernetes(
        *(kubernetes.node(name, "10.2.0.1") for name in ("idle", "busy")),
        *(kubernetes.node(name, "10.2.0.1", marker=OURS) for name in ("draining", "drained")),
        kubernetes.node("down", "10.2.0.1", ready=False),
        pods=[
            kubernetes.pod("busy", gpus=0),
            kubernetes.pod("draining"),
            kubernetes.pod("idle", "DaemonSet"),
            kubernetes.pod("idle", "ReplicaSet", gpus=0),
        ],
    )
    for source in (on_slurm, on_kubernetes):
        found = listing(source)
        assert found.of("state").items() >= {(name, name) for name in ("idle", "busy", "draining", "drained", "down")}
        assert found["drained"]["gpufleet_reason"] == OURS
        assert found["down"]["gpufleet_reason"] in ("Not responding", "Kubelet left.")


def test_states_that_only_slurm_has(clusters, listing):
    states = {"IDLE+CLOUD+POWERED_DOWN": "off", "IDLE+PLANNED": "reserved", "DOWN": "down", "IDLE": "busy"}
    nodes = [slurm.node(f"n{number}", state=state) for number, state in enumerate(states)]
    found = listing(clusters.slurm(*nodes, slurm.node("ctl"), jobs=["n3"]))
    assert [found[f"n{number}"]["gpufleet_state"] for number in range(4)] == list(states.values())
    assert found.group("state_idle") == []


def test_published_capabilities_count_before_the_models_name(clusters, listing):
    published = "ib,gpufleet_model_alveo_u250,gpufleet_count_2,gpufleet_dl_spatial"
    nodes = slurm.node("fpga", gres="(null)", features=published), slurm.node("gpu", partitions="a-1,b")
    found = listing(clusters.slurm(*nodes), capabilities={"roomy": {"memory_gib": 80}})
    assert (found.group("capability_dl_spatial"), found.group("capability_roomy")) == (["fpga"], ["gpu"])
    assert found["fpga"]["gpufleet_accelerator_count"] == 2
    assert found.group("partition_a_1") == found.group("partition_b") == ["gpu"]


def test_slurm_over_ssh(clusters, listing, tmp_path):
    source = clusters.slurm(slurm.node("gpu01", "10.0.0.11"), controller=socket.gethostname())
    prefix = Path(source["prefix"]).rename(tmp_path / "it's; $(touch hit) `touch hit`")
    found = listing({**source, "prefix": str(prefix), "ssh": "ops@door:2222", "ssh_args": "-J 'a b' -oBatchMode=no"})
    arguments = (tmp_path / "bin/ssh-arguments").read_text().splitlines()
    assert arguments[:9] == ["-o", "BatchMode=yes", "-J", "a b", "-oBatchMode=no", "-l", "ops", "-p", "2222"]
    assert "StrictHostKeyChecking=yes" in arguments
    assert arguments[-3:-1] == ["--", "door"]
    assert not any(call.endswith(" me") for call in slurm.calls(prefix))
    controller = found[found["gpu01"]["fleet_controller"]]
    assert (controller["ansible_host"], controller["ansible_port"]) == ("door", 2222)
    assert controller["fleet_slurm_prefix"] == str(prefix)
    assert found["gpu01"]["ansible_host"] == "10.0.0.11"
    assert found.inventory.groups["cluster_lab"].vars["ansible_user"] == "ops"


def test_a_login_node_is_not_taken_for_the_controller(clusters, listing):
    for source in (clusters.slurm(), {**clusters.slurm(), "ssh": "login1:2222"}):
        controller = listing(source)["ctl"]
        assert controller["ansible_host"] == "10.0.0.1"
        assert not controller.keys() & {"ansible_port", "ansible_connection"}
    (controller,) = listing(clusters.slurm(controller=socket.gethostname())).values()
    assert controller["ansible_connection"] == "local"


def test_a_slurms_localhost_is_the_host_that_was_read(clusters, listing):
    source = clusters.slurm(slurm.node("n1", "127.0.0.1"), controller="localhost", address="")
    found = listing({**source, "ssh": "box"})
    assert found["n1"]["ansible_host"] == found[found["n1"]["fleet_controller"]]["ansible_host"] == "box"


def test_localhost_is_the_control_node_only_where_it_is_meant(clusters, listing):
    found = listing(clusters.kubernetes(kubernetes.node("localhost", "10.2.0.1")))
    assert found["localhost@prod"]["fleet_controller"] == "localhost"
    found = listing({**clusters.openpai(), "controller": "pai@localhost:2222"})
    tunnel = found[found["master"]["fleet_controller"]]
    assert (tunnel["ansible_host"], tunnel["ansible_port"]) == ("localhost", 2222)


def test_slurm_is_found_on_the_path(clusters, listing, monkeypatch):
    monkeypatch.setenv("PATH", f"{clusters.slurm(slurm.node('gpu01'))['prefix']}/bin:{os.environ['PATH']}")
    assert listing({"type": "slurm"}).keys() == {"ctl", "gpu01"}


def test_slurms_failures(clusters, listing, tmp_path):
    with pytest.raises(FleetError, match=r"Source 1 \(slurm\): The Slurm controller does not answer"):
        listing(clusters.slurm(up=False))
    with pytest.raises(FleetError, match="scontrol is not under /nowhere on ctl"):
        listing({"type": "slurm", "prefix": "/nowhere", "ssh": "ctl"})
    source = clusters.slurm(slurm.node("gpu01"))
    Path(source["prefix"], "nodes").unlink()
    with pytest.raises(FleetError, match="`scontrol --all --future show node` on this host failed: cat"):
        listing(source)
    (tmp_path / "bin/ssh-refusal").write_text("Host key verification failed.")
    with pytest.raises(FleetError, match=r"on ctl: Host key verification failed\. ssh must get there with no prompt"):
        listing({**source, "ssh": "ctl"})


def test_a_node_that_another_tool_has_tainted_is_not_idle(clusters, listing):
    nodes = [kubernetes.node(name, "10.2.0.1") for name in ("plain", "sick", "aside")]
    for node, key in zip(nodes[1:], ("example.org/xid", "team"), strict=True):
        node["spec"]["taints"] = [{"key": key, "effect": "NoSchedule"}]
    source = clusters.kubernetes(*nodes)
    assert listing(source).group("state_idle") == ["plain"]
    found = listing({**source, "usual_taints": ["team"]})
    assert (found.group("state_idle"), found.group("state_reserved")) == (["aside", "plain"], ["sick"])
    assert found["sick"]["gpufleet_reason"] == "tainted example.org/xid"
    assert found["sick"]["fleet_kubernetes_usual_taints"] == ["team"]


def test_kubernetes_hosts_lead_the_workflows_to_their_cluster(clusters, listing, monkeypatch):
    control_plane = kubernetes.node("cp", "10.2.0.9", gpus=0, labels={"node-role.kubernetes.io/control-plane": ""})
    worker = kubernetes.node("k1", "10.2.0.1", model="", labels={"pool": "blue"})
    kubeconfig = clusters.kubernetes(control_plane, worker, context="arn:aws:eks:x:1:cluster/big")["kubeconfig"]
    monkeypatch.setenv("KUBECONFIG", kubeconfig)
    found = listing({"type": "kubernetes", "pool_label": "pool"})
    assert {name: value for name, value in found["k1"].items() if name.startswith("fleet_")} == {
        "fleet_platform": "kubernetes",
        "fleet_cluster_group": "cluster_big",
        "fleet_controller": "localhost",
        "fleet_kubeconfig": kubeconfig,
        "fleet_kubernetes_context": "arn:aws:eks:x:1:cluster/big",
        "fleet_kubernetes_server": clusters.servers[0].url,
        "fleet_kubernetes_pool_label": "pool",
    }
    assert found.group("pool_blue") == found.group("state_idle") == ["k1"]
    assert found["k1"]["gpufleet_accelerator_model"] == ""

    found = listing({"type": "kubernetes", "controller": "ops@cp"})
    assert (found["k1"]["fleet_controller"], found["cp"]["ansible_host"]) == ("cp", "10.2.0.9")
    assert found["k1"].keys() & {"fleet_kubeconfig", "fleet_kubernetes_server"} == {"fleet_kubernetes_server"}


def test_kubernetes_failures(clusters, listing):
    clusters.kubernetes()
    with pytest.raises(FleetError, match="does not accept our credentials"):
        listing({"type": "kubernetes", "host": clusters.servers[0].url, "api_key": "stale"})
    with pytest.raises(FleetError, match="has no kubeconfig"):
        listing({"type": "kubernetes"})
    clusters.servers[0].page = lambda *_: {"hello": "world"}
    with pytest.raises(FleetError, match="is not Kubernetes"):
        listing({"type": "kubernetes", "host": clusters.servers[0].url, "api_key": kubernetes.TOKEN})


def test_hyperpod_alone(clusters, listing):
    source = clusters.hyperpod(3, continuous=True)
    cluster = clusters.servers[0].cluster
    running, failed, leaving = cluster.of("gpu-a")
    failed.become("Failure", "No disk.")
    cluster.terminate(leaving)
    (waiting,) = cluster.resize("gpu-a", 3)
    found = listing(source)
    assert [found.group(f"state_{state}") for state in ("down", "leaving", "pending")] == [
        ["ip-10-1-0-13"],
        ["ip-10-1-0-14"],
        [waiting.logical_id],
    ]
    host = found["ip-10-1-0-12"]
    assert host["hyperpod_ssm_target"] == f"sagemaker-cluster:a1b2c3d4e5f6_gpu-a-{running.id}"
    assert (host["fleet_hyperpod_cluster"], host["fleet_controller"]) == (cluster.arn, "ip-10-1-0-10")
    assert found.group("role_login") == ["ip-10-1-0-11"]
    assert len(found.group("hyperpod_group_gpu_a")) == 4
    clusters.servers[0].denied.add("ListClusterNodes")
    with pytest.raises(FleetError, match="AWS denies sagemaker:ListClusterNodes"):
        listing(source)


def test_instance_types():
    assert accelerators("ml.g7e.12xlarge") == ("RTX PRO 6000 Blackwell", 2)
    types = ("ml.g5.12xlarge", "ml.g5.16xlarge", "ml.p6-b200.48xlarge", "ml.m5.xlarge", "")
    assert list(map(accelerators, types)) == [("A10G", 4), ("A10G", 1), ("B200", 8), ("", 0), ("", 0)]


def test_a_layout_by_its_folder_and_with_a_dev_box(clusters, listing):
    folder = Path(clusters.openpai(p1="10.9.0.2")["path"]).parent
    (folder / "services-configuration.yaml").write_text("cluster: {common: {cluster-id: research}}")
    found = listing({"type": "openpai", "path": folder.name})
    assert (found["p1"]["gpufleet_cluster"], found["p1"]["fleet_openpai_config_dir"]) == ("research", str(folder))
    assert found.group("role_controller") == ["master"]
    found = listing({"type": "openpai", "path": folder.name, "controller": "pai@devbox"})
    assert (found["p1"]["fleet_controller"], found["devbox"]["ansible_user"]) == ("devbox", "pai")
    assert "fleet_openpai_config_dir" not in found["p1"]


def test_a_layout_of_another_name_does_not_lead_to_its_neighbour(clusters, listing):
    usual = Path(clusters.openpai()["path"])
    other = usual.rename(usual.with_name("saved-10:30.yaml"))
    found = listing({"type": "openpai", "path": str(other)})
    assert found["master"]["fleet_openpai_config_dir"] == str(other)


@pytest.mark.parametrize(
    ("machines", "message"),
    [
        ("[]", "lists no machine"),
        ("[{hostname: a, hostip: 10.0.0.1}, {hostname: a, hostip: 10.0.0.2}]", "lists a twice"),
        ("[{hostname: '{{ 6 * 7 }}', hostip: 10.0.0.1}]", "cannot be a host's name"),
        ("[{hostname: a, hostip: -oProxyCommand=x}]", "cannot be a host's name"),
        ("[{hostname: a, hostip: 10.0.0.1, accessip: -oProxyCommand=x}]", "cannot be a host's name"),
        ("[{", r"layout\.yaml: "),
    ],
)
def test_a_bad_layout(listing, tmp_path, machines, message):
    (tmp_path / "layout.yaml").write_text(f"machine-list: {machines}")
    with pytest.raises(FleetError, match=message):
        listing({"type": "openpai", "path": "layout.yaml"})


def test_no_call_is_made_for_a_node(clusters, listing):
    on_slurm = clusters.slurm(*(slurm.node(f"s{number}") for number in range(600)))
    on_kubernetes = clusters.kubernetes(*(kubernetes.node(f"k{number}", "10.2.0.1") for number in range(600)))
    assert len(listing(on_slurm, on_kubernetes, clusters.hyperpod(198)).group("role_worker")) == 1398
    assert len(slurm.calls(Path(on_slurm["prefix"]))) == 5
    assert (len(clusters.servers[0].calls), len(clusters.servers[1].log)) == (6, 3)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("slurm", "Source 2: It has no type"),
        ({"type": "slrum"}, "There is no type slrum. Did you mean slurm"),
        ({"type": "pbs"}, "Choose from slurm, kubernetes"),
        ({"type": "openpai", "path": " "}, r"Source 2 \(openpai\): path is missing"),
        ({"type": "hyperpod", "cluster": "a"}, "cluster_name is missing"),
        ({"type": "kubernetes", "kube_config": "x"}, "Did you mean kubeconfig"),
        ({"type": "kubernetes", "api_key": {"a": "hush"}}, "api_key is not text"),
        ({"type": "kubernetes", "kubeconfig": '{"token": "hush"}'}, "kubeconfig is given as content"),
        ({"type": "kubernetes", "client_key": "-----BEGIN\nhush"}, "client_key is given as content"),
        ({"type": "slurm", "become": "perhaps"}, "become"),
        ({"type": "slurm", "cluster": "a b"}, "cannot name a cluster"),
        ({"type": "slurm", "vars": ["a"]}, "vars is not a mapping"),
        ({"type": "slurm", "ssh": "-oProxyCommand=x"}, "ssh does not name a host"),
        ({"type": "slurm", "ssh": "ctl", "ssh_args": "'"}, "ssh_args cannot be split"),
        ({"type": "openpai", "path": "absent.yaml"}, "absent.yaml cannot be read: No such file"),
    ],
)
def test_a_mistake_in_a_source(clusters, listing, source, message):
    with pytest.raises(FleetError, match=message) as refusal:
        listing(clusters.openpai(), source)
    assert "hush" not in str(refusal.value)


def test_a_source_as_people_type_it(clusters, listing):
    source = clusters.slurm(slurm.node("gpu01"))
    typed = {"type": " Slurm", "prefix": f"{source['prefix']}/ ", "ssh": "", "become": "no", "cluster": 7, "vars": None}
    assert listing(typed).group("cluster_7") == ["ctl", "gpu01"]
