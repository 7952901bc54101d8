"""A Node that comes back, as itself or as another machine."""

import pytest
from lab.fleetlab.hosts import Host

FP8, MODEL = "capability.gpufleet.cluster/fp8", "accelerator.gpufleet.cluster/model"


def described(cluster):
    node = cluster.get("node", "gpu04")
    return node["metadata"]["labels"], node["spec"].get("taints")


@pytest.mark.extended
def test_a_removal_is_undone_and_a_reimaged_machine_with_other_gpus_takes_its_place(cluster):
    asked = {"environment": cluster.documented_credentials(), "fleet_nodes": "gpu04"}
    cluster.play("publish_capabilities", **asked)
    cluster.kubectl("label", "node", "gpu04", "team=vision", "nvidia.com/gpu.product-")
    # The device plugin tolerates this key. Under another, it is back only if its old pod has outlived the Node.
    cluster.kubectl("taint", "node", "gpu04", "nvidia.com/gpu=vision:NoSchedule")
    labels, taints = described(cluster)
    cluster.play("remove_nodes", **asked)
    assert (
        "restore on gpu04: labels team=vision; taints nvidia.com/gpu=vision"
        in cluster.play("add_nodes", "--check", **asked).said
    )
    assert cluster.play("add_nodes", **asked).outcomes == {"gpu04": "added"}
    assert (described(cluster), FP8 in labels) == ((labels, taints), True)

    cluster.stop_kubelet("gpu04")
    Host("gpu04").run("sh", "-c", "kubeadm reset --force; rm -rf /var/lib/gpufleet")
    cluster.fit_gpus("gpu04", "a100")
    replaced = cluster.play("add_nodes", fleet_take_over=True, **asked)
    now, its_taints = described(cluster)
    assert (replaced.outcomes, its_taints, now["team"]) == ({"gpu04": "added"}, taints, "vision")
    assert (FP8 in now, now[MODEL].startswith("a100"), cluster.gpus("gpu04")) == (False, True, 2)
    cluster.delete("gpu04")
