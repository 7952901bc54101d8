"""What counts as a fault, and what becomes of a node that has too many."""

import re
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import marker
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import reports_folder
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._history.hardware import gpu_id
from standins.simulated_cluster import outcomes

DAY = 86400
OFFENDER = "repeat offender"
OF_N1, OF_N2 = gpu_id("GPU-00000000-n1-1"), gpu_id("GPU-00000000-n2-1")


def test_the_third_fault_keeps_it_closed_until_a_person_clears_it(fleet):
    assert outcomes(fleet.break_down("n1", 2)) == {"n1": "repaired"}
    run = fleet.break_down("n1")
    assert (outcomes(run), run.nodes["n1"].failed) == ({"n1": OFFENDER}, True)
    assert "3 faults in 7d" in run.nodes["n1"].detail
    assert "fleet_clear_faults=true" in run.nodes["n1"].remedy
    assert fleet.members["n1"].flagged(marker.REPEAT_OFFENDER)
    assert outcomes(fleet.play("resume", nodes="n1", clear_faults="yes")) == {"n1": "resumed"}
    assert outcomes(fleet.break_down("n1", 2)) == {"n1": "repaired"}


def test_a_plan_carries_whether_faults_are_cleared(fleet):
    fleet.break_down("n1", 3)
    fleet.close("n2", "drained")
    assert "fleet_clear_faults" in fleet.play("resume", plan=fleet.plan("resume", nodes="n2"), clear_faults=True).error
    assert outcomes(fleet.play("resume", plan=fleet.plan("resume", nodes="n1", clear_faults=True))) == {"n1": "resumed"}


@pytest.mark.parametrize(
    ("workflow", "variables"),
    [
        ("sweep", {"sweep_drain": True}),
        ("resume", {}),
        ("resume", {"batch": ["n1"], "take_over": True, "clear_faults": True}),
        ("add", {"take_over": True, "clear_faults": True}),
        ("repair", {}),
    ],
)
@pytest.mark.parametrize("has_history", [True, False])
def test_nothing_else_opens_it_however_long_ago_that_was(fleet, workflow, variables, has_history):
    fleet.break_down("n1", 3)
    fleet.pass_time(30 * DAY)
    fleet.documents = fleet.documents if has_history else {}
    run = fleet.play(workflow, **({} if "batch" in variables else {"nodes": "n1"}), **variables)
    assert (run.error, fleet.members["n1"].flagged(marker.REPEAT_OFFENDER)) == ("", True)


def test_a_removed_offender_joins_closed_and_a_check_says_so(fleet):
    fleet.break_down("n1", 3)
    fleet.play("remove", nodes="n1")
    fleet.pass_time(30 * DAY)
    assert outcomes(fleet.play("add", check=True, nodes="n1")) == {"n1": OFFENDER}
    assert outcomes(fleet.play("add", nodes="n1")) == {"n1": OFFENDER}
    assert fleet.closed == {"n1": "unhealthy"}


def test_an_offender_does_not_stop_a_roll(fleet):
    fleet.break_down("n1", 2)
    fleet.faults["n1"] = "ecc"
    fleet.play("sweep")
    assert outcomes(fleet.play("repair", group="p")) == {**dict.fromkeys(fleet.hosts, "repaired"), "n1": OFFENDER}
    assert "finished" in fleet.stamps["n2"]


def test_faults_that_are_far_apart_do_not_add_up(fleet):
    fleet.break_down("n1", 2)
    fleet.pass_time(6 * DAY)
    assert outcomes(fleet.break_down("n1")) == {"n1": "repaired"}


def test_a_fault_that_every_sweep_sees_is_one(fleet):
    fleet.faults["n1"] = "ecc"
    for _ in range(4):
        fleet.play("sweep")
    assert len(fleet.events("n1", "fault")) == 1


@pytest.mark.parametrize(
    "faults", [{"n1": "mounts"}, {"n1": "gpu_count"}, dict.fromkeys(("n1", "n2", "n3", "n4"), "ecc")]
)
@pytest.mark.parametrize("drains", [True, False])
def test_a_failure_that_is_not_the_nodes_is_none(fleet, faults, drains):
    fleet.faults.update(faults)
    assert fleet.play("sweep", sweep_drain=drains).nodes["n1"].failed
    assert fleet.events("n1", "fault") == []


def test_a_swapped_gpu_starts_clean_and_a_moved_one_keeps_its_record(fleet):
    fleet.break_down("n1", 2)
    fleet.gpus["n1"][1], fleet.gpus["n2"][1] = fleet.gpus["n2"][1], fleet.gpus["n1"][1]
    assert outcomes(fleet.break_down("n1")) == {"n1": "repaired"}
    assert outcomes(fleet.break_down("n2")) == {"n2": OFFENDER}
    assert [event["text"] for event in fleet.events("n1", "hardware")] == [f"out: {OF_N1}; in: {OF_N2}"]


def test_a_gpu_that_has_fallen_off_the_bus_gets_its_fault(fleet):
    fleet.play("sweep")
    fleet.gpus["n1"].pop()
    fleet.faults["n1"] = "gpu_count"
    fleet.play("sweep")
    assert [event.get("gpus") for event in fleet.events("n1")] == [[OF_N1]]


@pytest.mark.parametrize(
    ("sightings", "faults"),
    [([(0, 1), (0, 2), (0, 3)], 1), ([(0, 5), (0, 5), (0, 5)], 0), ([(1, 1), (0, 1), (0, 2), (0, 3)], 0)],
)
def test_an_applications_xid_counts_if_it_returns_on_one_gpu_alone(fleet, sightings, faults):
    for index, count in sightings:
        logged = [{"pci_address": f"0000:0{index}:00.0", "code": 13, "count": count, "last": ""}]
        fleet.results["preflight"] = {"node": {"xids": {"boot": "b", "logged": logged}}}
        fleet.play("sweep", nodes="n1")
    assert len(fleet.events("n1", "fault")) == faults


def test_the_evidence_is_in_a_file_and_in_the_report(fleet):
    run = fleet.break_down("n1", 3)
    text = Path(run.report_dir, f"{run.started.replace(':', '')}-n1-evidence.txt").read_text()
    assert f"Evidence for the vendor of n1:\n{text.strip()}" in run.notes
    assert ("serial Sn1-1" in text, "ecc_uncorrected 3" in text, text.count("UTC  fault")) == (True, True, 3)


def test_old_evidence_goes_with_its_report_unless_it_is_renamed(fleet):
    (evidence,) = Path(fleet.break_down("n1", 3).report_dir).glob("*evidence*")
    renamed = evidence.with_stem(f"{evidence.stem}-keep")
    renamed.touch()
    fleet.pass_time(31 * 86400)
    reports_folder.prune(fleet.play("status", keep_reports="30d"))
    assert list(evidence.parent.iterdir()) == [renamed]


def test_a_failed_job_across_nodes_is_no_common_cause_of_two_faults(fleet):
    fleet.faults.update(n1="pcie", n2="pcie")
    fleet.results["benchmark"] = {"links_error": "no mpirun"}
    fleet.play("benchmark", sweep_max_failing=2)
    assert [len(fleet.events(name, "fault")) for name in ("n1", "n2")] == [1, 1]


def test_a_release_that_lacks_the_flag_reads_the_marker(fleet, monkeypatch):
    fleet.break_down("n1", 3)
    older = marker._MARKER.pattern.replace(f"{re.escape(marker.REPEAT_OFFENDER)}|", "")
    monkeypatch.setattr(marker, "_MARKER", re.compile(older))
    found = marker.Marker.parse(fleet.members["n1"].reason)
    assert (found.intent, found.flags, found.why.endswith("(repeat offender)")) == ("unhealthy", (), True)


@pytest.mark.parametrize(("limit", "outcome"), [(" 0 IN 2 Days", OFFENDER), (0, OFFENDER), ("1/1w", "repaired")])
def test_the_limit_as_people_type_it(fleet, limit, outcome):
    fleet.break_down("n1")
    assert outcomes(fleet.play("repair", nodes="n1", max_faults=limit)) == {"n1": outcome}


@pytest.mark.parametrize("limit", ["many", "2 in 7", "2 in 0d", "-1", True, "99 in 7d", "2 in 7 moons"])
def test_a_bad_limit_is_refused(fleet, limit):
    assert "fleet_max_faults is" in fleet.play("repair", nodes="n1", max_faults=limit).error


@pytest.mark.parametrize(("check", "faults"), [("driver", 0), ("gpu_count", 0), ("ecc", 1)])
@pytest.mark.parametrize("workflow", ["drain", "repair"])
def test_what_maintenance_takes_apart_is_no_fault(fleet, workflow, check, faults):
    _run, steps = fleet.start(workflow, nodes="n1")
    next((step for step in steps if step == "reboot"), None)
    fleet.faults["n1"], fleet.gpus["n1"] = check, []
    assert outcomes(fleet.play("sweep", sweep_drain=True))["n1"] == "still unhealthy"
    assert len(fleet.events("n1", "fault")) == faults
