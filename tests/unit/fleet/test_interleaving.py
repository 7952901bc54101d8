"""Every pair of workflows, and an admin, meet on one node at every step. The audit asks the cluster, never the runs."""

import itertools
import random

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import acts, report
from standins.simulated_cluster import Cluster, job

NODE = "n1"
ADMINS = "NHC: no /scratch"
SEEDS = range(4)
WORKFLOWS = {
    "add": ("add", {}),
    "remove": ("remove", {}),
    "remove or give up": ("remove", {"on_timeout": "resume"}),
    "drain": ("drain", {"reason": "fan"}),
    "resume": ("resume", {}),
    "repair": ("repair", {"repair_tasks": "upgrade.yml"}),
    "repair by force": ("repair", {"on_timeout": "force"}),
    "sweep": ("sweep", {"sweep_drain": True}),
    "publish": ("publish", {}),
}
STARTS = ("absent", "open", "busy", "faulty", "drained", "mended", "failed")


class Audited(Cluster):
    def __init__(self, start, seed):
        super().__init__(size=2)
        self.random, self.numbers = random.Random(seed), itertools.count(1)
        self.results["discover"] = {"ansible_facts": {"accelerators": {"devices": [], "nvml_error": ""}}}
        self.is_fit, self.has_daemon = start in ("open", "busy", "faulty", "drained"), start != "absent"
        # By run: what it last saw or wrote, and the jobs that it ended. And who has asked that the node stay closed.
        self.known, self.ended, self.keeps_closed, self.acted = {}, {}, set(), set()
        if start == "absent":
            del self.members[NODE]
        elif start == "busy":
            self.occupy(NODE, job(0))
        elif start == "faulty":
            self.faults[NODE] = "ecc"
        elif start != "open":
            self.close(NODE, *{"mended": ("unhealthy", "disk (until it passes)")}.get(start, (start,)))

    @property
    def node(self):
        return self.members.get(NODE)

    def users_work(self):
        if self.node and self.node.busy and self.random.random() < 0.15:
            self.occupy(NODE)
        elif self.node and self.node.open and self.has_daemon and not self.node.busy and self.random.random() < 0.3:
            self.occupy(NODE, job(next(self.numbers)))

    def admin(self, does):
        if self.node and does == "drains":
            self.write(NODE, ADMINS)
        elif self.node:
            self.open_by_hand(NODE)
            self.keeps_closed.clear()

    def _survey(self, run, given):
        self.known.setdefault(run.id, (self.node and self.node.reason, set(self.keeps_closed)))
        return super()._survey(run, given)

    def _changing_the_marker(self, run, given, change):
        before, (seen, had_asked) = self.node, self.known[run.id]
        try:
            return change(run, given)
        finally:
            after = self.node
            if before and (before.reason, before.open) != (after.reason, after.open):
                has_just_joined = seen is None and not before.open and "(run" not in before.reason
                assert before.reason == seen or before.lifted == seen or has_just_joined, "it wrote over a marker"
                assert before.reason != ADMINS, "it lifted an admin's drain"
                self.known[run.id] = (after.reason, had_asked)
                self.is_fit &= after.intent not in ("unhealthy", "failed")
                if after.open:
                    assert self.is_fit, "it opened an unproven node"
                    assert self.has_daemon, "it opened a node whose daemon is stopped"
                    assert self.keeps_closed <= had_asked, "it undid a drain that came after its survey"
                    self.acted.add((run.id, "open"))
            if run.workflow == "drain" and after and "fan" in after.reason:
                self.keeps_closed.add(run.id)

    def _close(self, run, given):
        return self._changing_the_marker(run, given, super()._close)

    def _mark(self, run, given):
        return self._changing_the_marker(run, given, super()._mark)

    def _open(self, run, given):
        return self._changing_the_marker(run, given, super()._open)

    def _prove(self, run, given):
        return self._changing_the_marker(run, given, super()._prove)

    def _smoke(self, name):
        self.is_fit = self.has_daemon and not self.faults.get(name)
        return {} if self.is_fit else {name: {"cause": "The smoke job failed.", "remedy": "Repair it."}}

    def _harm(self, run, act):
        assert not (self.node and self.node.open), f"{act} on an open node"
        assert not (self.node and self.node.busy), f"{act} under a job"
        self.acted.add((run.id, act))
        self.is_fit = False
        return {}

    def _repair_tasks(self, run, _given):
        return self._harm(run, "repair_tasks")

    def _reboot(self, run, _given):
        self.faults.clear()
        return self._harm(run, "reboot")

    def _stop(self, run, _given):
        self.has_daemon = False
        return self._harm(run, "stop")

    _prepare = _stop

    def _start(self, run, given):
        self.has_daemon = True
        return {**self._harm(run, "start"), **super()._start(run, given)}

    def _leave(self, run, given):
        return {**self._harm(run, "leave"), **super()._leave(run, given)}

    def _force(self, run, given):
        assert (run.settings["on_timeout"], self.node.open) == ("force", False)
        self.ended.setdefault(run.id, set()).update(one["id"] for one in self.node.jobs)
        return super()._force(run, given)

    def audit(self, run):
        node, problems = run.nodes.get(NODE), report.failures(run)
        assert self.ended.get(run.id, set()) <= {one["id"] for one in run.disturbed.get(NODE, ())}
        if problems or node is None:
            assert all(len(problem.split()) > 3 for problem in problems), "it does not say why"
            return
        needs = {"added": ["open"], "resumed": ["open"], "repaired": ["reboot", "open"], "removed": ["leave"]}
        assert node.outcome in (*needs, "drained", "passed", "unchanged", "still unhealthy")
        # One that is run again after another has rebooted the node has only the proof left.
        is_finishing = run.workflow == "repair" and "stamp" not in node.done and self.stamps
        assert {(run.id, act) for act in needs.get(node.outcome, [])[bool(is_finishing) :]} <= self.acted


class Actor:
    def __init__(self, cluster, name):
        workflow, variables = WORKFLOWS[name]
        self.cluster, self.next = cluster, ""
        self.run, self._steps = cluster.start(workflow, nodes=NODE, max_unavailable=2, **variables)
        self.step()

    def step(self):
        self.next = next(self._steps, None)
        self.cluster.users_work()
        if self.next is None:
            self.cluster.audit(self.run)

    def finish(self):
        while self.next:
            self.step()

    def lets_in(self, other):
        """Between the guard and its act, only the marker's flag protects the node.

        An admin does not heed that. Nor can a second run of one workflow, to which a live run looks like a killed one.
        """
        is_flagged = self.cluster.node is not None
        return self.next not in acts.ALL or (is_flagged and other not in ("admin", self.run.workflow))


@pytest.fixture(autouse=True)
def tasks(tmp_path):
    (tmp_path / "upgrade.yml").write_text("- command: upgrade")


def at_every_step(name, start, other, interfere):
    """Returns how often it came to that."""
    for moment in itertools.count():
        cluster = Audited(start, moment)
        actor = Actor(cluster, name)
        for _step in range(moment):
            actor.next and actor.step()
        if not actor.next:
            return moment
        if actor.lets_in(other):
            interfere(cluster)
            actor.finish()
    return 0


@pytest.mark.parametrize("second", WORKFLOWS)
@pytest.mark.parametrize("first", WORKFLOWS)
def test_one_workflow_runs_whole_at_each_step_of_another(first, second):
    def interfere(cluster):
        Actor(cluster, second).finish()

    assert sum(at_every_step(first, start, WORKFLOWS[second][0], interfere) for start in STARTS) > 10


@pytest.mark.parametrize("does", ["drains", "opens"])
@pytest.mark.parametrize("name", WORKFLOWS)
def test_an_admin_acts_at_each_step(name, does):
    assert sum(at_every_step(name, start, "admin", lambda cluster: cluster.admin(does)) for start in STARTS) > 10


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations_with_replacement(WORKFLOWS, 2)))
def test_two_workflows_and_an_admin_take_turns_at_random(first, second):
    for start, seed in itertools.product(STARTS, SEEDS):
        cluster = Audited(start, f"{first} {second} {start} {seed}")
        actors = [Actor(cluster, first), Actor(cluster, second)]
        while going := [actor for actor in actors if actor.next]:
            actor = cluster.random.choice(going)
            actor = next((other for other in going if not other.lets_in(actor.run.workflow)), actor)
            if seed % 2 and all(one.lets_in("admin") for one in going) and cluster.random.random() < 0.04:
                cluster.admin(cluster.random.choice(["drains", "opens"]))
            for _step in range(cluster.random.choice([1, 1, 4])):
                actor.next and actor.step()
        assert all(actor.run.error or not any(node.steps for node in actor.run.nodes.values()) for actor in actors)
