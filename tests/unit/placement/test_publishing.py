import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError

ADDRESSES = ["00000000:3B:00.0", "00000000:5E:00.0", "00000000:86:00.0", "00000000:AF:00.0"]
H100 = {"model": "h100", "count": 4, "memory_gib": 80, "capabilities": ["fp8"], "pci_addresses": ADDRESSES}
FPGA = {"kind": "fpga", "model": "u250", "count": 1, "capabilities": ["dl_spatial"], "pci_addresses": ["0000:d8:00.0"]}
ROOT, GPUS, CARD = "gpufleet:gpu01", "gpufleet:gpu01:gpu:h100", "gpufleet:gpu01:fpga:u250"


def test_a_node_is_a_root_with_a_child_for_each_group(placement):
    result = placement.publish(H100, FPGA, {"kind": "npu", "model": "Gaudi-2"})
    found = placement.providers()
    assert {name for name in found if found[name]["parent_provider_uuid"] == found[ROOT]["uuid"]} == set(found) - {ROOT}
    assert placement.amounts(GPUS) == {"PGPU": (4, 0)}
    assert placement.amounts(CARD) == {"FPGA": (1, 0)}
    assert placement.amounts("gpufleet:gpu01:npu:gaudi_2") == {"CUSTOM_GPUFLEET_NPU": (1, 0)}
    ends = ("CAN_FP8", "COUNT_4", "DEVICE", "MEMORY_GIB_80", "MODEL_H100")
    assert sorted(placement.get(GPUS, "traits")) == [f"CUSTOM_GPUFLEET_{end}" for end in ends]
    assert (result["changed"], result["changed_nodes"], result["failures"]) == (True, ["gpu01"], {})


def test_a_plain_query_finds_several_gpus_by_capability(placement):
    """It would not with a provider for each GPU, nor with the traits on the root."""
    placement.publish(H100)
    answer = placement.call("GET", "/allocation_candidates?resources=PGPU:2&required=CUSTOM_GPUFLEET_CAN_FP8")
    assert [list(found["allocations"]) for found in answer["allocation_requests"]] == [
        [placement.providers()[GPUS]["uuid"]]
    ]


@pytest.mark.parametrize("reserved", [False, True])
def test_a_second_run_writes_nothing(placement, reserved):
    placement.publish(H100, FPGA, reserved=reserved)
    typed = {**H100, "model": "NVIDIA H100", "count": "4", "memory_gib": "79.6", "capabilities": " FP8,fp8"}
    assert not placement.publish(FPGA, typed, node="GPU01", reserved=str(reserved))["changed"]
    assert placement.writes == []


def test_check_mode_predicts_the_run_and_only_reads(placement):
    for devices, state in (([H100], "present"), ([FPGA], "present"), ([], "reserved"), ([], "absent")):
        predicted = placement.publish(*devices, state=state, check_mode=True)
        assert (predicted["changed"], placement.writes) == (True, [])
        assert placement.publish(*devices, state=state) == predicted


def test_calls_are_few(placement):
    nodes = {f"gpu{number}": {"devices": [H100], "reserved": False} for number in range(12)}
    placement.run(nodes)
    assert len(placement.api.calls) == 2 + 5 + 12 * 4  # Two listings, five trait names, and four writes for each node.
    assert not placement.run(nodes)["changed"]
    assert len(placement.api.calls) == 2

    # The same capacity as before must not hide a lost GPU.
    placement.set_inventory("gpufleet:gpu1:gpu:h100", reserved=1)
    nodes["gpu1"] = {"devices": [{**H100, "count": 3}], "reserved": False}
    nodes["gpu2"] = {"devices": [{**H100, "capabilities": []}], "reserved": False}
    assert placement.run(nodes)["changed_nodes"] == ["gpu1", "gpu2"]
    assert placement.amounts("gpufleet:gpu1:gpu:h100") == {"PGPU": (3, 1)}


def test_groups_of_one_model_keep_their_providers_in_any_order(placement):
    small = {**H100, "count": 1, "memory_gib": 40, "pci_addresses": ["0000:d9:00.0"]}
    placement.publish(small, H100)
    assert (placement.amounts(GPUS), placement.amounts(f"{GPUS}:2")) == ({"PGPU": (4, 0)}, {"PGPU": (1, 0)})
    assert not placement.publish(H100, small)["changed"]


def test_what_is_stale_goes_and_what_is_not_ours_stays(placement):
    placement.publish(H100, FPGA)
    placement.add_trait(GPUS, "CUSTOM_RACK_7")
    placement.set_inventory(GPUS, max_unit=2)
    placement.set_inventory(GPUS, "CUSTOM_LICENCE", total=9)
    placement.publish({**H100, "count": 3, "memory_gib": None, "capabilities": ["bf16"]})
    assert set(placement.providers()) == {ROOT, GPUS}
    ours = {f"CUSTOM_GPUFLEET_{end}" for end in ("CAN_BF16", "COUNT_3", "DEVICE", "MODEL_H100")}
    assert set(placement.get(GPUS, "traits")) == {"CUSTOM_RACK_7", *ours}
    assert placement.amounts(GPUS) == {"PGPU": (3, 0), "CUSTOM_LICENCE": (9, 0)}
    assert placement.get(GPUS, "inventories")["PGPU"]["max_unit"] == 2
    # The name outlives its last use, or this query would be an error.
    assert placement.providers("?required=CUSTOM_GPUFLEET_CAN_FP8") == {}


def test_a_node_that_has_no_device_has_no_provider(placement):
    assert not placement.publish({**H100, "count": 0})["changed"]
    placement.publish(H100)
    placement.publish()
    assert placement.providers() == {}


def test_an_allocated_stale_provider_is_reserved_and_its_successor_waits(placement):
    placement.publish(H100)
    consumer = placement.allocate(GPUS, PGPU=1)
    renamed = {**H100, "model": "h100_sxm"}
    result = placement.publish(renamed, reserved=None)
    assert (set(placement.providers()), placement.amounts(GPUS)) == ({ROOT, GPUS}, {"PGPU": (4, 4)})
    assert ([job["id"] for job in result["busy"]["gpu01"]], len(result["notes"])) == ([consumer], 2)
    assert not placement.publish(renamed, reserved=None)["changed"]
    placement.release(consumer)
    placement.publish(renamed, reserved=None)
    assert (set(placement.providers()), placement.amounts(f"{GPUS}_sxm")) == ({ROOT, f"{GPUS}_sxm"}, {"PGPU": (4, 0)})


@pytest.mark.parametrize("host", ["gpu01", "GPU01.example.org"])
def test_novas_root_is_used_and_never_changed(placement, host):
    placement.create(host, VCPU=64)
    before = placement.providers()
    placement.publish(H100)
    assert placement.providers()[GPUS]["parent_provider_uuid"] == before[host]["uuid"]
    assert ROOT not in placement.providers()
    placement.run(["gpu01"], "absent")
    assert placement.providers() == before  # With its generation.


def test_nova_and_cyborg_can_come_after_us(placement):
    placement.publish(H100)
    placement.allocate(GPUS, PGPU=1)
    placement.create("gpu01", VCPU=64)
    placement.create("gpu01_0000:3b:00.0", "gpu01", PGPU=1)
    placement.publish(H100)
    found = placement.providers()
    assert (ROOT in found, found[GPUS]["parent_provider_uuid"]) == (False, found["gpu01"]["uuid"])
    assert (placement.amounts(GPUS), placement.get(GPUS, "usages")) == ({"PGPU": (3, 0)}, {"PGPU": 1})


@pytest.mark.parametrize(
    ("name", "totals", "addresses", "left"),
    [
        pytest.param("gpu01_0000:3b:00.0", {"PGPU": 1}, ADDRESSES, 3, id="Cyborg, with no owner trait"),
        pytest.param("gpu01_0000:AF:00.0", {"CUSTOM_ANY": 1}, ADDRESSES, 3, id="Nova's PCI device"),
        pytest.param("gpu01_pci_0000_5e_00_0", {"VGPU": 16}, ADDRESSES, 3, id="Nova's vGPUs"),
        pytest.param("gpu01_0001:3b:00.0", {"PGPU": 1}, ADDRESSES, 4, id="another PCI domain"),
        pytest.param("gpu01_gpus", {"PGPU": 2}, ADDRESSES, 2, id="no address in the name"),
        pytest.param("gpu01_0000:3B:00.0", {"CUSTOM_PCI_10DE_2330": 1}, [], 3, id="no address of ours"),
        pytest.param("gpu01_0000:d8:00.0", {"FPGA": 1}, [], 4, id="another kind"),
    ],
)
def test_a_device_that_another_service_has_is_not_counted_twice(placement, name, totals, addresses, left):
    placement.create("gpu01")
    placement.create(name, "gpu01", **totals)
    theirs = placement.providers()[name]
    result = placement.publish({**H100, "pci_addresses": addresses})
    assert (placement.amounts(GPUS), bool(result["notes"])) == ({"PGPU": (left, 0)}, left < 4)
    assert placement.providers()[name] == theirs


def test_a_group_that_cyborg_takes_whole_is_withdrawn_on_that_host_alone(placement):
    nodes = {name: {"devices": [FPGA]} for name in ("gpu01", "gpu02")}
    placement.run(nodes)
    placement.create("gpu01")
    placement.create("gpu01_0000:d8:00.0", "gpu01", FPGA=1)
    placement.add_trait("gpu01_0000:d8:00.0", "OWNER_CYBORG")
    placement.run(nodes)
    assert set(placement.providers("?resources=FPGA:1")) == {"gpu01_0000:d8:00.0", "gpufleet:gpu02:fpga:u250"}


def test_a_node_that_cannot_be_published_fails_alone(placement):
    placement.create(GPUS, PGPU=7)  # Our name, but not our UUID.
    for domain in "ab":
        placement.create(f"gpu02.{domain}")
    result = placement.run({name: {"devices": [H100]} for name in ("gpu01", "gpu02", "gpu02.c")})
    assert "Somebody else's provider" in result["failures"].pop("gpu01")["cause"]
    assert "gpu02.a, gpu02.b" in result["failures"].pop("gpu02")["cause"]
    assert (result["failures"], "gpufleet:gpu02.c" in placement.providers()) == ({}, True)
    placement.run(["gpu01"], "absent")
    assert placement.amounts(GPUS) == {"PGPU": (7, 0)}


@pytest.mark.parametrize(
    ("name", "given", "said"),
    [
        ("n", None, "state=present needs its devices"),
        ("n", {"reserved": True}, "devices"),
        ("n", {"devices": ["h100"]}, "not a dictionary of kind"),
        ("n", {"devices": [{"count": "many"}]}, "count"),
        ("n", {"devices": [{"count": None}]}, "count"),
        ("n", {"devices": [{"count": -1}]}, "count"),
        ("n", {"devices": [{"count": "inf"}]}, "count"),
        ("n", {"devices": [{"memory_gib": "nan"}]}, "memory_gib"),
        ("n", {"devices": [{"kind": "tpu"}]}, "tpu"),
        ("n", {"devices": [{"capabilites": []}]}, "capabilites"),
        ("n", {"devices": [{"capabilities": ["DL/TEM"]}]}, "dl/tem"),
        ("n" * 190, {"devices": [H100]}, "over 200 characters"),
        ("a:b", {"devices": []}, "letters"),
        ("GPU01", {"devices": []}, "letter case"),
    ],
)
def test_bad_input_is_refused_before_any_call(placement, name, given, said):
    with pytest.raises(FleetError) as raised:
        placement.run({"gpu01": {"devices": [H100]}, name: given})
    assert said in raised.value.cause
    assert placement.api.calls == []
