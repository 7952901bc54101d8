"""Healthy nodes pass, and each fault shows in its own check and no other."""

import json

import pytest
from standins.gpu import FAULTS, MODELS, render

GPU_MODELS = sorted(set(MODELS) - {"cpu"})

# Fault, model, and every problem that it must cause.
CASES = [
    ("old_driver", "h100", {}),
    ("driver_not_loaded", "h100", {"driver": "fail"}),
    ("driver_mismatch", "h100", {"driver": "fail"}),
    ("driver_hang", "h100", {"driver": "fail"}),
    ("nouveau", "a10g", {"driver": "fail"}),
    ("gpu_hang", "h100", {"driver": "fail"}),
    ("gpu_crash", "h100", {"driver": "fail"}),
    ("gpu_lost", "h100", {"driver": "fail"}),
    ("gpu_missing", "h100", {"gpu_count": "fail"}),
    ("gpu_dead_at_boot", "h100", {"gpu_count": "fail"}),
    ("small_memory", "t4", {"gpu_memory": "warn"}),
    ("ecc", "h100", {"ecc": "fail"}),
    ("ecc_corrected", "h100", {"ecc": "warn"}),
    ("ecc_off", "a10g", {"ecc": "warn"}),
    ("sram", "h100", {"ecc": "fail"}),
    ("remap_pending", "a100", {"row_remap": "fail"}),
    ("remap_failed", "a100", {"row_remap": "fail"}),
    ("repair_pending", "b200", {"row_remap": "fail"}),
    ("unrepairable", "b200", {"row_remap": "fail"}),
    ("retired_pages", "t4", {"retired_pages": "fail"}),
    ("retirement_pending", "t4", {"retired_pages": "fail"}),
    ("needs_reset", "h100", {"recovery_action": "fail"}),
    ("xid", "h100", {"xid": "fail"}),
    ("pcie_narrow", "h100", {"pcie": "fail"}),
    ("pcie_narrow", "t4", {"pcie": "warn"}),
    ("pcie_replays", "h100", {"pcie": "warn"}),
    ("nvlink_down", "h100", {"nvlink": "fail"}),
    ("nvlinks_all_down", "b200", {"nvlink": "fail"}),
    ("no_p2p", "h100", {"nvlink": "warn"}),
    ("fabric_manager", "a100", {"fabric_manager": "fail"}),
    ("fabric_manager", "h100", {"fabric_manager": "fail"}),
    ("fabric_manager", "b200", {"fabric_manager": "fail"}),
    ("fabric_stuck", "h100", {"fabric_manager": "fail"}),
    ("throttled", "h100", {"throttling": "fail"}),
    ("hot", "a100", {"temperature": "fail"}),
    ("power_capped", "h100", {"power_limit": "warn"}),
    ("persistence_off", "t4", {"persistence": "warn"}),
    ("compute_prohibited", "t4", {"compute_mode": "fail"}),
    ("mig_pending", "h100", {"mig": "fail"}),
    ("mig_empty", "h100", {"mig": "fail"}),
    ("inforom", "h100", {"inforom": "fail"}),
    ("vbios", "h100", {"vbios": "warn"}),
    ("process", "h100", {"gpu_processes": "fail"}),
    ("infiniband_no_manager", "h100", {"infiniband": "fail"}),
    ("infiniband_flapping", "h100", {"infiniband": "warn"}),
    ("efa_without_driver", "a10g", {"efa": "fail"}),
    ("no_peermem", "h100", {"peermem": "warn"}),
    ("acs", "h100", {"acs": "warn"}),
    ("memory_full", "h100", {"memory": "fail"}),
    ("workload", "h100", {"workloads": "warn"}),
]


@pytest.mark.parametrize("model", GPU_MODELS)
def test_a_healthy_node_passes(bench, model):
    bench.build(model)
    result = bench.run(platform="slurm", expected_gpus=MODELS[model].gpus)
    assert result.problems == {}
    assert result["verdict"] == result.check("driver")["status"] == "pass"
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize(("fault", "model", "problems"), CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES])
def test_a_fault_shows_in_its_own_check(bench, fault, model, problems):
    bench.build(model, faults=[fault])
    options = {"timeout": 2} if "hang" in fault else {}
    if fault == "gpu_dead_at_boot":
        options["expected_gpus"] = 8
    result = bench.run(**options)
    assert result.problems == problems
    assert all(result.check(name)["remedy"] for name in problems)


def test_every_fault_has_a_case():
    assert {case[0] for case in CASES} == set(FAULTS)


def test_the_gpus_are_described_whatever_is_checked(bench):
    bench.build("a100_mig", gpus=2)
    bench.machine.victim["minor"] = 5
    result = bench.run(checks=["disk"])
    assert result["gpus"][1] == {
        "serial": "0624715217979",
        "counters": {"ecc_corrected": 0, "ecc_uncorrected": 0, "pcie_replays": 9},
        "index": 1,
        "name": "NVIDIA A100-SXM4-80GB",
        "uuid": bench.machine.victim["uuid"],
        "minor": 5,
        "pci_address": "0000:2a:00.0",
        "memory_mib": 81920,
        "compute_capability": "8.0",
        "vbios": "96.00.99.00.01",
        "pcie_width": 16,
        "nvlinks": None,
        "mig_enabled": True,
        "mig_devices": ["1g.10gb", "2g.20gb", "3g.40gb"],
    }
    assert result["profile"]["mig_layout"] == "2 x (1g.10gb 2g.20gb 3g.40gb)"


def test_a_cpu_worker_passes_only_when_declared(bench):
    bench.build("cpu")
    missing = str(bench.root / "libnvidia-ml.so.1")
    undeclared = bench.run(nvml_library=missing)
    assert undeclared.problems == {"driver": "fail"}
    assert "expected_gpus: 0" in undeclared.check("driver")["remedy"]
    declared = bench.run(nvml_library=missing, expected_gpus=0)
    assert (declared["verdict"], declared["gpus"]) == ("pass", [])


def test_a_gpu_node_declared_as_cpu_only_is_refused(bench):
    assert bench.run(expected_gpus=0).problems == {"gpu_count": "fail"}


def test_rendering_again_keeps_what_a_host_has_mounted(bench):
    mounted = [bench.root / path for path in ("sys/bus/pci/devices", "sys/class/infiniband", "proc/driver", "dev/kmsg")]
    render(bench.root, "h100", faults=["xid"])
    inodes = [path.stat().st_ino for path in mounted]
    render(bench.root, "h100", gpus=2)
    assert [path.stat().st_ino for path in mounted] == inodes
    assert bench.run_as_written(expected_gpus=2).problems == {}
