import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._capabilities.catalogue import Catalogue
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError

BIG, SMALL = "gpufleet:big:gpu:h100_80gb_hbm3", "gpufleet:small:gpu:h100_80gb_hbm3"


def node(count, kind, vendor, model, **facts):
    device = {"kind": kind, "vendor": vendor, "model": model, **facts}
    groups = Catalogue({"video": {"model": "t4"}}).groups({"devices": [device] * count})
    return {"devices": [vars(group) for group in groups]}


NODES = {
    "big": node(8, "gpu", "nvidia", "NVIDIA H100 80GB HBM3", memory_mib=81559),
    "small": node(4, "gpu", "nvidia", "NVIDIA H100 80GB HBM3", memory_mib=81559),
    "old": node(2, "gpu", "nvidia", "Tesla T4"),
    "card": node(1, "fpga", "xilinx", "Alveo U250"),
}


@pytest.fixture
def fleet(placement):
    placement.run(NODES)
    return placement


def test_requests_find_their_nodes_tightest_first(fleet):
    for request, nodes in (
        ("inference", ["card", "old", "small", "big"]),
        ({"any_of": ["dl_temporal", "dl_spatial"], "none_of": "fp8"}, ["card", "old"]),
        ("training,fp8", ["small", "big"]),
        ({"model": "H100", "count": "5", "memory_gib": 80}, ["big"]),
        ("video", ["old"]),
    ):
        found = fleet.ask(request)
        assert (found["nodes"], found["reason"]) == (nodes, "")
        assert len(fleet.api.calls) == 4  # Two listings, and a query for each class.
    assert found["candidates"][0]["uuid"] == fleet.providers()["gpufleet:old:gpu:t4"]["uuid"]


def test_only_what_is_free_counts(fleet):
    fleet.allocate(BIG, PGPU=6)
    assert [(found["node"], found["free"]) for found in fleet.ask("fp8")["candidates"]] == [("big", 2), ("small", 4)]
    fleet.run(["small"], "reserved")
    assert fleet.ask("fp8,count=3")["reason"] == (
        "No node can satisfy the request now: big (only 2 of 8 free), small (closed by gpufleet), card, old (no fp8)."
    )
    fleet.set_inventory(BIG, max_unit=1)
    assert "big (its inventory does not allow 2 at a time)" in fleet.ask("fp8,count=2")["reason"]
    fleet.allocate("gpufleet:card:fpga:alveo_u250", FPGA=1)
    assert "card (all allocated" in fleet.ask("dl_spatial")["reason"]


def test_a_capability_that_placement_has_never_seen_is_no_error(fleet):
    assert fleet.ask("nvlink")["reason"] == "No node can satisfy the request: big, card, old and 1 more (no nvlink)."
    assert fleet.ask("nvlink|dl_spatial")["nodes"] == ["card"]
    assert "no cheap" in fleet.ask("cheap", {"cheap": {"model": "k80"}})["reason"]
    with pytest.raises(FleetError, match="traning"):
        fleet.ask("traning")


def test_an_empty_placement_says_so(placement):
    assert "no accelerator of ours" in placement.ask("training")["reason"]


def test_a_disabled_host_and_cyborgs_devices_are_no_candidates(placement):
    placement.create("old")
    placement.create("old_0000:3b:00.0", "old", PGPU=1)
    placement.run({"old": NODES["old"]})
    assert [found["free"] for found in placement.ask("inference")["candidates"]] == [1]
    placement.add_trait("old", "COMPUTE_STATUS_DISABLED")
    assert "disabled" in placement.ask("inference")["reason"]


def test_explaining_takes_no_call_for_each_node(placement):
    placement.run({f"n{number}": {"devices": [{"model": "t4", "count": 2}]} for number in range(6)})
    assert "n0, n1, n2 and 3 more (only 2 device(s))" in placement.ask("count=3")["reason"]
    assert not [target for _, target, _ in placement.api.calls if target.startswith("/resource_providers/")]
