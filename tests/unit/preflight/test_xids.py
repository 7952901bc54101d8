import pytest

RECOVERY = "GPU recovery action changed from 0x{} (Something) to 0x{} (Something else)"
SWITCH = "nvidia-nvswitch1: SXid (PCI:0000:06:00.0):"


@pytest.fixture
def machine(bench):
    return bench.build(gpus=2)


@pytest.mark.parametrize(
    ("code", "text", "needs_reset", "status"),
    [
        # k8s-device-plugin issue 1014 lost a GPU to one contained error, and NVSentinel issue 911 a node to Xid 31.
        (94, "Contained: SM (0x1)", False, "warn"),
        (31, "pid=77, name=train, MMU Fault", False, "pass"),
        (45, "pid=77, Ch 00000008", False, "pass"),
        (48, "An uncorrectable double bit error", False, "fail"),
        (95, "Uncontained: FBHUB", False, "fail"),
        (140, "An uncorrectable ECC error", False, "fail"),
        (119, "Timeout waiting for GSP", True, "fail"),
        (119, "Timeout waiting for GSP", False, "warn"),
        (145, "RLW_RX Nonfatal XC0 i0 Link 03", True, "warn"),
        (145, "RLW_RX Fatal XC1 i0 Link 03", True, "fail"),
        (154, RECOVERY.format(0, 2), True, "fail"),
        (154, RECOVERY.format(1, 0), False, "pass"),
        (63, "Row Remapper: New row marked", False, "pass"),
        (94, "Contained: SM (0x1). RST: No, D-RST: Yes", True, "fail"),
        (94, "Contained: SM (0x1). RST: No, D-RST: No", True, "warn"),
        (94, "GSP-RISCV instance 0 unknown fatal error", True, "fail"),
        (145, "pid=77, name=Fatal, RLW_RX Nonfatal XC0 i0 Link 03", True, "warn"),
        (166, "", True, "fail"),
        (167, "PRI REQ Timeout: Reg 0x8", False, "fail"),
        (169, "", False, "fail"),
        (173, "", False, "fail"),
        (175, "Timeout after 6s of waiting for RPC response", False, "fail"),
        (174, "", False, "pass"),
        (176, "PCIe_Correctable_Error Threshold 1 Exceeded", False, "warn"),
        (182, "PCIE_RESET_FAILURE: Classification: 2", True, "fail"),
        (987, "Fatal, from a future driver", True, "fail"),
        (987, "from a future driver", False, "warn"),
    ],
)
def test_grades(bench, machine, code, text, needs_reset, status):
    machine.add_xid(code, text)
    machine.victim["field.230"] = int(needs_reset)
    found, message = bench.check("xid")
    assert found == status
    assert message.startswith(f"GPU 1 (0000:2a:00.0): Xid {code}")


def test_an_unknown_code_is_not_called_harmless(bench, machine):
    machine.add_xid(987)
    assert "can work" not in bench.run().check("xid")["remedy"]


def test_a_driver_that_cannot_say_keeps_the_failure(bench):
    bench.build(gpus=1, faults=["old_driver"]).add_xid(120)
    assert bench.check("xid")[0] == "fail"


def test_a_remap_that_is_still_pending_is_not_waved_through(bench):
    bench.build(gpus=1, faults=["remap_pending"]).add_xid(63)
    assert bench.check("xid")[0] == "warn"


def test_the_last_recovery_action_counts_and_a_fatal_event_stands(bench, machine):
    machine.victim["field.230"] = "!3"
    machine.add_xid(154, RECOVERY.format(0, 1))
    machine.add_xid(154, RECOVERY.format(1, 0))
    assert bench.check("xid")[0] == "pass"
    machine.add_xid(149, "NETIR Fatal")
    machine.add_xid(149, "NETIR Nonfatal")
    assert bench.check("xid")[0] == "fail"


def test_the_table_can_be_overridden(bench, machine):
    machine.add_xid(79)
    machine.add_xid(13, index=0)
    assert bench.check("xid", xids={79: "pass", "13": "Warn"}) == ("warn", "GPU 0 (0000:18:00.0): Xid 13.")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["NVRM: Xid (0000:2A:00): 79, gone"], ("fail", "GPU 1 (0000:2a:00.0): Xid 79")),
        (["NVRM: Xid (PCI:00000003:07:00): 74"], ("fail", "0003:07:00.0: Xid 74")),
        (["NVRM: GPU 0000:2a:00.0: GPU has fallen off the bus."], ("fail", "GPU 1 (0000:2a:00.0): Xid 79")),
        (["NVRM: The NVIDIA GPU 0000:18:00.0\nNVRM: in this system has\nNVRM: fallen off the bus"], ("fail", "GPU 0")),
        (["nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 30"], ("fail", "NVSwitch 0000:06:00.0")),
        (["nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 12028, Non-fatal, Link 3"], ("warn", "NVSwitch 0000:06:00.0")),
        (["NVRM: Xid (PCI:0000:2a:00 GPU-I:05): 48, pid=7, name=a, DBE"], ("fail", "GPU 1 (0000:2a:00.0): Xid 48")),
        (["NVRM: Xid (PCI:0000:2a:00 GPU-I:05 GPU-CI:01): 95, Uncontained"], ("fail", "GPU 1 (0000:2a:00.0): Xid 95")),
        (["NVRM: Xid (PCI:0000:2a:00 GPU-I:05): 31, MMU Fault"], ("pass", "GPU 1 (0000:2a:00.0): Xid 31")),
        (["NVRM: Xid (PCI:0000:2a:00): 45, Ch 08 caused by previous Xid 48"], ("fail", "GPU 1 (0000:2a:00.0): Xid 48")),
        (["NVRM: Xid (PCI:0000:2a:00): 45, Ch 08 caused by previous Xid 31"], ("pass", "GPU 1 (0000:2a:00.0): Xid 45")),
        (["NVRM: Xid (PCI:0000:2a:00): 13, pid=7, name=previous Xid 79, Ch 08"], ("pass", "GPU 1")),
        (
            ["NVRM: GPU at PCI:0000:18:00: GPU-1", "NVRM: Xid (UUID:GPU-2): 79, gone"],
            ("fail", "an unnamed GPU: Xid 79"),
        ),
        (["NVRM: GPU1 report: Xid 119: Timeout"], ("fail", "an unnamed GPU: Xid 119")),
        (["NVRM: Xid (PCI:0000:2a"], ("warn", "A line that looks like an Xid cannot be read: NVRM: Xid (PCI:0000:2a")),
        (["NVRM: Xid (PCI:0000:2a:00): 31, GPU has fallen off the bus"], ("fail", "GPU 1 (0000:2a:00.0): Xid 79")),
        (["NVRM: Xid [2a:00] 48, after Xid 31"], ("warn", "A line that looks like an Xid")),
        (["nvidia-nvswitch1: SXid [06:00.0] #20034"], ("warn", "A line that looks like an Xid")),
        ([f"{SWITCH} 10004, PMGR OVERT Threshold reached. Shutting Down"], ("fail", "NVSwitch 0000:06:00.0")),
        ([f"{SWITCH} 10004, Thermal Slowdown Engaged | Temp higher than WARN Threshold"], ("warn", "NVSwitch")),
        ([f"{SWITCH} 26006, SOE HALTED"], ("fail", "NVSwitch 0000:06:00.0")),
        (["Out of memory: Killed process 77 (Xid)"], ("pass", "No Xid")),
        (["r8169 0000:04:00.0 eth0: RTL8168h, XID 541, IRQ 79"], ("pass", "No Xid")),
    ],
)
def test_line_shapes(bench, machine, lines, expected):
    machine.log += lines
    status, message = bench.check("xid")
    assert (status, message[: len(expected[1])]) == expected


def test_either_log_may_hold_what_the_other_lost(bench, machine):
    """NVSentinel issues 1532 and 1417."""
    machine.first_log_record = 5000
    bench.programs.answer("journalctl --dmesg --boot", "NVRM: Xid (PCI:0000:18:00): 79, gone\n")
    machine.add_xid(48)
    status, message = bench.check("xid")
    assert (status, "Xid 79" in message, "Xid 48" in message) == ("fail", True, True)


def test_a_log_with_a_gap_never_passes(bench, machine):
    machine.first_log_record = 5000
    assert bench.check("xid")[0] == "warn"
    (bench.root / "dev/kmsg").unlink()
    bench.programs.answer("journalctl", "")
    assert bench.run_as_written().problems == {"xid": "warn"}
    bench.programs.answer("journalctl", "Linux version 6.8\n")
    assert bench.run_as_written().problems == {}


def test_the_log_is_read_when_the_driver_is_gone(bench):
    bench.build(gpus=1, faults=["xid", "driver_not_loaded"])
    assert bench.run().problems == {"driver": "fail", "xid": "fail"}


@pytest.mark.parametrize(
    ("oldest", "status"), [("eno1: link is up", "warn"), ("NVRM: loading NVIDIA UNIX x86_64 Kernel Module", "pass")]
)
def test_a_rotated_journal_does_not_close_the_gap(bench, machine, oldest, status):
    machine.first_log_record, machine.log = 5000, ["veth3: entered promiscuous mode"]
    bench.programs.answer("journalctl", f"{oldest}\n")
    assert bench.check("xid")[0] == status


def test_the_result_has_what_the_history_and_a_vendor_need(bench, machine):
    for text in ("first", "second"):
        machine.add_xid(13, text)
    result = bench.run()
    assert result["xids"]["logged"] == [{"pci_address": "0000:2a:00.0", "code": 13, "count": 2, "last": "second"}]
    assert len({gpu["serial"] for gpu in result["gpus"]}) == 2
    assert result["gpus"][0]["counters"]["ecc_uncorrected"] == 0
