import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import stamp
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.simulated_cluster import Cluster, Killed, job, outcomes


@pytest.fixture
def tasks(tmp_path):
    path = tmp_path / "upgrade.yml"
    path.write_text("- command: upgrade 570\n")
    return path


def test_it_rolls_one_node_and_then_as_many_as_the_budget_allows(cluster):
    run = cluster.play("repair", group="p")
    assert [len(batch) for batch in cluster.batches] == [1, 2, 2, 2, 1]
    assert (cluster.did("reboot"), cluster.most_out, cluster.closed) == (cluster.hosts, 2, {})
    assert set(outcomes(run).values()) == {"repaired"}


def test_nodes_that_are_out_go_first_and_the_longest_jobs_last(cluster):
    cluster.occupy("n1", job(1))
    cluster.occupy("n2", job(2, "2027-01-01T00:00:00"))
    cluster.close("n4", "unhealthy")
    cluster.play("repair", nodes="n[1-4]", max_unavailable=1, on_timeout="force")
    assert cluster.did("reboot") == ["n4", "n3", "n2", "n1"]


def test_a_rerun_repeats_no_finished_node_and_another_reason_is_another_repair(cluster):
    cluster.play("repair", nodes="n1", reason="first")
    assert outcomes(cluster.play("repair", nodes="n1,n2", reason="first")) == {"n1": "unchanged", "n2": "repaired"}
    cluster.play("repair", nodes="n1", reason="second")
    assert cluster.did("reboot") == ["n1", "n2", "n1"]


def test_changed_tasks_are_another_repair_and_other_line_ends_are_not(cluster, tasks):
    for text in ("- command: upgrade 570\n", "\ufeff-   command: upgrade 570\r\n\r\n", "- command: upgrade 580\n"):
        tasks.write_text(text)
        cluster.play("repair", nodes="n1", repair="tasks", repair_tasks=str(tasks), reason="OPS-1")
    assert (cluster.did("repair_tasks"), cluster.did("reboot")) == (["n1", "n1"], [])


def test_a_node_that_broke_since_is_repaired_despite_its_stamp(cluster):
    cluster.play("repair", nodes="n1")
    cluster.close("n1", "unhealthy", "Check ecc (hardware fault)")
    cluster.dies_after = len(cluster.changes) + 1
    with pytest.raises(Killed):
        cluster.play("repair", nodes="n1")
    run = cluster.play("repair", nodes="n1")
    assert (cluster.did("reboot"), cluster.closed) == (["n1", "n1"], {})
    assert "hardware fault" in run.notes[0]


@pytest.mark.parametrize("changes", range(1, 15))
def test_after_a_kill_the_same_command_finishes(cluster, changes):
    cluster.members = {name: cluster.members[name] for name in ("n1", "n2")}
    cluster.dies_after = changes
    with pytest.raises(Killed):
        cluster.play("repair", group="p")
    unstamped = [name for name in cluster.members if name not in cluster.stamps]
    cluster.changes, cluster.dies_after = [], None
    assert not report.failures(cluster.play("repair", group="p"))
    assert (cluster.did("reboot"), cluster.closed, cluster.most_out) == (unstamped, {}, 1)


def test_it_stops_when_a_node_comes_back_bad_and_tries_that_one_first_next_time(cluster):
    cluster.after_reboot["n2"] = "driver"
    run = cluster.play("repair", group="p")
    assert list(outcomes(run).values()) == ["repaired", "failed", "repaired", *["pending"] * 5]
    assert cluster.closed == {"n2": "unhealthy"}
    cluster.play("repair", group="p")
    assert cluster.did("reboot") == ["n1", "n2", "n3", "n2"]


def test_a_group_roll_leaves_what_was_closed_for_its_own_reason(cluster):
    cluster.close("n3", "unhealthy", "Check ecc (hardware fault)")
    run = cluster.play("repair", group="p")
    assert ("n3" in cluster.did("reboot"), cluster.closed, cluster.most_out) == (False, {"n3": "unhealthy"}, 2)
    assert report.failures(run)[0].startswith("n3: It is closed already")


@pytest.mark.parametrize(
    ("policy", "outcome", "succeeds", "closed"),
    [
        ("fail", "draining", False, True),
        ("detach", "draining", True, True),
        ("resume", "reopened", False, False),
        ("force", "repaired", True, False),
    ],
)
def test_a_busy_node_is_rebooted_only_by_force(cluster, policy, outcome, succeeds, closed):
    cluster.occupy("n1", job(1))
    run = cluster.play("repair", nodes="n1", on_timeout=policy)
    assert (outcomes(run)["n1"], not report.failures(run), "n1" in cluster.closed) == (outcome, succeeds, closed)
    assert bool(cluster.did("reboot")) == (policy == "force")


def test_a_job_that_gets_on_during_the_tasks_is_not_rebooted_away(cluster, tasks, monkeypatch):
    monkeypatch.setattr(Cluster, "_repair_tasks", lambda *_: cluster.occupy("n1", job(1)) or {}, raising=False)
    run = cluster.play("repair", nodes="n1", repair_tasks=str(tasks))
    assert (outcomes(run), cluster.did("reboot")) == ({"n1": "draining"}, [])


def test_a_node_that_is_closed_while_it_waits_for_its_wave_is_left_alone(cluster, monkeypatch):
    monkeypatch.setattr(Cluster, "_prove", lambda *_: cluster.close("n2", "unhealthy", "Check ecc") or {})
    run = cluster.play("repair", nodes="n[1-3]")
    assert outcomes(run) == {"n1": "repaired", "n2": "left out", "n3": "repaired"}
    assert (cluster.did("reboot"), cluster.members["n2"].reason[-9:]) == (["n1", "n3"], "Check ecc")


def test_held_nodes_stay_closed_and_are_not_repaired_twice(cluster):
    for _again in range(2):
        cluster.play("repair", nodes="n1,n2", open=False, reason="OPS-1")
    assert (cluster.did("reboot"), cluster.closed) == (["n1", "n2"], dict.fromkeys(("n1", "n2"), "joining"))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "No node is selected"),
        ({"nodes": "n9"}, "not in the cluster"),
        ({"nodes": "n1", "repair": "tasks"}, "fleet_repair_tasks is not set"),
        ({"nodes": "n1", "repair_tasks": "absent.yml"}, "fleet_repair_tasks cannot be read"),
        ({"nodes": "n1", "repair": "Replace"}, "cannot replace"),
        ({"nodes": "n1", "max_unavailable": 1}, "fleet_max_unavailable=2"),
        ({"nodes": "n[1-3]", "open": False}, "fleet_max_unavailable=4"),
    ],
)
def test_refuses_before_any_change(cluster, variables, message):
    cluster.close("n8", "drained")
    assert message in cluster.play("repair", **variables).error
    assert cluster.changes == []


def test_it_leaves_somebody_elses_drain_and_an_unfinished_add_or_removal(cluster):
    cluster.set("n1", open=False, foreign=True, reason="fan")
    cluster.close("n2", "removing")
    cluster.close("n3", "failed")
    assert set(outcomes(cluster.play("repair", nodes="n[1-3]")).values()) == {"failed"}
    assert cluster.changes == []


@pytest.mark.parametrize("content", [b"", b"[1]", b"{", b'{"format": 2, "id": "a"}'])
def test_a_stamp_that_is_not_understood_is_none(tmp_path, monkeypatch, content):
    monkeypatch.setattr(stamp, "PATH", tmp_path / "repair.json")
    stamp.PATH.write_bytes(content)
    assert stamp.read() == {}
    stamp.write({"id": "a"}, False)
    assert stamp.read() == {"id": "a"}


def test_the_stamp_that_is_written_before_a_reboot_counts_only_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(stamp, "PATH", tmp_path / "repair.json")
    monkeypatch.setattr(stamp, "BOOT_ID", tmp_path / "boot_id")
    stamp.BOOT_ID.write_text("first\n")
    stamp.write({"id": "a", "before_reboot": True}, False)
    assert stamp.read() == {}
    stamp.BOOT_ID.write_text("second\n")
    assert stamp.read() == {"id": "a"}


def test_a_rerun_takes_no_further_node_while_the_last_one_is_unreachable(cluster):
    cluster.meanwhile["reboot"] = lambda: cluster.unreachable.add("n1")
    cluster.play("repair", group="p")
    run = cluster.play("repair", group="p")
    assert (list(outcomes(run).values()), cluster.did("reboot")) == (["failed", *["pending"] * 7], [])


def test_only_one_node_goes_until_one_has_come_through(cluster):
    cluster.meanwhile["close"] = lambda: cluster.occupy("n1", job(1))
    run = cluster.play("repair", nodes="n[1-4]", on_timeout="resume", max_unavailable=3)
    assert outcomes(run) == {"n1": "reopened", **dict.fromkeys(("n2", "n3", "n4"), "repaired")}
    assert cluster.batches == [["n2"], ["n3", "n4"], ["n1"]]


def test_a_plan_that_holds_nodes_still_says_that_it_repairs_them(cluster):
    assert outcomes(cluster.play("repair", check=True, nodes="n1", open=False)) == {"n1": "would repair"}


@pytest.mark.parametrize(("before", "after"), [("", "ecc"), ("Check ecc (hardware fault)", "mounts")])
def test_a_rerun_warns_of_a_hardware_fault_that_the_second_reboot_hides(cluster, before, after):
    cluster.close("n1", "unhealthy", before)
    cluster.after_reboot["n1"] = after
    cluster.play("repair", nodes="n1")
    cluster.after_reboot.clear()
    assert "n1 had a hardware fault" in " ".join(cluster.play("repair", group="p").notes)
