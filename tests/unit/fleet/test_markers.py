"""Markers are typed, and change only by compare-and-set."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import marker
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marker import Marker
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from hypothesis import given
from hypothesis import strategies as st
from standins.simulated_cluster import job, outcomes

FLAGS = [marker.HARDWARE, marker.WAS_FAULTY, marker.UNTIL_IT_PASSES, marker.FOR_REPAIR, marker.HELD, marker.UNDER_WAY]
WORDS = st.lists(st.sampled_from([*FLAGS, "(run abc123)", ": ", '"', "\n", "fan", "x" * 200]) | st.text()).map("".join)


@given(st.sampled_from(marker.INTENTS), WORDS, WORDS, st.sets(st.sampled_from(FLAGS)), st.sampled_from(["", "0a1b2c"]))
def test_no_words_can_pass_for_a_flag(intent, actor, why, flags, run):
    text = str(Marker(intent, f"ann{actor}", why, tuple(flags), run))
    read = Marker.parse(text)
    assert (read.intent, set(read.flags), read.run) == (intent, flags, run)
    assert (len(text) < 520, '"' in text, "\n" in text) == (True, False, False)


@pytest.mark.parametrize(
    ("text", "why", "flags"),
    [
        ("gpufleet/1 drained: ann@desk", "", ()),
        ("gpufleet/1 drained: ann (AWX job 7): fan: left", "fan: left", ()),
        ("gpufleet/1 drained: ann: (for repair)", "", (marker.FOR_REPAIR,)),
        ("gpufleet/1 unhealthy: ann: ecc. (hardware fault) (for repair)", "ecc.", (marker.HARDWARE, marker.FOR_REPAIR)),
        (
            "gpufleet/1 joining: ann: x (for repair) (proven, held for resume_nodes)",
            "x",
            (marker.FOR_REPAIR, marker.HELD),
        ),
        ("gpufleet/1 unhealthy: ann: ecc (hardware fault) : reboot issued", "ecc", (marker.HARDWARE,)),
        ("gpufleet/1 drained: ann: not (for repair) yet", "not (for repair) yet", ()),
    ],
)
def test_stored_markers_are_read(text, why, flags):
    assert (Marker.parse(text).why, Marker.parse(text).flags) == (why, flags)


def test_a_reason_that_ends_like_a_repairs_does_not_hand_the_node_to_one(cluster):
    cluster.play("drain", nodes="n1", reason="parts ordered (for repair)")
    cluster.play("repair", group="p")
    assert ("n1" in cluster.did("reboot"), list(cluster.closed)) == (False, ["n1"])


def test_a_reason_that_ends_like_a_sweeps_does_not_let_one_open_the_node(cluster):
    cluster.faults["n1"] = "ecc"
    cluster.play("sweep", sweep_drain=True, reason="(until it passes)")
    cluster.faults.clear()
    cluster.play("sweep", sweep_drain=True)
    assert list(cluster.closed) == ["n1"]


@pytest.mark.parametrize(
    ("found", "said"),
    [
        ("removing: ann", "The scheduler forgot our last marker"),
        ("removing: bob", "Another run has marked it"),
        ("drained: ann", "Another run has marked it"),
        ("removing: ann (work under way) (run 0b)", "Another run has marked it"),
    ],
)
def test_our_own_earlier_marker_is_not_called_another_runs(found, said):
    entry = {"expected": "gpufleet/1 removing: ann (work under way) (run 0a)", "run": "0a"}
    now = Member("n1", open=False, reason=f"gpufleet/1 {found}", intent=found.partition(":")[0])
    lost = Marking("ann", markers={"n1": entry}).lost("n1", now)
    assert (lost["outcome"], lost["cause"].startswith(said)) == ("left out", True)


def test_a_resume_does_not_write_over_a_removal_that_began_after_its_survey(cluster):
    cluster.close("n1", "drained")
    cluster.meanwhile["preflight"] = lambda: cluster.close("n1", "removing")
    assert "Another run has marked it" in report.failures(cluster.play("resume", nodes="n1"))[0]
    assert cluster.closed == {"n1": "removing"}


@pytest.mark.parametrize("step", ["close", "prove", "open"])
def test_a_drain_during_a_resume_holds(cluster, step):
    drains = []
    cluster.close("n1", "drained")
    cluster.meanwhile[step] = lambda: drains.append(cluster.play("drain", nodes="n1", reason="smoke from the PSU"))
    assert (outcomes(cluster.play("resume", nodes="n1")), outcomes(drains[0])) == (
        {"n1": "left out"},
        {"n1": "drained"},
    )
    assert "smoke from the PSU" in cluster.members["n1"].reason


def test_a_drain_that_a_removal_could_undo_fails(cluster):
    cluster.close("n1", "removing")
    assert "being removed" in report.failures(cluster.play("drain", nodes="n1"))[0]


@pytest.mark.parametrize("reason", ["", "OPS-7"])
@pytest.mark.parametrize("intent", ["drained", "unhealthy", "failed", "joining"])
def test_a_drain_keeps_a_finding_and_a_second_one_changes_nothing(cluster, intent, reason):
    cluster.close("n1", intent, "Check ecc (hardware fault)")
    cluster.play("drain", nodes="n1", reason=reason)
    first = cluster.members["n1"].reason
    assert (outcomes(cluster.play("drain", nodes="n1", reason=reason)), cluster.members["n1"].reason) == (
        {"n1": "unchanged"},
        first,
    )
    assert ("Check ecc" in first or intent in ("drained", "joining"), reason in first) == (True, True)
    assert outcomes(cluster.play("add", nodes="n1")) == {"n1": "unchanged"}


def test_taking_over_says_so_and_keeps_the_diagnosis(cluster):
    cluster.write("n1", "NHC: check_fs_mount: /scratch not mounted")
    run = cluster.play("drain", nodes="n1", take_over=True, reason="OPS-7")
    assert (outcomes(run), cluster.closed) == ({"n1": "taken over"}, {"n1": "drained"})
    assert "OPS-7 (taken over from: NHC: check_fs_mount: /scratch not mounted)" in cluster.members["n1"].reason
    assert "/scratch not mounted" in summary(run)
    cluster.occupy("n1", job(1))
    assert outcomes(cluster.play("resume", nodes="n1")) == {"n1": "failed"}


@pytest.fixture
def lifted(cluster):
    """A faulty node that a scheduler's reboot has opened."""
    cluster.close("n1", "unhealthy", "Check ecc (hardware fault)")
    cluster.open_by_hand("n1")
    return cluster


def test_status_and_the_sweep_name_a_faulty_node_that_something_opened(lifted):
    lifted.occupy("n1", job(7))
    assert "n1: It was opened with no proof" in lifted.play("status").obstacles[0]
    problems = report.failures(lifted.play("sweep"))
    assert ("Check ecc" in problems[0], "job 7 (alice) got on" in problems[1]) == (True, True)


@pytest.mark.parametrize("workflow", ["resume", "add"])
def test_it_is_closed_again_and_proven(lifted, workflow):
    lifted.occupy("n1", job(7))
    assert outcomes(lifted.play(workflow, nodes="n1")) == {"n1": "draining"}
    assert lifted.closed == {"n1": "unhealthy"}
    lifted.occupy("n1")
    lifted.open_by_hand("n1")
    assert (report.failures(lifted.play(workflow, nodes="n1")), lifted.did("prove")) == ([], ["n1"])
    assert not lifted.members["n1"].lifted


def test_a_node_that_opens_as_it_reboots_is_closed_again_before_its_smoke_job(cluster):
    cluster.meanwhile["stamp"] = lambda: cluster.open_by_hand("n1")
    assert (outcomes(cluster.play("repair", nodes="n1")), cluster.did("prove")) == ({"n1": "repaired"}, ["n1"])
