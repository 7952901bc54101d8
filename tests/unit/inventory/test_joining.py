"""Which hosts are one machine, and which only share a name."""

import shlex

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from standins.listings import kubernetes, slurm

OTHER_ARN = "arn:aws:sagemaker:us-west-2:111122223333:cluster/000000000000"


def hyperpods_slurm(clusters, **options):
    nodes = [
        slurm.node("ip-10-1-0-11", "10.1.0.11"),
        slurm.node("ip-10-1-0-12", "10.1.0.12", "MIXED"),
        slurm.node("gpu-a-2", "10.1.0.13", "IDLE+FAIL", "Action:Replace"),
    ]
    return clusters.slurm(*nodes, controller="ip-10-1-0-10", address="10.1.0.10", **options)


@pytest.mark.parametrize("order", [1, -1])
def test_hyperpod_and_its_slurm_are_one_cluster(clusters, listing, order):
    found = listing(*[clusters.hyperpod(3), hyperpods_slurm(clusters)][::order])
    assert found.of("state") == {
        "ip-10-1-0-10": "up",
        "ip-10-1-0-11": "up",
        "ip-10-1-0-12": "busy",
        "gpu-a-2": "drained",
        "ip-10-1-0-14": "up",
    }
    assert found.group("cluster_ml_cluster") == found.group("platform_hyperpod") == sorted(found)
    assert found["gpu-a-2"]["hyperpod_instance_id"] == clusters.servers[0].cluster.of("gpu-a")[1].id
    assert found["gpu-a-2"]["fleet_controller"] == "ip-10-1-0-10"
    assert found["ip-10-1-0-14"]["gpufleet_reason"] == "Slurm does not list it"
    assert {*found.group("partition_gpu")} & {*found.group("hyperpod_group_gpu_a")} == {"gpu-a-2", "ip-10-1-0-12"}


@pytest.mark.parametrize("address", ["10.1.0.13", "ip-10-1-0-13.ec2.internal"])
def test_nodeaddr_tells_which_instance_a_node_is(clusters, listing, address):
    on_hyperpod = clusters.hyperpod(2)
    namesake, addressed = clusters.servers[0].cluster.of("gpu-a")
    found = listing(on_hyperpod, clusters.slurm(slurm.node("ip-10-1-0-12", address, "MIXED"), address="10.1.0.10"))
    host = found["ip-10-1-0-12"]
    assert (host["hyperpod_instance_id"], host["ansible_host"]) == (addressed.id, "10.1.0.13")
    assert found.of("state") == {"ctl": "up", "ip-10-1-0-11": "up", "ip-10-1-0-12": "busy", namesake.id: "up"}
    assert found[namesake.id]["ansible_host"] == "10.1.0.12"


def test_an_instance_with_two_nodes_at_its_address_is_neither(clusters, listing):
    nodes = slurm.node("ip-10-1-0-12", "10.1.0.12"), slurm.node("twin", "10.1.0.12")
    found = listing(clusters.hyperpod(1), clusters.slurm(*nodes, address="10.1.0.10"))
    assert found.group("role_other") == ["ip-10-1-0-12", "twin"]
    assert found.group("role_worker") == [clusters.servers[0].cluster.of("gpu-a")[0].id]


def test_a_private_address_alone_does_not_make_a_slurm_hyperpods(clusters, listing):
    on_hyperpod, on_premises = clusters.hyperpod(1), clusters.slurm(slurm.node("gpu01", "10.1.0.12"))
    with pytest.raises(FleetError, match="Sources 1, 2 list machines of the same address"):
        listing(on_hyperpod, on_premises)
    found = listing({**on_hyperpod, "cluster": "a"}, {**on_premises, "cluster": "b"})
    assert (found["gpu01"]["fleet_platform"], found["ip-10-1-0-12"]["fleet_controller"]) == ("slurm", "ip-10-1-0-10")


def test_hyperpods_at_the_same_addresses_are_reached_through_their_slurm(clusters, listing):
    scheduler = {**hyperpods_slurm(clusters), "cluster": "b", "ssh": "login-b"}
    found = listing(clusters.hyperpod(), {**clusters.hyperpod(arn=OTHER_ARN), "cluster": "b"}, scheduler)
    assert "login-b" in found["ip-10-1-0-12@b"]["ansible_ssh_extra_args"]


def test_kubernetes_clusters_behind_one_address_stay_two(clusters, listing):
    source = clusters.kubernetes()
    server = clusters.servers[0]
    page, answers = server.page, iter("aab")

    def next_cluster(path, *query):
        if path.endswith("nodes"):
            node = kubernetes.node("k1", "10.2.0.1")
            node["metadata"]["uid"] = next(answers)
            server.lists[path] = [node]
        return page(path, *query)

    server.page = next_cluster
    assert listing(source, source, source).keys() == {"k1@prod", "k1@prod_2"}


def test_hyperpod_and_its_eks_are_one_cluster(clusters, listing):
    on_hyperpod = clusters.hyperpod(2, eks=True)
    well, sick = (f"hyperpod-{node.id}" for node in clusters.servers[0].cluster.nodes)
    label = {"sagemaker.amazonaws.com/node-health-status": "UnschedulablePendingReboot"}
    nodes = [kubernetes.node(well, "10.1.0.10"), kubernetes.node(sick, "10.1.0.11", labels=label)]
    on_eks = clusters.kubernetes(*nodes, kubernetes.node("system", "10.1.9.9", gpus=0))
    found = listing(on_hyperpod, on_eks)
    assert found.of("state") == {well: "idle", sick: "drained", "system": "up"}
    assert (found[well]["fleet_platform"], found[well]["fleet_kubeconfig"]) == ("hyperpod", on_eks["kubeconfig"])


def test_hyperpod_clusters_with_the_same_addresses(clusters, listing):
    first, second, scheduler = clusters.hyperpod(), clusters.hyperpod(arn=OTHER_ARN), hyperpods_slurm(clusters)
    assert len(listing(first, second)) == 8
    with pytest.raises(FleetError, match="Sources 1, 2, 3 list machines of the same address"):
        listing(first, second, scheduler)
    found = listing(first, {**second, "cluster": "b"}, {**scheduler, "cluster": "b"})
    assert found.group("state_busy") == ["ip-10-1-0-12@b"]
    assert found["ip-10-1-0-12@ml-cluster"]["fleet_controller"] == "ip-10-1-0-10@ml-cluster"


def test_a_layout_joins_the_kubernetes_that_has_its_machines(clusters, listing):
    layout = clusters.openpai(gpu01="10.9.0.2")
    own = clusters.kubernetes(kubernetes.node("gpu01", "10.9.0.2", gpus=3), pods=[kubernetes.pod("gpu01")])
    found = listing(clusters.kubernetes(kubernetes.node("gpu01", "10.2.0.1"), context="other"), own, layout)
    assert found.of("state") == {"gpu01@other": "idle", "gpu01@pai": "busy", "master": "unknown"}
    host = found["gpu01@pai"]
    assert (host["fleet_platform"], host["fleet_kubeconfig"]) == ("openpai", own["kubeconfig"])
    assert (host["gpufleet_accelerator_model"], host["gpufleet_accelerator_count"]) == ("v100", 3)
    assert "fleet_kubernetes_context" not in host
    assert len(listing({**layout, "cluster": "a"}, {**own, "cluster": "b"})) == 3


def test_an_old_layout_names_its_nodes_by_address(clusters, listing, tmp_path):
    (tmp_path / "old.yaml").write_text(
        "machine-list: [{hostname: w1, hostip: 10.9.0.2, nodename: 10.9.0.2, pai-worker: 'true'}]"
    )
    found = listing(
        {"type": "openpai", "path": "old.yaml"}, clusters.kubernetes(kubernetes.node("10.9.0.2", "10.9.0.2"))
    )
    assert found.of("state") == {"w1": "idle"}


def test_twin_clusters_stay_two_and_a_repeated_source_is_one(clusters, listing):
    first = clusters.slurm(slurm.node("n1", "10.141.0.1"), slurm.node("n2"))
    second = clusters.slurm(slurm.node("n1", "10.141.0.1"))
    found = listing(first, second, {**first, "ssh": "ctl"})
    assert found.keys() == {"n1@lab", "n2", "ctl@lab", "n1@lab_2", "ctl@lab_2"}
    assert (found["n2"]["fleet_controller"], found["n1@lab_2"]["fleet_controller"]) == ("ctl@lab", "ctl@lab_2")
    with pytest.raises(FleetError, match="Sources 1, 2 are both called a_1"):
        listing({**first, "cluster": "a-1"}, {**second, "cluster": "a_1"})
    with pytest.raises(FleetError, match="read one cluster under two names"):
        listing({**first, "cluster": "a"}, {**first, "cluster": "b"})


def test_an_address_that_two_clusters_use_is_reached_from_inside_each(clusters, listing):
    here = clusters.slurm(slurm.node("n1"), cluster="a")
    there = {**clusters.slurm(slurm.node("n1"), slurm.node("n2"), cluster="b"), "ssh": "ops@login-b"}
    found = listing(here, there)
    assert [name for name, host in found.items() if "ansible_ssh_extra_args" in host] == ["n1@b", "ctl@b"]
    option, proxy = shlex.split(found["ctl@b"]["ansible_ssh_extra_args"])
    assert (option, shlex.split(proxy)[-4:]) == ("-o", ["-W", "[%h]:%p", "--", "login-b"])
    assert found["n1@a"]["ansible_control_path"] != found["n1@b"]["ansible_control_path"]


def test_a_machine_under_two_schedulers_is_one_host_and_busy_if_either_says_so(clusters, listing):
    on_slurm = clusters.slurm(slurm.node("n1", "10.0.0.11"), slurm.node("n2", "10.0.0.12"))
    nodes = kubernetes.node("n1", "10.0.0.11"), kubernetes.node("n2", "10.2.0.2")
    found = listing(on_slurm, clusters.kubernetes(*nodes, pods=[kubernetes.pod("n1")]))
    assert found.of("state") == {"n1": "busy", "n2@lab": "idle", "n2@prod": "idle", "ctl": "up"}
    assert (found["n1"]["fleet_platform"], found["n1"]["gpufleet_shared_with"]) == ("slurm", ["prod"])


def test_a_name_that_ansible_has_a_use_for_is_qualified(clusters, listing):
    found = listing(clusters.slurm(slurm.node("all"), slurm.node("localhost"), controller="localhost"))
    assert found.keys() == {"all@lab", "localhost@lab"}
    assert (found["all@lab"]["ansible_host"], found["all@lab"]["fleet_controller"]) == ("all", "localhost@lab")
    assert listing(clusters.slurm(), always_qualify=True).keys() == {"ctl@lab"}


def test_a_second_file_takes_no_host_of_the_first(clusters, listing):
    first = listing(clusters.slurm(slurm.node("n1")))
    found = listing(clusters.slurm(slurm.node("n1"), cluster="b"), after=first)
    assert found.of("cluster") == {"n1": "lab", "ctl": "lab", "n1@b": "b", "ctl@b": "b"}
    with pytest.raises(FleetError, match="Another inventory file already has a cluster called lab"):
        listing(clusters.slurm(), after=first)


def test_a_sources_variables_are_the_groups_and_replace_ours(clusters, listing):
    found = listing({**clusters.openpai(), "vars": {"fleet_openpai_config_dir": "/cfg", "fleet_expected_gpus": 4}})
    assert found["master"]["fleet_openpai_config_dir"] == "/cfg"
    assert "fleet_expected_gpus" not in found["master"]
    assert found.inventory.groups["cluster_pai"].vars.items() >= {
        ("fleet_expected_gpus", 4),
        ("fleet_platform", "openpai"),
    }
