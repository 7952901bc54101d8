"""What a run that nobody watches needs: results to act on, no false alarm, and no pile of files."""

import json
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock, report, reports_folder
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.simulated_cluster import job, outcomes


def told(run):
    outcome = report.artifacts(run, report.failures(run), "", None)["gpufleet_outcome"]
    written = json.loads(Path(report.write(run, None)["report"]).read_text())
    health = {name: node["health"] for name, node in written["nodes"].items()}
    assert (written["result"], health) == (outcome["result"], outcome["health"])
    return outcome["result"], {name: word for name, word in health.items() if word != "healthy"}


def test_a_bad_node_an_unreachable_one_and_a_run_that_could_not_start_differ(cluster):
    assert told(cluster.play("sweep")) == ("succeeded", {})
    cluster.unreachable.add("n1")
    assert told(cluster.play("sweep")) == ("unreachable nodes", {"n1": "unreachable"})
    cluster.faults["n2"] = "ecc"
    assert told(cluster.play("sweep")) == ("bad nodes", {"n1": "unreachable", "n2": "bad"})
    assert told(cluster.play("sweep", group="typo")) == ("could not start", {})
    cluster.results["resurvey"] = {"failed": True, "msg": "no answer"}
    assert told(cluster.play("sweep", sweep_drain=True))[0] == "stopped"


def test_a_failed_smoke_job_makes_a_bad_node_which_later_sweeps_suspect(cluster):
    cluster.close("n2", "drained")
    cluster.meanwhile["prove"] = lambda: cluster.faults.update(n2="smoke")
    assert told(cluster.play("resume", nodes="n2")) == ("bad nodes", {"n2": "bad"})
    cluster.faults.clear()
    assert told(cluster.play("sweep")) == ("succeeded", {"n2": "suspect"})


@pytest.mark.parametrize("intent", ["drained", "unhealthy", "joining", "removing", "failed"])
def test_a_node_that_is_still_broken_shows_whatever_its_marker(cluster, intent):
    cluster.close("n2", intent)
    cluster.faults["n2"] = "ecc"
    assert (told(cluster.play("sweep", sweep_drain=True)), cluster.changes) == (("bad nodes", {"n2": "bad"}), [])


def test_it_holds_up_no_plan_and_no_repair_is_an_alarm(cluster):
    cluster.close("n2", "drained")
    cluster.faults["n2"] = "ecc"
    assert told(cluster.play("sweep", check=True, sweep_drain=True)) == ("succeeded", {"n2": "bad"})
    cluster.close("n2", "drained", "x (for repair) (work under way) (run abc123)")
    assert told(cluster.play("sweep")) == ("succeeded", {"n2": "bad"})


@pytest.mark.parametrize("workflow", ["remove", "drain"])
def test_nothing_idle_is_no_error_and_a_mistake_still_is(cluster, workflow):
    for name in cluster.members:
        cluster.occupy(name, job(1))
    run = cluster.play(workflow, idle=True, group="p")
    assert (report.failures(run), outcomes(run), "No node is idle" in summary(run)) == ([], {}, True)
    assert "No node is in a group" in cluster.play(workflow, idle=True, group="q").error
    assert "leaves out every" in cluster.play(workflow, idle=True, limit=["ctl"]).error
    assert "fleet_select" in cluster.play(workflow, idle=True, select="h100").error


def test_only_our_own_old_files_are_pruned(cluster, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: cluster.time)
    run = cluster.play("status")
    old = [Path(path) for path in report.write(run, {"format": 1}).values()]
    theirs = [old[0].with_suffix(".json.bak"), old[0].with_name("notes.json"), old[0].with_stem(f"{old[0].stem}-keep")]
    for path in theirs:
        path.touch()

    def left_after(days, **asked):
        cluster.pass_time(days * 86400)
        reports_folder.prune(cluster.play("status", **asked))
        return set(Path(run.report_dir).iterdir())

    assert left_after(29, keep_reports="30d") == left_after(2) == {*old, *theirs}
    assert left_after(0, keep_reports="30d", check=True) == {*old, *theirs}
    assert left_after(0, keep_reports="30d") == set(theirs)


@pytest.mark.parametrize("age", [30, "30", "0d", True, "soon"])
def test_an_age_that_could_delete_every_report_is_refused(cluster, age):
    assert "fleet_keep_reports is" in cluster.play("status", keep_reports=age).error
