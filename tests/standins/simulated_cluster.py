"""Plays a workflow in this process, as the engine schedules it, on a cluster that is only a dictionary."""

import json
import math
from contextlib import nullcontext
from dataclasses import asdict, replace
from datetime import datetime
from types import SimpleNamespace

from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import marking, memory
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.budget import Budget
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marker import NEVER_OPENED, intent_of, is_unproven
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import booking
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed import measurement
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.trial import Trial
from ansible_collections.gpufleet.cluster.plugins.module_utils._text import failure
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._benchmarking import benchmark
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import (
    acts,
    clock,
    gate,
    in_a_play,
    on_cluster,
    plans,
    report,
    rolls,
    schedule,
    signing_off,
    tickets,
    waiting,
)
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import record as recording
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.begin import begin as begin_on
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.problem import problem_of
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import NodeRun, Run, now
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.steps import CLUSTER, NOWHERE, STEPS
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.workflow import Source
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._history import keeping, returns
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._rounds import Rounds
from ansible_collections.gpufleet.cluster.plugins.plugin_utils.platform import Outcome, Survey

from .fabric import Fabric

# A Wednesday, at noon in UTC.
NOON = 1798632000

BOOKKEEPING = ("admit", "note_roll", "note_traits", "write_history", "sign_off")
SAME_AS = {
    **dict.fromkeys(("resurvey", "admit"), "survey"),
    **dict.fromkeys(("identify", "witness"), "machine"),
    "cluster": "close",
    "seal": "stamp",
    "plan_benchmark": "benchmark",
    "unbook": "open",
    "forget": "leave",
}


def begin(run, context):
    """The real platform says which steps there are."""
    run.cluster["orchestrator"] = "slurm"
    begin_on(run, context, lambda run: on_cluster.platform_of(run, None))


def record(run, step, host, result, context=None):
    """One step's result, as a module would return it."""
    result = json.loads(json.dumps(result))
    if STEPS[step].place is not CLUSTER or STEPS[step].is_hook:
        recording.on_hosts(run, step, {host: [result]})
        return
    problem = None if result.get("failures") else problem_of(step, result)
    recording.on_cluster(run, step, (Outcome if problem else STEPS[step].returns).of(result), problem, context)


def job(number, ends=""):
    return {"id": str(number), "user": "alice", "state": "RUNNING", "ends": ends}


class Killed(Exception):
    pass


class Cluster:
    """Its steps do to the dictionary what they are told, and check no more than the real modules do."""

    def __init__(self, size=8):
        self.name = "lab"
        self.hosts = [f"n{number}" for number in range(1, size + 1)]
        self.members = {name: self.member(name) for name in self.hosts}
        # By node: the check that fails, and the one that will once it is rebooted, and what it says.
        self.faults, self.after_reboot, self.messages = {}, {}, {}
        self.unreachable, self.stamps, self.owed = set(), {}, []
        # By host: the machine that its address leads to, what that says of itself, and work that only it knows of.
        self.addresses, self.machines, self.stray_work = {}, {}, {}
        self.gpus, self.host_variables, self.typed, self.forks = {}, {}, [], 5
        self.conf_line = "NodeName=n[1-8]"
        self.changes, self.most_out, self.dies_after = [], 0, None
        # By step: what somebody else does just before it is next taken, and what its result also holds.
        self.meanwhile, self.results = {}, {}
        # By node: what the built-in smoke job measures or how it fails, and what earlier runs have stored.
        self.speeds, self.trouble, self.stored_speeds = {}, {}, {}
        # By host: its own values in a role, and what more it says when it is asked who it is.
        self.own, self.tells = {}, {}
        self.fabric = Fabric(size + 1)
        # The documents that runs remember, the inventory's groups, and each host's own variables.
        self.documents, self.groups, self.variables_of, self.contexts = {}, {}, {}, {}
        self.time, self.most_steps = NOON, 200 + 100 * size

    @staticmethod
    def member(name, **values):
        return Member(name, groups=["p"], gpus=2, identity={"daemon": "slurmd", "names": [name]}, **values)

    def set(self, name, **values):
        self.members[name] = replace(self.members[name], **values)

    def occupy(self, name, *jobs):
        ends = [datetime.fromisoformat(f"{one['ends']}+00:00").timestamp() if one["ends"] else 0 for one in jobs]
        self.set(name, jobs=list(jobs), job_ends=ends, busy=bool(jobs), working=bool(jobs))

    def close(self, name, intent, why="x"):
        self.write(name, f"gpufleet/1 {intent}: me: {why}")

    def write(self, name, reason):
        intent = intent_of(reason)
        is_new = intent in NEVER_OPENED
        self.set(name, open=False, intent=intent, reason=reason, foreign=not intent, never_opened=is_new, lifted="")
        self.unbook(name)

    def unbook(self, name):
        member = self.members[name]
        self.set(name, booked=0, shunned=False, withheld="" if member.booked else member.withheld)

    def open_by_hand(self, name):
        member = self.members[name]
        lifted = member.reason if is_unproven(member.reason) else member.lifted
        self.set(name, open=True, intent=None, reason="", foreign=False, never_opened=False, lifted=lifted)

    @property
    def closed(self):
        return {name: member.intent for name, member in self.members.items() if not member.open}

    def did(self, step):
        return [name for done, names in self.changes if done == step for name in names]

    @property
    def batches(self):
        """The nodes that were opened together."""
        return [names for step, names in self.changes if step == "open"]

    def plan(self, workflow, **variables):
        run = self.play(workflow, check=True, **variables)
        assert not run.error
        return self.saved

    def play(self, workflow, check=False, limit=None, **variables):
        run, taking = self.start(workflow, check, limit, **variables)
        list(taking)
        return run

    def start(self, workflow, check=False, limit=None, batch=(), **variables):
        """The run, and a generator that yields each step's name just before it takes that step."""
        given = {"platform": "slurm", "controller": "ctl", "publish": False, **variables}
        hosts = ["ctl", *self.hosts]
        variables = {f"fleet_{name}": value for name, value in given.items()}
        own = {name: {**self.host_variables, **self.variables_of.get(name, {})} for name in (*hosts, "localhost")}
        context = Context(variables, own, self.groups, typed=self.typed)
        run = Run(workflow, now(), "me", check, "ctl", inventory=hosts, limit=limit, batch=list(batch))
        self.contexts[run.id] = context
        clock.now = lambda: self.time
        try:
            if batch:
                in_a_play.select(run, context, {host: {**variables, **self.own.get(host, {})} for host in batch})
            begin(run, context)
        except FleetError as error:
            run.nodes.clear()
            run.stop(error)
        return run, self._play(run, context)

    def _play(self, run, context):
        for taken, step in enumerate(iter(lambda: schedule.next_step(run), "")):
            assert taken < self.most_steps, f"It goes on for ever, now with {step}"
            if step == schedule.PAUSE:
                self.pass_time(run.wake_at - self.time)
            elif step in acts.ON_THE_MACHINE:
                yield from self._in_turns(run, step)
            elif STEPS[step].place is CLUSTER and not STEPS[step].is_hook:
                yield from self._on_cluster(run, step, context if step in recording.READS_CLUSTER else None)
            else:
                yield from self._on_hosts(run, step, tickets.for_step(run, step, "ctl"))
        # As AWX hands it on.
        self.saved = json.loads(json.dumps(plans.make(run), sort_keys=True)) if plans.can_be_applied(run) else None
        report.conclude(run)

    def pass_time(self, seconds):
        self.time += seconds

    def wait_for_news(self, run):
        """Nothing happens here by itself, so the next deadline or booking might as well be now."""
        self.pass_time(max(min(self.news(run)) - self.time, 0))

    def news(self, run):
        waiting = [node for node in run.nodes.values() if node.is_waiting]
        starts = (self.members[node.name].booked for node in waiting if node.name in self.members)
        return [run.wake_at or math.inf, *(node.deadline for node in waiting), *filter(None, starts)]

    def role(self, name, *batch, **variables):
        """The hosts that fail in it, with why."""
        run = self.play(name, batch=batch, **variables)
        return {host: why for host in batch if (why := in_a_play.objection(run, host))}

    def _in_turns(self, run, act):
        for turn in schedule.turns(run, act, self.forks):
            asking = f"{act}:{acts.MACHINE}"
            if act in acts.NEED_EMPTY:
                yield from self._on_hosts(run, asking, tickets.for_nodes(run, asking, [n for n in turn if n.steps]))
            else:
                yield asking
                self.meanwhile.pop(asking, lambda: None)()
                recording.on_hosts(run, asking, {node.host: [{}] for node in turn})
            if run.due(f"{act}:{acts.CLUSTER}"):
                yield from self._on_cluster(run, f"{act}:{acts.CLUSTER}")
            if STEPS[act].place is not NOWHERE:
                yield from self._on_hosts(run, act, tickets.for_nodes(run, act, run.due(act)))

    def _on_cluster(self, run, step, context=None):
        seconds = waiting.begin_look(run, step) if step in waiting.STEPS else 0
        yield step
        nodes = on_cluster.nodes_for(run, step)
        given = {"nodes": nodes.names, "markers": nodes.each("marker"), "batch": nodes, "seconds": seconds}
        record(run, step, "ctl", self._do(run, step, given), context)

    def _on_hosts(self, run, step, given):
        replies = {host: [] for host in given}
        for host, ticket in json.loads(json.dumps(given)).items():
            name = ticket.get("node", {}).get("name", host)
            for one in ticket["steps"]:
                yield one
                replies[host].append(self._do(run, one, {"nodes": [name], **ticket, "name": name, "host": host}))
                if problem_of(one, replies[host][-1]):
                    break
        if replies:
            recording.on_hosts(run, step, json.loads(json.dumps(replies)))

    def _do(self, run, step, given):
        self.meanwhile.pop(step, lambda: None)()
        if given.get("host") in self.unreachable:
            return {"unreachable": True, "msg": "no route"}
        half = step.partition(":")[2]
        do = getattr(self, f"_{SAME_AS.get(half or step, half or step)}", lambda *_: {})
        try:
            result = {**do(run, given), **self.results.get(step, {})}
        except FleetError as error:
            result = error.as_result()
        if STEPS[step].changes and half != acts.MACHINE and step not in BOOKKEEPING:
            self.changes.append((step, [name for name in given["nodes"] if name not in result.get("failures", ())]))
            self.most_out = max(self.most_out, sum(bool(one.booked) or not one.open for one in self.members.values()))
            if len(self.changes) == self.dies_after:
                raise Killed
        return result

    def _survey(self, run, _given):
        def survey():
            return Survey.of(json.loads(json.dumps(self.surveyed(run))))

        if "survey" not in run.chores:
            return self.surveyed(run)
        found = run.flow.read(run, Source(SimpleNamespace(scheduler=self), survey, lambda: self.contexts[run.id]))
        return {**asdict(found), "demand": None}

    def _sign_off(self, run, _given):
        return vars(signing_off.perform(run, SimpleNamespace(scheduler=self)))

    def _read_history(self, run, _given):
        return vars(keeping.read(run, self))

    def _write_history(self, run, _given):
        keeping.write(run, self)
        return {}

    def _note_traits(self, run, given):
        facts = {
            name: {"traits": {"groups": self.members[name].groups}} for name in given["nodes"] if name in self.members
        }
        return vars(returns.note(run, self, lambda: Outcome(node_facts=facts)))

    def _plan_forget(self, _run, given):
        return {"changed_nodes": [node.name for node in given["batch"] if node.facts["has_other_gpus"]]}

    def surveyed(self, run):
        members = {name: vars(member) for name, member in self.members.items()}
        if run.needs.leaves and "after_leave" in run.settings["hooks"]:
            run.owed = [name for name in self.owed if name not in members]
        return {
            "members": members,
            "cluster": {"name": self.name},
            "rolls": self.rolls,
            "departed": run.owed,
            "unfinished": run.owed,
        }

    def _provision(self, run, _given):
        return self.surveyed(run)

    def _machine(self, _run, given):
        return self.describe_machine(self.addresses.get(given["name"], given["name"]), given.get("needs_empty"))

    def describe_machine(self, name, with_work=False):
        machine = {"hostname": name, "names": [], "machine_id": f"id-{name}", "system_uuid": "", "boot_id": f"b-{name}"}
        jobs = [*(self.members[name].jobs if name in self.members else ()), *self.stray_work.get(name, ())]
        return {
            "machine": {**machine, "daemons": {"kubelet": {"names": []}}, **self.machines.get(name, {})},
            "work": [{"text": f"Slurm job {one['id']} ({one['user']})", **one} for one in jobs if with_work],
            "stamp": self.stamps.get(name, {}),
            **self.tells.get(name, {}),
        }

    def _sample(self, _run, _given):
        return {"verdict": "pass", "profile": {}}

    def _preflight(self, _run, given):
        node = NodeRun(**given["node"])
        profile = {"version": 1, "model": "H100"} if node.name in self.speeds else {}
        is_in_use = self.members.get(node.name, Member("")).busy and not node.settings["preflight"].get("in_service")
        check = self.faults.get(node.name) or "gpu_processes" * is_in_use
        message = self.messages.get(node.name, "broken")
        node.checks = [{"name": check, "status": "fail", "message": message, "remedy": "Mend it."}] * bool(check)
        result = {"gpus": self.gpus.get(node.name), "profile": profile, "checks": node.checks}
        if objection := gate.objection(node):
            raise FleetError(**objection, **result)
        return result

    def _plan_leave(self, _run, _given):
        return {
            "diff": [{"before_header": "/etc/slurm/slurm.conf", "before": f"A=1\n{self.conf_line}", "after": "A=1"}]
        }

    def _lost(self, given):
        asked = marking.Marking("me", markers=given["markers"])
        return {name: found for name in given["nodes"] if (found := asked.lost(name, self.members.get(name)))}

    def _close(self, run, given):
        failures = self._lost(given)
        names = [name for name in given["nodes"] if name not in failures]
        failures.update({name: self.members[name].wont_hold for name in names if self.members[name].wont_hold})
        names = [name for name in names if name not in failures]
        Budget(run.settings["max_unavailable"]).check(self.members.values(), names)
        for name in (name for name in names if not self.members[name].foreign or run.settings["take_over"]):
            self.write(name, given["markers"][name]["text"] or self.members[name].reason)
        return {**self._busy(given), "failures": failures}

    def _mark(self, _run, given):
        failures = self._lost(given)
        for name, marker in given["markers"].items():
            if name in failures or self.members[name].foreign:
                continue
            if marker["reclose"] or not self.members[name].open:
                self.write(name, marker["text"])
        return {**self._busy(given), "failures": failures}

    def _wait(self, run, given):
        if given["seconds"]:
            self.wait_for_news(run)
        lost = {name: marking.GONE for name in given["nodes"] if name not in self.members}
        lost.update({name: marking.OPENED for name in given["nodes"] if name not in lost and self.members[name].open})
        return {**self._busy({"nodes": set(given["nodes"]) - set(lost)}), "failures": lost}

    def _book(self, run, given):
        """By the real module's rule."""
        if given["seconds"]:
            self.wait_for_news(run)
        failures, starts = self._lost(given), {}
        for node in (node for node in given["batch"] if node.name not in failures):
            member = self.members[node.name]
            seen = SimpleNamespace(
                jobs=[SimpleNamespace(end=end) for end in member.job_ends], base="", booked=member.booked
            )
            if (start := booking.start_for(seen, **node.facts["booking"])) > self.time:
                starts[node.name] = start
        Budget(run.settings["max_unavailable"]).check(self.members.values(), starts)
        for name, start in starts.items():
            self.set(name, booked=start, withheld="booked")
        facts = {name: {"booked": start} for name, start in starts.items()}
        return {"failures": failures, "busy": {name: self.members[name].jobs for name in starts}, "node_facts": facts}

    def _note_roll(self, run, _given):
        platform = SimpleNamespace(scheduler=self, operations={"shun": self.shun} if "shun" in run.supplied else {})
        return vars(rolls.write(run, platform, list(run.nodes)))

    @property
    def rolls(self):
        return self.documents.get("rolls", {})

    def remember(self, name, changes, expected=None):
        def save(entries):
            self.documents[name] = entries

        params = json.loads(json.dumps({"changes": changes, "expected": expected or {}}))
        found = memory.change(params, nullcontext(), lambda: self.documents.get(name, {}), save)
        return json.loads(json.dumps(found["entries"]))

    def shun(self, names, in_line):
        for name in (name for name in names if name in self.members and self.members[name].open):
            self.set(name, shunned=name in in_line)

    def _busy(self, given):
        return {"busy": {name: one.jobs for name, one in self.members.items() if one.busy and name in given["nodes"]}}

    def _force(self, run, given):
        jobs = self._busy(given)["busy"]
        for name in jobs:
            self.occupy(name)
        ended = {name: [{**one, "fate": "ended by force"} for one in found] for name, found in jobs.items()}
        return {**self._wait(run, given), "disturbed": ended}

    def _reboot(self, _run, given):
        member = self.members[self.addresses.get(given["name"], given["name"])]
        assert (member.open, member.busy) == (False, False)
        self.faults[member.name] = self.after_reboot.get(member.name)
        self.stamps[member.name] = given["stamp"]
        return {}

    def _stamp(self, _run, given):
        self.stamps[given["name"]] = given["stamp"]
        return {"node": {"stamp": given["stamp"]}}

    def _owe(self, _run, given):
        self.owed = sorted({*self.owed, *given["nodes"]})
        return {}

    def _discharge(self, _run, given):
        self.owed = sorted({*self.owed} - {*given["nodes"]})
        return {}

    def _start(self, _run, given):
        self.members.setdefault(given["name"], self.member(given["name"], open=False, never_opened=True))
        return {}

    def _await_driver(self, run, given):
        for name in given["nodes"]:
            self.write(name, run.settings["joining_marker"])
        return {}

    def _prove(self, run, given):
        failures = {}
        for name in given["nodes"]:
            member = self.members.get(name)
            if member is None:
                failures[name] = marking.left_alone("It has left the cluster meanwhile.", "gone")
            elif not marking.may_prove(member.hold, run.settings["joining_marker"]):
                failures[name] = marking.taken(member)
            elif member.busy:
                failures[name] = failure("It is not closed and empty.", "Let its jobs end.")
            else:
                self.write(name, run.settings["joining_marker"])
                failures.update(self._smoke(name))
        speeds = {name: self.speeds[name] for name in given["nodes"] if name in self.speeds and name not in failures}
        return {"failures": failures, "speeds": speeds, "known_speeds": self._exchange(speeds)}

    def _exchange(self, speeds):
        self.stored_speeds.update(speeds)
        return measurement.references({n: s for n, s in self.stored_speeds.items() if n not in self.closed}, speeds)

    def _benchmark(self, run, given):
        only_plan = bool(run.due("plan_benchmark"))
        return vars(benchmark(Rounds(self._trials, {}, run.settings), given["batch"], run.settings, only_plan))

    def _trials(self, options):
        if options["operation"] == "hold":
            busy = {name: "it runs a job" for name in options["nodes"] if self.members[name].busy}
            free = {
                name: {"kind": "", "gpus": self.members[name].gpus} for name in options["nodes"] if name not in busy
            }
            return {"left_out": busy, "places": free}
        if options["operation"] == "release":
            return {"known_speeds": self._exchange(options["speeds"])}
        assert not any(self.members[name].busy for names in options["sets"] for name in names)
        if options["operation"] == "across":
            return {"trials": list(map(vars, self.fabric(options["sets"])))}
        trials = (
            Trial(name not in self.trouble, self.trouble.get(name, ""), speed=self.speeds.get(name))
            for (name,) in options["sets"]
        )
        return {"trials": list(map(vars, trials))}

    def _smoke(self, name):
        return {name: failure("The smoke job failed.", "Repair it.")} if self.faults.get(name) else {}

    def _open(self, _run, given):
        failures = self._lost(given)
        for name in (name for name in given["nodes"] if name not in failures):
            self.set(name, open=True, intent=None, reason="", never_opened=False, lifted="")
            self.unbook(name)
        return {**self._busy(given), "failures": failures}

    def _leave(self, _run, given):
        for name in given["nodes"]:
            self.members.pop(name, None)
        return {}


def identify(run):
    """For a test that records steps itself: every machine is the node that it should be."""
    for node in run.due("identify"):
        record(run, "identify", node.host, Cluster(0).describe_machine(node.name))
    return run


def outcomes(run):
    return {name: node.outcome for name, node in run.nodes.items()}
