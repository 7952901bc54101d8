"""The release's tags on a HyperPod cluster, and its list of deleted nodes."""

# ruff: noqa: F401, F811  # Other folders' fixtures.
import json

from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import controller
from unit.hyperpod.conftest import aws, aws_environment, clock, pod, serve

FIRST, SECOND, THIRD = (f"ip-10-1-0-{number}" for number in (12, 13, 14))


def restore(server, sample):
    server.cluster.tags.update(sample["tags"])
    for node, instance in zip(server.cluster.of("gpu"), sample["instances"], strict=False):
        vars(node).update(instance)


def test_an_unfinished_add_closes_its_new_node_and_no_other(stored, pod):
    (site, server), sample = pod(3), stored("hyperpod")["adding"]
    restore(server, sample)
    server.cluster.of("gpu")[2].launched = sample["instances"][-1]["launched"] + 60
    assert site.add(3)["provisioned"] == [THIRD]
    assert ([name for name, node in site.slurm.items() if node.closed], server.cluster.tags) == ([THIRD], {})


def test_a_replaced_node_is_not_replaced_again(stored, pod):
    site, server = pod(2)
    restore(server, stored("hyperpod")["replacing"])
    site.update([FIRST], "DRAIN", stored("markers")["drained, for repair"])
    found = site.survey("repair", [FIRST, SECOND], repair="replace")
    assert [name for name, facts in found["node_facts"].items() if facts.get("replaced")] == [FIRST]
    site.step("open", [FIRST])
    assert server.cluster.tags == {}


def test_a_deleted_node_is_no_typo(stored, pod):
    site, _server = pod(0)
    controller.DEPARTED.write_text(json.dumps(stored("hyperpod")["departed"]))
    assert FIRST in site.survey("remove", [FIRST])["departed"]
