"""A Node that is made in advance, under a kubelet that leaves its initialisation to a cloud controller."""

import re
from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import membership
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms.kubernetes import Kubespray
from ansible_collections.gpufleet.cluster.plugins.plugin_utils.platform import Node
from standins.api_server import NODES, Server

MARKER, PATH = "gpufleet/1 joining: ann", f"{NODES}/gpu03"
TAINT = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}


@pytest.fixture
def server():
    made = Server()
    membership.create(made, ["gpu03"], MARKER, False)
    return made


def with_cloud_controller(server):
    def look(_request):
        taints = server.objects[PATH]["spec"]["taints"]
        if TAINT in taints:
            server.patch(PATH, {"spec": {"providerID": "openstack:///1", "taints": [t for t in taints if t != TAINT]}})

    server.meanwhile = look


def test_it_is_initialised_once_and_stays_closed(server):
    before = server.objects[PATH]["spec"]
    with_cloud_controller(server)
    assert membership.create(server, ["gpu03"], MARKER, False, cloud_timeout=5)["changed"]
    assert server.objects[PATH]["spec"] == {**before, "providerID": "openstack:///1"}
    assert not membership.create(server, ["gpu03"], MARKER, False, cloud_timeout=5)["changed"]


def test_it_fails_if_no_controller_comes_and_a_rerun_finishes(server):
    for _ in range(2):
        with pytest.raises(FleetError, match="No cloud controller has initialised it"):
            membership.create(server, ["gpu03"], MARKER, False, cloud_timeout=0)
    assert server.objects[PATH]["spec"]["taints"].count(TAINT) == 1
    with_cloud_controller(server)
    assert not membership.create(server, ["gpu03"], MARKER, False, cloud_timeout=5)["failures"]


def test_check_mode_and_a_node_that_is_not_ours_get_no_taint(server):
    assert membership.create(server, ["gpu03"], MARKER, True, cloud_timeout=0)["changed"]
    server.patch(PATH, {"spec": {"unschedulable": None, "taints": None}})
    with pytest.raises(FleetError, match="Somebody opened it"):
        membership.create(server, ["gpu03"], MARKER, False, cloud_timeout=0)
    assert "taints" not in server.objects[PATH]["spec"]


@pytest.mark.parametrize(
    ("line", "is_external"),
    [
        ('KUBELET_CLOUDPROVIDER="--cloud-provider=external"', True),
        ('KUBELET_CLOUDPROVIDER="--cloud-provider=external --cloud-config=/etc/kubernetes/cloud_config"', True),
        ('KUBELET_CLOUDPROVIDER="--cloud-provider=openstack --cloud-config=/etc/kubernetes/cloud_config"', False),
        ('KUBELET_CLOUDPROVIDER=""', False),
        ("# --cloud-provider=external", False),
    ],
)
def test_only_an_external_provider_asks_for_it(line, is_external):
    """Nothing would ever lift the taint under any other."""

    def find(_module, contains, **_):
        return {"matched": int(bool(re.match(contains, line)))}

    site = SimpleNamespace(run=find, settings={}, needs=None, cluster={})
    assert Kubespray(site).start(Node("gpu03"), {}).facts["has_cloud"] == is_external
