import os

import pytest


@pytest.fixture(autouse=True)
def machine(bench):
    return bench.build("t4", gpus=2)


def test_the_operators_words_stay_text(bench):
    found = bench.check("active_command", active_command="/bin/echo '$(reboot); a|b' $HOME *")
    assert found == ("pass", "/bin/echo succeeded: $(reboot); a|b $HOME *.")


def test_a_failing_or_missing_command(bench):
    failing = ["/bin/sh", "-c", "echo 12 GB/s is too slow; exit 3"]
    assert bench.check("active_command", active_command=failing) == (
        "fail",
        "/bin/sh exited with 3: 12 GB/s is too slow.",
    )
    assert bench.check("active_command", active_command="/no/burn") == ("fail", "/no/burn is not installed.")


def test_a_command_that_overruns_is_ended_with_its_workers(bench):
    os.mkfifo(bench.root / "held")
    held = os.open(bench.root / "held", os.O_RDONLY | os.O_NONBLOCK)
    command = ["/bin/sh", "-c", 'sleep 600 >"$0" 2>&1 & wait', str(bench.root / "held")]
    found = bench.check("active_command", active_command=command, active_timeout=0.5)
    assert found == ("fail", "/bin/sh did not finish in 0.5 s.")
    os.set_blocking(held, True)
    assert os.read(held, 1) == b""
    os.close(held)


@pytest.mark.parametrize(
    ("faults", "options"),
    [([], {"check_mode": True}), ([], {"in_service": True}), (["ecc"], {}), ([], {"skip": "active"})],
)
def test_nothing_is_started_when_it_should_not_be(bench, faults, options):
    bench.build("t4", faults=faults)
    result = bench.run(active_command="/bin/true", dcgm_level=1, container_image="cuda", **options)
    assert {result.check(name)["status"] for name in ("active_command", "dcgm_diag", "gpu_container")} == {"skip"}
    assert bench.programs.calls == []


def test_errors_that_the_load_brings_out_are_caught(bench):
    break_memory = ["/bin/sed", "-i", "s/^1.ecc_errors=.*/1.ecc_errors=0 2 0 2/", str(bench.root / "nvml.conf")]
    assert bench.run(active_command=break_memory).problems == {"ecc": "fail"}


def test_an_xid_that_the_load_brings_out_is_returned_for_the_history(bench):
    line = "4,9999,1,-;NVRM: Xid (PCI:0000:3b:00): 48, pid=1, name=burn, DBE"
    result = bench.run(active_command=["/bin/sh", "-c", f"echo '{line}' >>{bench.root}/dev/kmsg"])
    assert (result.problems, [one["code"] for one in result["xids"].get("logged", ())]) == ({"xid": "fail"}, [48])
