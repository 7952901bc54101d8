import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._placement import providers

H100 = {"model": "h100", "count": 4}
FPGA = {"kind": "fpga", "model": "u250"}
ROOT, GPUS, CARD = "gpufleet:gpu01", "gpufleet:gpu01:gpu:h100", "gpufleet:gpu01:fpga:u250"


def test_reserving_stops_new_allocations_and_names_the_present_ones(placement):
    placement.publish(H100)
    consumer = placement.allocate(GPUS, PGPU=2)
    (job,) = placement.run(["gpu01"], "reserved")["busy"]["gpu01"]
    assert (job["id"], job["user"], job["ends"]) == (consumer, "ada", "")
    assert "2 h100" in job["text"]
    with pytest.raises(RuntimeError, match="409"):
        placement.allocate(GPUS, PGPU=1)
    assert not placement.run(["gpu01"], "reserved")["changed"]


@pytest.mark.parametrize("reserved", [True, None])
def test_publishing_again_does_not_undrain(placement, reserved):
    placement.publish(H100)
    placement.run(["gpu01"], "reserved")
    placement.publish({**H100, "count": 8}, FPGA, reserved=reserved)
    assert (placement.amounts(GPUS), placement.amounts(CARD)) == ({"PGPU": (8, 8)}, {"FPGA": (1, 1)})
    placement.publish({**H100, "count": 8}, FPGA, reserved=False)
    assert (placement.amounts(GPUS), placement.amounts(CARD)) == ({"PGPU": (8, 0)}, {"FPGA": (1, 0)})


@pytest.mark.parametrize(
    ("before", "during", "count", "after"),
    [(1, None, 4, 1), (1, None, 8, 1), (3, None, 2, 2), (4, None, 4, 4), (4, None, 8, 8), (0, 2, 4, 2)],
)
def test_an_admins_reservation_outlasts_ours(placement, before, during, count, after):
    placement.publish(H100)
    placement.set_inventory(GPUS, reserved=before)
    assert not placement.publish(H100)["changed"]
    placement.run(["gpu01"], "reserved")
    assert placement.amounts(GPUS) == {"PGPU": (4, 4)}
    if during is not None:
        placement.set_inventory(GPUS, reserved=during)
    result = placement.publish({**H100, "count": count})
    assert placement.amounts(GPUS) == {"PGPU": (count, after)}
    assert result["notes"] == [f"{GPUS} keeps somebody else's reservation of {after}."]


def test_an_allocated_node_stays_whole_while_the_others_go(placement):
    placement.run({name: {"devices": [H100, FPGA]} for name in ("gpu01", "gpu02")})
    placement.allocate(GPUS, PGPU=1)
    assert list(placement.run(["gpu01", "gpu02", "unknown"], "absent")["busy"]) == ["gpu01"]
    assert set(placement.providers()) == {ROOT, GPUS, CARD}
    assert (placement.amounts(GPUS), placement.amounts(CARD)) == ({"PGPU": (4, 4)}, {"FPGA": (1, 1)})


def test_the_wait_ends_with_the_last_allocation(placement, monkeypatch):
    monkeypatch.setattr(providers, "_POLL_SECONDS", 0.01)
    placement.publish(H100)
    consumers = [placement.allocate(GPUS, PGPU=1) for _ in range(3)]
    placement.api.before = lambda _, target: (
        "allocations" in target and consumers and placement.release(consumers.pop())
    )
    result = placement.run(["gpu01"], "absent", timeout=30)
    assert (result["busy"], result["failures"], placement.providers()) == ({}, {}, {})
    assert not placement.run(["gpu01"], "absent")["changed"]
    assert len(placement.api.calls) == 1


def test_what_others_have_put_on_our_providers_is_not_deleted_with_them(placement):
    placement.publish(H100, FPGA)
    placement.create("nic", ROOT)
    placement.set_inventory(CARD, "CUSTOM_LICENCE", total=1)
    assert "somebody else's inventory" in placement.run(["gpu01"], "absent")["notes"][0]
    assert placement.amounts(CARD) == {"FPGA": (1, 1), "CUSTOM_LICENCE": (1, 0)}
    placement.call("DELETE", f"{placement.path(CARD)}/inventories/CUSTOM_LICENCE")
    result = placement.run(["gpu01"], "absent")
    assert (result["failures"], set(placement.providers())) == ({}, {ROOT, "nic"})
    assert "somebody else's provider" in result["notes"][0]
