"""Nodes that somebody else closed: in a sweep, and with fleet_take_over_reasons in every workflow."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report, taking_over
from ansible_collections.gpufleet.cluster.plugins.plugin_utils.platform import Occupancy
from standins.simulated_cluster import Cluster, job, outcomes

KILL, NHC = "Kill task failed", "NHC: check_fs_mount"


class Shared(Cluster):
    """It closes nodes in the calls that a platform gets."""

    def _close(self, run, given):
        def closing(nodes):
            return Occupancy.of(Cluster._close(self, run, {"nodes": nodes.names, "markers": nodes.each("marker")}))

        return vars(taking_over.close(run, given["batch"], closing)) if run.due("close") else super()._close(run, given)


@pytest.fixture
def cluster():
    cluster = Shared()
    cluster.write("n1", KILL)
    cluster.write("n2", NHC)
    return cluster


@pytest.mark.parametrize("asked", [{}, {"sweep_drain": True}, {"take_over": True}])
def test_a_sweep_reports_on_them_and_changes_nothing(cluster, asked):
    cluster.faults["n2"] = "ecc"
    run = cluster.play("sweep", **asked)
    assert (outcomes(run)["n1"], outcomes(run)["n2"], cluster.changes) == ("unchanged", "still unhealthy", [])
    assert "passes" in run.nodes["n1"].detail
    assert report.failures(run) == [f"n2: Check ecc: broken. It is closed: {NHC}. Mend it."]
    assert not any("taken over" in note for note in run.notes)


def test_one_that_is_down_or_off_does_not_fail_a_sweep(cluster):
    cluster.unreachable |= {"n1", "n2"}
    cluster.set("n2", dormant=True)
    run = cluster.play("sweep", sweep_drain=True, take_over=True)
    health = report.artifacts(run, [], "", None)["gpufleet_outcome"]["health"]
    assert (report.failures(run), cluster.changes, health["n1"], "n2" in health) == ([], [], "unreachable", False)


def test_a_sweep_proves_and_opens_the_one_whose_reason_matches(cluster):
    cluster.play("sweep", sweep_drain=True, take_over_reasons="kill  TASK")
    assert (cluster.did("prove"), cluster.closed, cluster.members["n2"].reason) == (["n1"], {"n2": None}, NHC)


def test_a_busy_one_stays_theirs(cluster):
    cluster.occupy("n1", job(1))
    cluster.play("sweep", sweep_drain=True, take_over_reasons=KILL)
    assert cluster.changes == []


def test_one_that_fails_gets_our_finding_and_keeps_their_words(cluster):
    cluster.faults["n1"] = "ecc"
    cluster.play("sweep", sweep_drain=True, take_over_reasons=KILL)
    assert cluster.members["n1"].reason.endswith(f"Check ecc: broken. (taken over from: {KILL}) (hardware fault)")


@pytest.mark.parametrize("both", [{}, {"take_over": True}])
@pytest.mark.parametrize(
    ("workflow", "done"), [("drain", "taken over"), ("resume", "resumed"), ("repair", "repaired"), ("add", "added")]
)
def test_every_workflow_adopts_only_the_one_that_matches(cluster, workflow, done, both):
    run = cluster.play(workflow, nodes="n1,n2", take_over_reasons=["other", KILL], **both)
    assert (outcomes(run)["n1"], cluster.members["n1"].foreign, cluster.members["n2"].reason) == (done, False, NHC)


def test_so_do_the_roles(cluster):
    assert list(cluster.role("drain", "n1", "n2", take_over_reasons=KILL)) == ["n2"]


def test_a_saved_plan_carries_the_reasons(cluster):
    plan = cluster.plan("sweep", sweep_drain=True, take_over_reasons=KILL)
    assert "the plan was made with" in cluster.play("sweep", plan=plan, take_over_reasons="NHC").error
    assert outcomes(cluster.play("sweep", plan=plan)) == {"n1": "resumed"}


@pytest.mark.parametrize("workflow", ["drain", "resume", "sweep"])
def test_a_reason_that_changes_after_the_survey_stays(cluster, workflow):
    cluster.meanwhile["close"] = lambda: cluster.write("n1", "bad DIMM")
    cluster.play(workflow, nodes="n1", sweep_drain=True, take_over_reasons=KILL)
    assert cluster.members["n1"].reason == "bad DIMM"


def test_it_overrules_no_other_run(cluster):
    cluster.write("n1", f"gpufleet/1 drained: me: {KILL} (for repair) (work under way) (run abc123)")
    run = cluster.play("resume", nodes="n1", take_over=True, take_over_reasons=KILL)
    assert ("is at work on it" in run.nodes["n1"].detail, cluster.changes) == (True, [])


@pytest.mark.parametrize("empty", [[], [""], [" "], ","])
def test_an_empty_list_is_not_all(cluster, empty):
    assert outcomes(cluster.play("resume", nodes="n1", take_over_reasons=empty)) == {"n1": "failed"}
    assert "is empty" in cluster.play("resume", nodes="n1", take_over=True, take_over_reasons=empty).error


def test_a_platform_takes_over_only_that_node(toy):
    toy.change("n1", reason=KILL)
    toy.change("n2", reason=NHC)
    done = toy.run("drain_nodes", nodes="n1,n2", take_over_reasons=KILL)
    assert (done.outcomes, toy.closed["n2"]) == ({"n1": "taken over", "n2": "unchanged"}, NHC)
    assert toy.closed["n1"].startswith("gpufleet/1 drained")
