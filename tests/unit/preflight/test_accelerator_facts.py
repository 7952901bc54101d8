import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._accelerators.facts import gather
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from standins.gpu.machine import PCI


def facts(bench, *pci_ids):
    bench.machine.write(bench.root)
    entries = [{"kind": "other", "model": None, **entry} for entry in pci_ids]
    return gather({"nvml_library": bench.library, "nvml_bindings": None, "timeout": 60, "pci_ids": entries}, bench.root)


def test_nvidia_gpus_join_the_bus_with_nvml(bench):
    found = facts(bench)
    assert (found["counts"], found["nvidia_driver"], found["nvml_error"]) == ({"gpu": 8}, "580.82.07", None)
    last = found["devices"][-1]
    assert (last["model"], last["memory_mib"], last["numa_node"]) == ("NVIDIA H100 80GB HBM3", 81559, 1)
    assert (last["pci_id"], last["uuid"]) == ("10de:2330", bench.machine.victim["uuid"])


def test_without_a_driver_the_bus_still_names_them(bench):
    bench.build("a10g", faults=["nouveau"])
    found = facts(bench)
    assert [(device["model"], device["driver"]) for device in found["devices"]] == [("A10G", "nouveau")]
    assert "Driver Not Loaded" in found["nvml_error"]


def test_a_sandbox_without_a_bus_lists_what_nvml_sees(bench):
    with_bus = facts(bench)["devices"][0]
    bench.machine.remove(PCI)
    assert facts(bench)["devices"][0] == with_bus | {"pci_id": None, "numa_node": None}


def test_a_plain_server_has_none_and_no_error(bench):
    bench.build("cpu").add_pci("0000:10:00.0", "1d0f:efa1", "0200")
    found = facts(bench)
    assert (found["devices"], found["nvml_error"]) == ([], None)


@pytest.mark.parametrize(
    ("pci_id", "pci_class", "expected"),
    [
        ("1002:74a1", "1200", ("gpu", "amd", "Instinct MI300X")),
        ("1002:74b5", "1200", ("gpu", "amd", "Instinct MI300X")),
        ("1002:7fff", "0380", ("gpu", "amd", "1002:7fff")),
        ("1da3:1020", "1200", ("npu", "habana", "Gaudi 2")),
        ("1d0f:7164", "0880", ("npu", "aws", "Trainium")),
        ("8086:0b2b", "1200", ("fpga", "intel", "PAC D5005")),
        ("1172:2494", "1200", ("fpga", "altera", "1172:2494")),
        ("abcd:0001", "1200", ("other", "abcd", "abcd:0001")),
    ],
)
def test_other_vendors(bench, pci_id, pci_class, expected):
    bench.build("cpu").add_pci("0000:10:00.0", pci_id, pci_class, numa_node=-1)
    (device,) = facts(bench)["devices"]
    assert (device["kind"], device["vendor"], device["model"], device["numa_node"]) == (*expected, None)


def test_virtual_functions_are_listed_under_their_card(bench):
    machine = bench.build("cpu")
    machine.add_pci("0000:10:00.0", "1002:74a1", "1200", "amdgpu", sriov_totalvfs=8, mem_info_vram_total=192 << 30)
    machine.add_pci("0000:10:02.0", "1002:74b5", "1200", physfn=bench.root / PCI / "0000:10:00.0")
    (device,) = facts(bench)["devices"]
    assert (device["sriov"], device["memory_mib"]) == ({"total": 8, "functions": ["0000:10:02.0"]}, 196608)


def test_an_alveo_counts_once(bench):
    machine = bench.build("cpu")
    machine.add_pci("0000:10:00.0", "10ee:5004", "1200")
    machine.add_pci("0000:10:00.1", "10ee:5005", "1200")
    assert facts(bench)["counts"] == {"fpga": 1}


@pytest.mark.parametrize("typed", ["198a:38ab", " 0x198A:0x38AB ", "[198a:38ab]"])
def test_users_can_add_ids(bench, typed):
    bench.build("cpu").add_pci("0000:10:00.0", "198a:38ab", "ff00")
    assert facts(bench)["devices"] == []
    (device,) = facts(bench, {"id": typed, "kind": "FPGA", "model": "Site card"})["devices"]
    assert (device["kind"], device["model"]) == ("fpga", "Site card")


@pytest.mark.parametrize(
    ("entry", "words"), [({"id": "1172"}, "lspci -nn"), ({"id": "1172:2494", "kind": "tpu"}, "npu")]
)
def test_bad_ids_name_the_cause(bench, entry, words):
    with pytest.raises(FleetError, match=words):
        facts(bench, entry)


@pytest.mark.parametrize("seconds", [0, 1e30])
def test_a_bad_timeout_is_refused(bench, seconds):
    with pytest.raises(FleetError, match="timeout is"):
        gather({"nvml_library": bench.library, "nvml_bindings": None, "timeout": seconds, "pci_ids": []}, bench.root)
