import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight import selection
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.options import ARGUMENT_SPEC, validate_options
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.runner import CHECKS
from hypothesis import given, settings
from hypothesis import strategies as st


def test_every_name_is_a_check_on_the_node_unless_it_needs_the_cluster():
    of_the_playbooks = ("peers", "advertised", "gpu_speed", "link_speed")
    assert list(CHECKS) == [name for name in selection.NAMES if name not in of_the_playbooks]


def test_options_as_people_type_them():
    typed = {
        "platform": " Slurm ",
        "expected_gpus": "8",
        "fail_on": "WARN",
        "in_service": "yes",
        "checks": "GPU, Row-Remap\r\nhost",
        "regrade": {"PCIe": "Fail", "clock": ""},
        "thresholds": {"min_cpus": "4", "min_driver": "", "max_temperature": None},
        "container_runtime": "CRI-O",
        "dcgm_level": "",
    }
    plain = {
        "platform": "slurm",
        "expected_gpus": 8,
        "fail_on": "warn",
        "in_service": True,
        "checks": ["gpu", "row_remap", "host"],
        "regrade": {"pcie": "fail"},
        "thresholds": {"min_cpus": 4},
        "container_runtime": "crio",
    }
    assert validate_options(typed) == validate_options(plain)
    assert validate_options(dict.fromkeys(ARGUMENT_SPEC, "")) == validate_options({})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"skip": ["nvlinks"]}, "Did you mean nvlink?"),
        ({"regrade": {"heat": "warn"}}, "regrade names 'heat'"),
        ({"regrade": {"ecc": "ignore"}}, "warn, fail"),
        ({"checks": ["ecc"], "skip": ["gpu"]}, "nothing to check"),
        ({"expected_gpu": 8}, "expected_gpu"),
        ({"expected_gpus": "eight"}, "expected_gpus"),
        ({"expected_gpus": -1}, "0 or more"),
        ({"timeout": 0}, "above 0"),
        ({"platform": "pbs"}, "slurm, kubernetes, openpai"),
        ({"thresholds": {"max_temp": 80}}, "max_temperature"),
        ({"thresholds": {"min_driver": 550.90}}, "Quote it"),
        ({"thresholds": {"min_cuda": "latest"}}, "not a version"),
        ({"xids": {"gsp": "warn"}}, "the Xid's number"),
        ({"xids": {79: "ok"}}, "pass, warn, reset, fail"),
        ({"baseline": "h100.json"}, "lookup"),
        ({"baseline": {"version": 1, "gpu_count": "many"}}, "not a profile"),
        ({"reach": ["ctl"]}, "host:port"),
        ({"reach": ["ctl:99999"]}, "host:port"),
        ({"registry": "ftp://mirror"}, "a host or a URL"),
        ({"mounts": ["home"]}, "absolute"),
        ({"supported_os": ["22.04"]}, "rocky 9"),
        ({"container_image": "--privileged"}, "image reference"),
        ({"active_command": "burn 60 | tee log"}, "sh -c"),
        ({"active_command": "burn 60 2>&1"}, "sh -c"),
        ({"active_command": "burn 'sixty"}, "closing quotation"),
        ("expected_gpus=8", "not a dictionary"),
    ],
)
def test_bad_options_name_the_cause(options, words):
    with pytest.raises(FleetError) as caught:
        validate_options(options)
    assert words in str(caught.value)
    assert caught.value.remedy


def test_a_registrys_password_is_refused_without_being_repeated():
    with pytest.raises(FleetError, match="credentials") as caught:
        validate_options({"registry": "https://ci:hunter2@registry.example"})
    assert "hunter2" not in str(caught.value)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
KEYS = st.sampled_from(["min_driver", "min_cpus", "max_disk_percent", "ecc", "version", 79])
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(KEYS, SCALARS, max_size=2)


@settings(derandomize=True, deadline=None, max_examples=600, database=None)
@given(st.sampled_from(sorted(ARGUMENT_SPEC)), VALUES)
def test_any_value_is_accepted_or_explained(name, value):
    try:
        outcome = validate_options({name: value}).fail_on
    except FleetError as error:
        outcome = error.remedy
    assert outcome


def test_checks_and_skip_take_names_and_groups(bench):
    bench.build(faults=["ecc"])
    result = bench.run(checks=["driver", "ecc", "fabric", "reach"], skip=["ecc", "acs"])
    assert [(check["name"], check["status"]) for check in result["checks"]] == [
        ("driver", "pass"),
        ("ecc", "skip"),
        ("infiniband", "pass"),
        ("efa", "skip"),
        ("peermem", "pass"),
        ("acs", "skip"),
        ("reach", "skip"),
    ]


def test_a_checks_own_grade_beats_its_groups(bench):
    bench.build(faults=["ecc", "persistence_off", "throttled"])
    result = bench.run(regrade={"persistence": "fail", "ecc": "fail", "gpu": "warn"})
    assert result.problems == {"ecc": "fail", "persistence": "fail", "throttling": "warn"}


def test_fail_on_decides_and_the_failure_carries_the_result(bench):
    bench.build("t4", faults=["persistence_off"])
    assert bench.run(fail_on="fail")["verdict"] == "warn"
    with pytest.raises(FleetError, match=r"\[persistence\] GPU 3") as caught:
        bench.run(fail_on="warn")
    result = caught.value.as_result()
    assert (result["verdict"], len(result["gpus"]), result["profile"]["model"]) == ("warn", 4, "Tesla T4")


@pytest.mark.parametrize(
    ("options", "statuses", "verdict"),
    [
        ({}, ["warn"], "warn"),
        ({"regrade": {"compare": "fail"}}, ["fail"], "fail"),
        ({"skip": ["peers"]}, ["skip"], "pass"),
        ({"checks": ["gpu"]}, [], "pass"),
    ],
)
def test_a_check_made_on_the_control_node_obeys_the_options(options, statuses, verdict):
    peers = {"name": "peers", "status": "warn", "message": "Differs.", "remedy": "Align it."}
    checks = selection.apply_options([peers], validate_options(options))
    assert ([check["status"] for check in checks], selection.verdict_of(checks)) == (statuses, verdict)


def test_a_saved_baseline_may_be_given_whole():
    saved = '\ufeff{"format": 1,\r\n"profiles": [{"version": 1, "model": "H100"}]}'
    assert validate_options({"baseline": saved}).baseline == {"the baseline": {"version": 1, "model": "H100"}}
