"""The roles drain and resume in an operator's play, on the simulated cluster."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import in_a_play
from standins.simulated_cluster import Killed, job


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    """Begins another ansible-playbook. The earlier one has ended, unless it `goes_on`."""
    running, last = {1}, [1]
    monkeypatch.setattr(in_a_play.os, "getppid", lambda: last[-1])
    monkeypatch.setattr(in_a_play, "is_running", running.__contains__)

    def begin(goes_on=False):
        running.difference_update(() if goes_on else last[-1:])
        last.append(len(last) + 1)
        running.add(last[-1])

    return begin


def test_a_batch_is_closed_and_empty_between_the_two_and_then_proven(cluster):
    assert cluster.role("drain", "n1", "n2") == {}
    assert cluster.closed == {"n1": "drained", "n2": "drained"}
    assert cluster.role("resume", "n1", "n2") == {}
    assert (cluster.closed, cluster.did("prove")) == ({}, ["n1", "n2"])


@pytest.mark.parametrize("policy", ["fail", "detach", "resume"])
def test_a_host_that_is_still_busy_fails_and_the_other_goes_on(cluster, policy):
    cluster.occupy("n1", job(7))
    failed = cluster.role("drain", "n1", "n2", on_timeout=policy)
    assert (list(failed), "job 7" in failed["n1"]) == (["n1"], True)
    assert ("n1" in cluster.closed) is (policy != "resume")


def test_force_ends_the_job_and_lets_the_host_go_on(cluster):
    cluster.occupy("n1", job(7))
    assert (cluster.role("drain", "n1", on_timeout="force"), cluster.members["n1"].jobs) == ({}, [])


def test_work_that_only_the_machine_knows_of_fails_its_host(cluster):
    cluster.stray_work["n1"] = [job(7)]
    assert "the machine still runs" in cluster.role("drain", "n1")["n1"]


def test_a_wrong_address_fails_its_host_before_anything_closes(cluster):
    cluster.addresses["n1"] = "n5"
    assert ("another machine" in cluster.role("drain", "n1")["n1"], cluster.closed) == (True, {})


def test_an_admin_who_opens_it_at_the_last_moment_wins(cluster):
    cluster.meanwhile["hand_over:cluster"] = lambda: cluster.open_by_hand("n1")
    assert list(cluster.role("drain", "n1", "n2")) == ["n1"]


def test_a_batch_over_the_budget_fails_whole(cluster):
    failed = cluster.role("drain", "n1", "n2", "n3")
    assert (len(failed), "fleet_max_unavailable" in failed["n3"], cluster.closed) == (3, True, {})


@pytest.mark.parametrize("reason", ["fans", "gpufleet/1 drained: ada: fans", "gpufleet/1 unhealthy: ada: ECC"])
def test_a_node_that_is_closed_for_a_reason_of_its_own_is_taken_only_on_request(cluster, reason):
    cluster.write("n1", reason)
    for role in ("drain", "resume"):
        assert (list(cluster.role(role, "n1")), cluster.members["n1"].reason) == (["n1"], reason)
    assert cluster.role("drain", "n1", take_over=True) == cluster.role("resume", "n1") == {}


@pytest.mark.parametrize("workflow", ["resume", "repair", "remove", "drain", "add"])
def test_no_playbook_takes_a_node_from_under_the_operators_tasks(cluster, workflow):
    cluster.role("drain", "n1")
    reason = cluster.members["n1"].reason
    assert "role drain" in cluster.play(workflow, nodes="n1").nodes["n1"].detail
    cluster.play("sweep", sweep_drain=True)
    assert cluster.members["n1"].reason == reason


def test_nor_does_a_role_take_one_from_a_repair(cluster):
    cluster.write("n1", "gpufleet/1 drained: ada (for repair) (work under way) (run 1a)")
    assert all("repair_nodes" in cluster.role(name, "n1")["n1"] for name in ("drain", "resume"))


@pytest.mark.parametrize("role", ["drain", "resume"])
def test_no_play_takes_a_node_from_one_that_may_be_running(cluster, new_process, role):
    cluster.role("drain", "n1")
    cluster.write("n2", cluster.members["n1"].reason.replace(": me", ": ada@elsewhere"))
    new_process(goes_on=True)
    assert (list(cluster.role(role, "n1", "n2")), list(cluster.closed)) == (["n1", "n2"], ["n1", "n2"])


def test_a_setting_that_differs_by_host_ends_no_other_hosts_job(cluster):
    cluster.occupy("n2", job(7))
    cluster.own = {"n1": {"fleet_on_timeout": "force"}}
    assert ("differs between n1 and n2" in cluster.role("drain", "n1", "n2")["n2"], cluster.closed) == (True, {})


@pytest.mark.parametrize("resume", [lambda c: c.role("resume", "n1"), lambda c: c.play("resume", nodes="n1")])
def test_a_node_that_was_opened_unproven_and_fails_its_checks_is_closed_again(cluster, resume):
    cluster.role("drain", "n1")
    cluster.open_by_hand("n1")
    cluster.faults["n1"] = "ecc"
    resume(cluster)
    assert cluster.closed == {"n1": "unhealthy"}


def test_a_later_playbook_may_resume_what_an_earlier_one_drained(cluster, new_process):
    cluster.role("drain", "n1")
    new_process()
    assert (cluster.role("resume", "n1"), cluster.closed) == ({}, {})


def test_a_host_that_comes_back_broken_fails_and_the_same_play_can_mend_it(cluster, new_process):
    cluster.role("drain", "n1", "n2")
    cluster.faults["n1"] = "ecc"
    assert (list(cluster.role("resume", "n1", "n2")), cluster.closed) == (["n1"], {"n1": "unhealthy"})
    new_process()
    assert cluster.role("drain", "n1") == {}
    cluster.faults.clear()
    assert (cluster.role("resume", "n1"), cluster.closed) == ({}, {})


def test_a_job_that_got_on_during_the_operators_tasks_fails_its_host(cluster):
    cluster.role("drain", "n1")
    cluster.open_by_hand("n1")
    cluster.occupy("n1", job(7))
    assert (list(cluster.role("resume", "n1")), list(cluster.closed)) == (["n1"], ["n1"])


@pytest.mark.parametrize("changes", range(1, 7))
def test_the_play_can_be_run_again_after_a_kill(cluster, new_process, changes):
    def play():
        return [cluster.role(name, "n1", "n2") for name in ("drain", "resume")]

    cluster.dies_after = changes
    with pytest.raises(Killed):
        play()
    new_process()
    assert (play(), cluster.closed) == ([{}, {}], {})


def test_check_mode_changes_nothing_and_lets_the_hosts_go_on(cluster):
    assert (cluster.role("drain", "n1", check=True), cluster.role("resume", "n1", check=True)) == ({}, {})
    assert cluster.changes == []


def test_hosts_that_fleet_nodes_lacks_are_not_drained(cluster):
    assert (len(cluster.role("drain", "n1", "n2", nodes="n1")), cluster.closed) == (2, {})
    assert cluster.role("drain", "n1", nodes="n[1-2]") == {}
