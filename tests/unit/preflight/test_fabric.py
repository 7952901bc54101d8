import pytest
from standins.gpu.machine import PCI, RDMA

DOWN = {"state": "1: DOWN", "phys_state": "2: Polling"}
SLOW = {"rate": "200 Gb/sec (4X HDR)"}
EIGHT_FAST = {"thresholds": {"min_infiniband_ports": 8, "min_infiniband_gbps": 400}}


@pytest.mark.parametrize(
    ("device", "port", "options", "status"),
    [
        ("mlx5_3", DOWN, {}, "pass"),
        ("mlx5_3", DOWN, EIGHT_FAST, "fail"),
        ("mlx5_3", DOWN, {"infiniband_devices": ["mlx5_[0-7]"]}, "fail"),
        ("mlx5_3", SLOW, EIGHT_FAST, "fail"),
        ("mlx5_3", SLOW, {"thresholds": {"min_infiniband_gbps": 400}}, "fail"),
        ("storage0", SLOW, EIGHT_FAST, "pass"),
        ("mlx5_3", {"rate": "100 Gb/sec (1X NDR)"}, {}, "warn"),
        ("mlx5_3", {"rate": "100 Gb/sec (2X HDR)"}, {}, "pass"),
        ("mlx5_3", {"symbol_error": 241}, {}, "warn"),
        ("mlx5_3", {"symbol_error": 240, "link_downed": 5}, {}, "pass"),
        ("mgmt0", {"link_layer": "Ethernet", "rate": "25 Gb/sec (1X EDR)"}, EIGHT_FAST, "pass"),
        ("mlx5_3", {}, {"infiniband_devices": "mlx5_0, mlx5_12"}, "fail"),
    ],
)
def test_ports(bench, device, port, options, status):
    bench.machine.add_port(device, **port)
    assert bench.check("infiniband", **options)[0] == status


def test_a_missing_port_is_named(bench):
    bench.machine.add_port("mlx5_3", **SLOW)
    assert "mlx5_3/1 runs at 200 Gb/s" in bench.check("infiniband", **EIGHT_FAST)[1]


def test_virtual_functions_are_left_out(bench):
    bench.machine.add_port("mlx5_20", state="2: INIT")
    bench.machine.files[f"{RDMA}/mlx5_20/device/physfn"] = bench.root / RDMA / "mlx5_0/device"
    assert bench.check("infiniband") == ("pass", "8 active ports.")


def test_an_adapter_with_no_link_warns_and_none_at_all_fails_a_count(bench):
    machine = bench.build("a10g")
    assert bench.check("infiniband")[0] == "skip"
    assert bench.check("infiniband", **EIGHT_FAST)[0] == "fail"
    machine.add_port("mlx5_0", **DOWN)
    assert bench.check("infiniband")[0] == "warn"


def test_roce_counts_when_a_count_is_asked_for(bench):
    bench.build("a10g").add_port("rocep1", link_layer="Ethernet")
    assert bench.check("infiniband")[0] == "skip"
    assert bench.check("infiniband", thresholds={"min_infiniband_ports": 1})[0] == "pass"


def test_efa_is_judged_by_its_count(bench):
    bench.build("a10g", faults=["efa_without_driver"]).remove(f"{PCI}/0000:50:00.0")
    assert bench.check("efa") == ("pass", "1 EFA device.")
    assert bench.check("efa", thresholds={"min_efa_devices": 4}) == ("fail", "1 of 4 EFA devices work.")


def test_peermem_satisfies_the_closed_driver(bench):
    bench.build(faults=["no_peermem"]).files["proc/modules"] += "nvidia_peermem 16384 0 - Live 0x0\n"
    assert bench.check("peermem")[0] == "pass"


def test_acs_matters_on_switches_of_bare_metal_only(bench):
    machine = bench.build(faults=["acs"])
    assert bench.check("acs") == ("warn", "ACS sends GPU traffic through the CPU at 0000:da:00.0.")
    config = f"{PCI}/0000:da:00.0/config"
    machine.files[config] = machine.files[config].replace("\x1d", "\x00")
    assert bench.check("acs")[0] == "pass"
    machine.victim["virtualization"] = 1
    assert bench.check("acs")[0] == "skip"
