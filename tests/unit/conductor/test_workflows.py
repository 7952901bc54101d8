"""The workflows' own planner and bookkeeping, with the platform Conductor. Only the GPU checks are canned."""

import fcntl
import json
from collections import defaultdict

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._conductor import daemon
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import on_cluster, report, summary
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.lead import Lead
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.on_hosts import HostWork
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.problem import as_result
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import Run
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.steps import CLUSTER, STEPS
from standins import conductor
from standins.action import Action, KilledError
from standins.simulated_cluster import Cluster, begin

HOSTS = ["ctl", "gpu01", "gpu02", "gpu03", "gpu04"]


class Host(Action):
    def __init__(self, operator, name):
        super().__init__(conductor_username=conductor.USERNAME, conductor_password=conductor.PASSWORD)
        self._operator, self._name, self.task_vars["inventory_hostname"] = operator, name, name

    def require(self, module, options, secret=False):
        site = self._operator.site
        if module == "conductor_daemon":
            return daemon.ensure({**options, "ego_top": site.tops[self._name]}, self.is_planning)
        if module != "conductor_smoke_test":
            return site.require(module, options)
        if self._name in self._operator.faulty:
            raise FleetError("The smoke job failed: wrong results.", "Repair it.")
        return {"summary": "passed", "node": {"smoke": "passed"}}


class Operator(Cluster):
    """The simulated cluster's way through a run, with the real platform's operations for its steps."""

    def __init__(self, site):
        super().__init__(0)
        self.site, self.faulty = site, set()

    def __call__(self, workflow, nodes=None, check=False, **variables):
        given = {"platform": "conductor", "controller": "ctl", "max_unavailable": "100%", "publish": False, **variables}
        given.update(nodes=nodes, report_dir=str(self.site.folder), conductor_timeout=given.get("conductor_timeout", 5))
        context = Context({f"fleet_{name}": value for name, value in given.items()}, defaultdict(dict), {"all": HOSTS})
        run = Run(workflow, "", "me", check_mode=check, anchor="ctl", inventory=HOSTS)
        begin(run, context)
        list(self._play(run, context))
        assert conductor.PASSWORD not in json.dumps(run, default=vars)
        run.outcomes = {name: node.outcome for name, node in run.nodes.items()}
        run.said = " ".join([*report.failures(run), *summary.summary(run).split()])
        return run

    def _on_cluster(self, run, step, context=None):
        if step == "wait":  # It is the lead that tries a failed look again.
            Lead(Host(self, "ctl"), run)._take(step)
        else:
            yield from super()._on_cluster(run, step, context)

    def _do(self, run, step, given):
        try:
            if STEPS[step].operation and STEPS[step].place is CLUSTER:
                outcome = on_cluster.perform(run, step, Host(self, "ctl"), given["seconds"])
                return json.loads(json.dumps(outcome, default=vars))
            if STEPS[step].operation:
                shared = {**vars(run), "id": run.id, "needs": vars(run.needs)}
                return HostWork(Host(self, given["host"]), shared, given).perform(step)
        except FleetError as error:
            return as_result(error)
        if step in ("reboot", "before_open"):
            return getattr(self, step)(given["host"])
        if step == "sample":
            return {"verdict": "fail"}  # So that there is nothing to compare with.
        return super()._do(run, step, given)

    def markers(self):
        path = self.site.folder / "markers.json"
        saved = json.loads(path.read_text()) if path.exists() else {"format": 1, "hosts": {}}
        assert saved["format"] == 1
        return {name: marker["text"] for name, marker in saved["hosts"].items()}

    def status(self, name):
        host = self.site.state["hosts"][name]
        return conductor.egosh.status(self.site.state, host) if host["listed"] else None

    def occupy(self, name, **more):
        with self.site.editing() as state:
            state["allocations"].append({"id": 7, "consumer": "/dli-sparkexecutor", "host": name, "slots": 1, **more})

    def release(self):
        self.site.set(allocations=self.site.state["allocations"][:1])


@pytest.fixture
def play(site):
    return Operator(site)


def test_status_shows_every_host_and_changes_nothing(site, play):
    play.occupy("gpu01")
    site.change_host("gpu02", closed=True)
    run = play("status")
    assert run.outcomes == {"ctl": "ok", "gpu01": "ok", "gpu02": "closed"}
    assert "gpu01 ok 2 allocation 7 of /dli-sparkexecutor" in run.said
    assert run.facts["Groups"] == "ComputeHosts (2), GPUHosts (2), EmptyHosts (0)"
    assert site.writes() == []


def test_a_host_is_proven_before_it_starts_and_a_rerun_changes_nothing(site, play):
    play.faulty = {"gpu04"}
    assert play("add", "gpu03", check=True).outcomes == {"gpu03": "would add"}
    assert site.writes() == []
    run = play("add", "gpu[03-04]", conductor_resource_groups="GPUHosts")
    assert (run.outcomes, site.writes()) == ({"gpu03": "added", "gpu04": "failed"}, ["egosh ego start"])
    assert (play.status("gpu03"), play.status("gpu04"), play.markers()) == ("ok", None, {})
    assert (play("add", "gpu03").outcomes, site.writes()) == ({"gpu03": "unchanged"}, [])


def test_a_host_outside_its_resource_groups_is_closed_until_that_is_fixed(site, play):
    site.change_host("gpu03", groups=["ComputeHosts"])
    site.change_host("gpu04", groups=[])
    run = play("add", "gpu[03-04]", conductor_resource_groups=["GPUHosts"])
    assert "It is not in the resource group GPUHosts" in run.nodes["gpu03"].detail
    assert (play.status("gpu03"), play.markers()["gpu03"][:18]) == ("closed", "gpufleet/1 failed:")
    run = play("add", "gpu[03-04]")
    assert (run.outcomes["gpu03"], run.nodes["gpu04"].detail) == ("added", "It is in no resource group.")
    assert (play.status("gpu03"), play.status("gpu04")) == ("ok", "closed")


def test_a_host_that_never_shows_up_fails(site, play):
    site.change_host("gpu03", joins=False)
    assert "Conductor does not list it" in play("add", "gpu03").said


def test_a_held_host_is_closed_at_once_and_what_got_on_is_named(site, play):
    site.before_egosh = lambda command: command.startswith("resource close") and play.occupy("gpu03")
    run = play("add", "gpu03", open=False)
    assert (run.outcomes, play.status("gpu03")) == ({"gpu03": "held"}, "closed")
    assert "allocation 7 of /dli-sparkexecutor got on while it was not proven" in report.failures(run)[0]
    assert "It still had allocation 7" in play("resume", "gpu03").said
    play.release()
    assert (play("resume", "gpu03").outcomes, play.status("gpu03")) == ({"gpu03": "resumed"}, "ok")


def test_a_new_host_is_closed_while_its_before_open_hook_runs(site, play, tmp_path):
    seen = []
    play.before_open = lambda host: seen.append(play.status(host)) or {}
    (tmp_path / "hook.yml").write_text("- ansible.builtin.ping:\n")
    run = play("add", "gpu03", hooks={"before_open": str(tmp_path / "hook.yml")})
    assert (run.outcomes, seen, play.status("gpu03")) == ({"gpu03": "added"}, ["closed"], "ok")


@pytest.mark.parametrize("word", ["closed", "CLOSED_Adm", "locked"])
def test_draining_and_resuming_however_closed_is_spelt(site, play, word):
    site.set(closed_word=word)
    assert play("drain", "gpu01", reason="fan").outcomes == {"gpu01": "drained"}
    assert (site.writes(), play.markers()) == (["egosh resource close gpu01"], {"gpu01": "gpufleet/1 drained: me: fan"})
    assert (play("drain", "gpu01").outcomes, site.writes()) == ({"gpu01": "unchanged"}, [])
    play.faulty = {"gpu01"}
    assert (play("resume", "gpu01").outcomes, play.status("gpu01")) == ({"gpu01": "failed"}, word)
    assert play.markers()["gpu01"].startswith("gpufleet/1 unhealthy: me: The smoke job failed")
    play.faulty = set()
    assert (play("resume", "gpu01").outcomes, play.status("gpu01"), play.markers()) == ({"gpu01": "resumed"}, "ok", {})


def test_a_refused_open_leaves_the_host_closed_and_points_to_the_console(site, play):
    play("drain", "gpu01")
    site.set(egosh_answers={"resource open": [255, "", "Invalid subcommand"]})
    assert "Invalid subcommand. Fix that and run again, or open it in the console" in play("resume", "gpu01").said
    assert "gpu01" in play.markers()


def test_somebody_elses_close_is_lifted_only_on_take_over(site, play):
    site.change_host("gpu01", closed=True)
    assert play("drain", "gpu01").outcomes == {"gpu01": "unchanged"}
    play.occupy("gpu01")
    assert play("remove", "gpu01", drain_timeout=0, on_timeout="resume").outcomes == {"gpu01": "draining"}
    play.release()
    for workflow in ("resume", "add"):
        assert "Somebody else closed it" in play(workflow, "gpu01").said
    assert site.writes() == []
    assert (play("resume", "gpu01", take_over=True).outcomes, play.status("gpu01")) == ({"gpu01": "resumed"}, "ok")


def test_a_close_that_an_unavailable_host_hides_is_not_lifted(site, play):
    site.change_host("gpu01", closed=True, running=False)
    site.change_host("gpu02", running=False)
    run = play("add", "gpu[01-02]")
    assert (run.outcomes, play.status("gpu01")) == ({"gpu01": "failed", "gpu02": "added"}, "closed")


def test_a_host_that_is_drained_while_unavailable_comes_back_closed(site, play):
    site.change_host("gpu01", running=False)
    assert play("drain", "gpu01").outcomes == {"gpu01": "drained"}
    site.change_host("gpu01", running=True)
    assert play.status("gpu01") == "closed"


def test_a_marker_ends_when_the_host_is_seen_open(site, play):
    play("drain", "gpu01")
    site.change_host("gpu01", closed=False)
    assert play("resume", "gpu01").outcomes == {"gpu01": "unchanged"}
    site.change_host("gpu01", closed=True)
    assert "Somebody else closed it" in play("resume", "gpu01").said


def test_markers_of_a_later_release_are_left_alone(site, play):
    site.change_host("gpu01", closed=True)
    later = {"format": 1, "hosts": {"gpu01": {"text": "gpufleet/2 drained: x", "owns_close": True}}}
    for content, words in ((later, "Somebody else closed"), ({"format": 2}, "a later release"), ([], "is damaged")):
        (site.folder / "markers.json").write_text(json.dumps(content))
        assert words in play("resume", "gpu01").said
    assert site.writes() == []


@pytest.mark.parametrize("stays_closed", [True, False])
@pytest.mark.parametrize(
    ("fault", "outcome", "status"),
    [("", "repaired", "ok"), ("smoke", "failed", "closed"), ("boot", "failed", "closed")],
)
def test_a_repair_opens_only_a_host_that_passes_even_if_a_reboot_opens_it(
    site, play, stays_closed, fault, outcome, status
):
    def reboot(host):
        assert play.status(host) == "closed"
        site.change_host(host, closed=stays_closed)
        return FleetError("It has no SSH.", "Look.").as_result() if fault == "boot" else {}

    play.reboot, play.faulty = reboot, {"gpu01"} if fault == "smoke" else set()
    assert (play("repair", "gpu01").outcomes, play.status("gpu01")) == ({"gpu01": outcome}, status)
    assert play.markers().get("gpu01", "").endswith("(for repair)") == bool(fault)


@pytest.mark.parametrize(
    ("workflow", "nodes", "variables", "words"),
    [
        ("remove", "gpu02", {}, "gpu02 is a Conductor management host"),
        ("drain", "gpu02", {}, "gpu02 is a Conductor management host"),
        ("remove", "gpu09", {}, "gpu09 is not in the cluster"),
        ("drain", "gpu01", {"max_unavailable": 0}, "Over the budget"),
        ("publish", None, {}, "No way is known to publish capabilities"),
        ("add", "gpu03", {"acceptance_command": "true"}, "Unset fleet_acceptance_command"),
        ("add", "gpu03", {"conductor_resource_groups": "GPUs"}, "names GPUs, which is no resource group"),
        ("add", "gpu03", {"conductor_timeout": "soon"}, "fleet_conductor_timeout is 'soon'"),
    ],
)
def test_refusals_come_before_any_change(site, play, workflow, nodes, variables, words):
    site.change_host("gpu02", groups=["ManagementHosts", "ComputeHosts"])
    assert words in play(workflow, nodes, **variables).error
    assert (site.writes(), play.markers()) == ([], {})


def test_the_budget_and_management_hosts_are_checked_again_under_the_lock(site):
    site.set(logged_on=True)
    closing = {"operation": "close", "nodes": ["gpu01"], "max_unavailable": "1"}
    with (site.folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(FleetError, match="is held by"):
            site.require("conductor_hosts", closing)
    site.change_host("gpu02", closed=True)
    with pytest.raises(FleetError, match=r"2 of 2 in ComputeHosts \(gpu02 already out\)"):
        site.require("conductor_hosts", closing)
    with pytest.raises(FleetError, match="ctl is a management host"):
        site.require("conductor_hosts", {**closing, "nodes": ["ctl"]})
    assert site.writes() == []


@pytest.mark.parametrize(
    ("operation", "closer", "busy", "words"),
    [
        ("remove", None, False, "Somebody opened it"),
        ("remove", "us", True, "It still has allocation 7"),
        ("reclaim", None, True, None),
        ("open", "somebody", False, "Somebody else closed it"),
        ("open", "us", False, "Another run has marked it: gpufleet/1 removing"),
        ("mark", "us", False, None),
    ],
)
def test_a_step_leaves_a_host_alone_that_changed_since_the_plan(site, play, operation, closer, busy, words):
    def operate(name, intent):
        options = {"operation": name, "nodes": ["gpu01"], "markers": {"gpu01": {"intent": intent}}}
        return site.require("conductor_hosts", options)["failures"]

    site.set(logged_on=True)
    site.change_host("gpu01", closed=closer == "somebody")
    if closer == "us":
        operate("close", "removing")
    if busy:
        play.occupy("gpu01")
    markers = play.markers()
    site.writes()
    failures = operate(operation, "joining")
    assert words in failures["gpu01"]["cause"] if words else not failures
    assert (site.writes(), play.markers()) == ([], markers)


def test_a_removal_waits_without_the_lock_and_without_reclaiming(site, play, clock):
    def end_the_job():
        with (site.folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if clock.now > 1030:
            play.release()

    play.occupy("gpu01")
    clock.on_sleep = end_the_job
    assert play("remove", "gpu01").outcomes == {"gpu01": "removed"}
    assert site.writes() == ["egosh resource close gpu01", "egosh ego shutdown -f", "egosh resource remove gpu01"]
    assert (play("remove", "gpu01").outcomes, site.writes(), play.markers()) == ({"gpu01": "unchanged"}, [], {})


def test_an_allocation_that_slips_in_before_the_close_is_waited_for(site, play):
    site.before_egosh = lambda command: command.startswith("resource close") and play.occupy("gpu01")
    assert play("remove", "gpu01", drain_timeout=0).outcomes == {"gpu01": "draining"}


@pytest.mark.parametrize(
    ("policy", "outcome", "status"),
    [
        ("fail", "draining", "closed"),
        ("detach", "draining", "closed"),
        ("resume", "reopened", "ok"),
        ("force", "removed", None),
    ],
)
def test_only_force_reclaims(site, play, policy, outcome, status):
    play.occupy("gpu01")
    run = play("remove", "gpu01", drain_timeout=2, on_timeout=policy)
    assert (run.outcomes, play.status("gpu01")) == ({"gpu01": outcome}, status)
    assert ("egosh resource close -reclaim gpu01" in site.writes()) == (policy == "force")


def test_reclaimed_work_in_its_grace_period_keeps_the_host(site, play):
    play.occupy("gpu01", in_grace=True)
    run = play("remove", "gpu01", drain_timeout=0, on_timeout="force")
    assert (run.outcomes, play.status("gpu01")) == ({"gpu01": "draining"}, "closed")
    assert "grace period" in run.said


def test_an_unavailable_hosts_allocation_counts_and_a_services_can_be_ignored(site, play):
    site.change_host("gpu01", running=False)
    play.occupy("gpu01", consumer="/ComputeServices/SPARKSS")
    assert "fleet_conductor_ignore_consumers" in play("remove", "gpu01", drain_timeout=0).said
    run = play("remove", "gpu01", conductor_ignore_consumers="/ComputeServices/*")
    assert (run.outcomes, site.state["violations"]) == (
        {"gpu01": "removed"},
        ["gpu01 was shut down with an allocation"],
    )
    site.set(violations=[])


def test_a_logon_that_expires_during_the_wait_is_renewed(site, play, clock):
    def expire():
        site.set(logged_on=False)
        if clock.now > 1030:
            play.release()

    play.occupy("gpu01")
    clock.on_sleep = expire
    assert play("remove", "gpu01").outcomes == {"gpu01": "removed"}


@pytest.mark.parametrize(("change", "words"), [("closed", "Somebody opened it"), ("listed", "It has left the cluster")])
def test_a_host_that_somebody_opens_or_removes_during_the_wait_is_left_out(site, play, clock, change, words):
    play.occupy("gpu01")
    clock.on_sleep = lambda: (site.change_host("gpu01", **{change: False}), change == "listed" and play.release())
    run = play("remove", "gpu01")
    assert (run.outcomes, words in report.failures(run)[0]) == ({"gpu01": "left out"}, True)
    assert site.writes() == ["egosh resource close gpu01"]


@pytest.mark.parametrize(("workflow", "command"), [("drain", "close"), ("resume", "open")])
def test_a_host_that_is_removed_just_after_its_change_is_left_out(site, play, workflow, command):
    def remove_it(_command):
        if f"egosh resource {command} gpu01" in site.state["log"]:
            site.change_host("gpu01", listed=False)

    if workflow == "resume":
        play("drain", "gpu01")
    site.before_egosh = remove_it
    run = play(workflow, "gpu01")
    assert (run.outcomes, "It has left the cluster" in run.said) == ({"gpu01": "left out"}, True)


def test_a_host_that_lingers_is_tried_again_and_keeps_its_marker_until_it_is_gone(site, play):
    site.change_host("gpu01", lingers=2)
    site.change_host("gpu02", lingers=99)
    run = play("remove", "gpu[01-02]")
    assert (run.outcomes, list(play.markers())) == ({"gpu01": "removed", "gpu02": "failed"}, ["gpu02"])
    assert "still lists it" in run.said


@pytest.mark.parametrize(
    ("workflow", "node", "variables", "status"),
    [
        ("add", "gpu03", {}, "ok"),
        ("add", "gpu03", {"open": False}, "closed"),
        ("remove", "gpu01", {}, None),
        ("resume", "gpu02", {}, "ok"),
    ],
)
def test_after_a_kill_around_any_command_the_same_run_finishes(site, play, workflow, node, variables, status):
    play("drain", "gpu02")
    start, markers, commands = site.state, (site.folder / "markers.json").read_text(), []
    site.before_egosh = commands.append
    play(workflow, node, **variables)
    writes = [
        index
        for index, command in enumerate(commands)
        if command.startswith(("ego", "resource c", "resource o", "resource r"))
    ]
    assert writes
    for moment in sorted({*writes, *(index + 1 for index in writes)}):
        site.set(**start)
        (site.folder / "markers.json").write_text(markers)
        left = iter(range(moment, -1, -1))

        def kill(_command, left=left):
            if not next(left):
                raise KilledError

        site.before_egosh = kill
        with pytest.raises(KilledError):
            play(workflow, node, **variables)
        site.before_egosh = lambda command: None
        assert not report.failures(play(workflow, node, **variables))
        assert (play.status(node), node in play.markers()) == (status, status == "closed")
        assert site.state["violations"] == []


def kill_once_it_has_joined(site, play, name="gpu03", **variables):
    def kill(command):
        if command.startswith("resource list") and play.status(name) == "ok":
            raise KilledError

    site.before_egosh = kill
    with pytest.raises(KilledError):
        play("add", name, **variables)
    site.before_egosh = lambda command: None
    site.writes()


@pytest.mark.parametrize(("name", "gpus"), [("gpu03", 6), ("gpu01", 4)])
def test_a_rerun_leaves_a_host_at_work_that_was_proven_before_it_joined(site, play, name, gpus):
    site.change_host(name, running=False)
    kill_once_it_has_joined(site, play, name)
    play.occupy(name)
    assert play("add", name, check=True).outcomes == {name: "would add"}
    run = play("add", name, conductor_resource_groups="GPUHosts")
    assert (run.outcomes, report.failures(run), site.writes(), play.markers()) == ({name: "added"}, [], [], {})
    assert run.gpus() == {"before": gpus, "after": gpus}


def test_a_rerun_closes_such_a_host_if_it_is_outside_its_resource_groups(site, play):
    site.change_host("gpu03", groups=["ComputeHosts"])
    kill_once_it_has_joined(site, play)
    run = play("add", "gpu03", conductor_resource_groups="GPUHosts")
    assert (run.outcomes, play.status("gpu03")) == ({"gpu03": "failed"}, "closed")
    assert run.gpus() == {"before": 6, "after": 4}


@pytest.mark.parametrize(("first", "second"), [(False, False), (False, True), (True, False)])
def test_a_rerun_closes_a_host_that_either_run_was_to_hold(site, play, first, second):
    kill_once_it_has_joined(site, play, open=first)
    play("add", "gpu03", open=second)
    assert site.writes()[0] == "egosh resource close gpu03"


def test_a_marker_that_does_not_show_a_smoke_job_proves_nothing(site, play):
    """An add writes the same one before the smoke job of an unavailable member, and 0.3 wrote no other."""
    marker = {"text": "gpufleet/1 joining: me", "owns_close": False, "closing": False}
    (site.folder / "markers.json").write_text(json.dumps({"format": 1, "hosts": {"gpu01": marker}}))
    play.faulty = {"gpu01"}
    assert (play("add", "gpu01").outcomes, play.status("gpu01")) == ({"gpu01": "failed"}, "closed")


def test_the_number_of_commands_does_not_grow_with_the_hosts(site):
    with site.editing() as state:
        state["hosts"].update({f"n{number}": conductor.host("ComputeHosts") for number in range(300)})
        state["logged_on"] = True
    counts = []
    for names in (["gpu01"], [f"n{number}" for number in range(300)]):
        site.set(log=[])
        for operation in ("close", "wait", "remove"):
            assert not site.require("conductor_hosts", {"operation": operation, "nodes": names})["failures"]
        counts.append(len(site.state["log"]))
    assert (counts[0], site.state["hosts"]["n299"]["listed"]) == (counts[1], False)
