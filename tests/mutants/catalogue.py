"""Each mutant is one edit that breaks a promise, with the part of the unit tests that must catch it."""

from dataclasses import dataclass

HOST, ENGINE = "plugins/module_utils", "plugins/plugin_utils/_engine"
WORKFLOWS, PLATFORMS = "plugins/plugin_utils/_workflows", "plugins/plugin_utils/_platforms"
SCALING, INTERLEAVING = "plugins/plugin_utils/_scaling", "fleet/test_interleaving.py"
HISTORY, VOICE = "plugins/plugin_utils/_history", "plugins/plugin_utils/_voice"


@dataclass(frozen=True)
class Mutant:
    promise: str
    what: str
    path: str
    old: str
    new: str
    tests: str

    def applied(self, checkout):
        text = (checkout / self.path).read_text()
        assert text.count(self.old) == 1, f"{self.path} has {self.old!r} {text.count(self.old)} times"
        return text.replace(self.old, self.new)


# fmt: off
_BY_PROMISE = {
    "No job is lost": [
        ("a signalled job that exits is not requeued", f"{HOST}/_slurm/grace.py",
         'not slurm.run("scontrol", "requeue", job, check=False).returncode', "True", "slurm/test_rolling.py"),
        ("the operator's tasks run on a busy node", f"{ENGINE}/in_a_play.py",
         'in ("draining", "pending")', '== "pending"', "fleet/test_roles.py"),
        ("they run behind no guard", f"{WORKFLOWS}/in_a_play.py", ', "hand_over")', ")", "fleet/test_roles.py"),
        ("no last look under the lock", f"{HOST}/_slurm/reconfigure.py", "    _recheck(nodes, change)\n", "", "slurm"),
        ("a Slurm wait always says empty", f"{HOST}/_slurm/waiting.py", "busy_nodes(still_closed)", "{}", "slurm"),
        ("jobs are evicted", f"{HOST}/_kubernetes/eviction.py", "pod.role != WORK and not", "not", "kubernetes"),
        ("a StatefulSet's trainer is evicted", f"{HOST}/_kubernetes/pod_rules.py",
         'WORK, traits=["accelerator"]', 'SERVICE, traits=["accelerator"]', "kubernetes"),
        ("a volume's only copy goes with its node", f"{HOST}/_kubernetes/drain.py",
         '== "refuse"', '== ""', "kubernetes"),
        ("a drained node's volume is forgotten", f"{HOST}/_kubernetes/eviction.py",
         "self._notary.note(nodes)", "pass", "kubernetes"),
        ("an occupied Node is deleted", f"{HOST}/_kubernetes/membership.py",
         "if node.occupants:", "if False:", "kubernetes"),
        ("Kubernetes' wait ends jobs", f"{PLATFORMS}/kubernetes.py",
         '"timeout": seconds,', '"timeout": seconds, "end_jobs": True,', "test_platforms.py"),
        ("Kubernetes' cache can call a node empty", f"{PLATFORMS}/kubernetes.py",
         'if found["provisional"] and', "if False and", "test_platforms.py"),
        ("a completing job holds only the nodes that it is cleaning", f"{HOST}/_slurm/client.py",
         'row[1] == "COMPLETING"', "False", "slurm"),
        ("a sleeping node is drained with no fence", f"{HOST}/_slurm/drain.py",
         "if sleepers and not request.force", "if False", "slurm"),
        ("a node is set down under a job that slipped in", f"{HOST}/_slurm/drain.py",
         "if planned.down and not request.force:", "if False:", "slurm"),
        ("a reboot is not guarded", f"{ENGINE}/run.py",
         "if not is_guarded or", 'if step == "reboot" or not is_guarded or', "fleet"),
        ("the guard ignores the scheduler's jobs", f"{ENGINE}/guard.py",
         'node.name in outcome.busy:', "False:", "fleet"),
        ("the guard ignores the machine's work", f"{ENGINE}/guard.py", 'work=result["work"]', "work=[]", "fleet"),
        ("the guard does not ask again who the machine is", f"{ENGINE}/guard.py",
         'identity.fingerprint(machine) != node.facts.get("machine")', "False", "fleet"),
        ("one guard serves every turn", f"{ENGINE}/schedule.py",
         "[nodes[start : start + forks] for start in range(0, len(nodes), forks)]", "[nodes]", "fleet"),
        ("a daemon under another name passes", f"{ENGINE}/identity.py",
         'node.name not in daemon["names"]', "False", "fleet"),
        ("a timeout ends jobs with no force", f"{ENGINE}/waiting.py", 'policy == "force"', "True", INTERLEAVING),
        ("another workflow takes a node that is being worked on", f"{ENGINE}/planner.py",
         'not (may_go_on or run.settings["take_over"])', "False", INTERLEAVING),
        ("a connection that drops is passed over", f"{ENGINE}/problem.py",
         'if source.get("unreachable"):', "if False:", "fleet"),
    ],
    "No job lands on an unproven node": [
        ("a faulty node takes backfill", f"{WORKFLOWS}/emptying.py",
         "member.is_up and member.trusted and", "member.is_up and", "fleet/test_flow.py"),
        ("a resume has no smoke job", f"{WORKFLOWS}/proving.py",
         'else ["close", "prove"]', 'else ["close"]', INTERLEAVING),
        ("a faulty node reopens under its jobs", f"{WORKFLOWS}/resume.py",
         "member.working and member.trusted", "member.working", "fleet"),
        ("a pending reboot counts as closed", f"{HOST}/_slurm/model.py",
         'self.has("REBOOT_REQUESTED", "REBOOT_ISSUED")', "False", "slurm"),
        ("srun outlives a forgotten job", f"{HOST}/_slurm/submission.py",
         ", abandon_if=is_forgotten", "", "slurm/test_forgetting.py"),
        ("a drain is reported before it is saved", f"{HOST}/_slurm/drain.py",
         "if unsaved and request.waits_for_save", "if False", "slurm/test_crashes.py"),
        ("a new slurmctld's nodes count as down", f"{HOST}/_slurm/holds.py",
         "nodes = _registered(slurm)", "nodes = slurm.nodes()", "slurm/test_crashes.py"),
        ("a drain keeps its timer", f"{HOST}/_slurm/drain.py", '["ResumeAfter=-1"] * has_timer', "[]", "slurm"),
        ("other GPUs than the advertised ones pass", f"{ENGINE}/gate.py",
         "advertised.checks(run, node)", "[]", "fleet"),
        ("a lifted marker is forgotten", f"{HOST}/_slurm/holds.py", ".lifted = marker", '.lifted = ""', "slurm"),
        ("an uncordon opens an unproven node", f"{HOST}/_kubernetes/nodes.py",
         "needs_proof and not awaits_daemons", "False", "kubernetes"),
        ("our taint is lifted with no keeper", f"{HOST}/_kubernetes/keeper.py",
         "if name not in holding]", "if False]", "kubernetes"),
        ("a driver that comes late is not checked", f"{ENGINE}/opening.py",
         "if run.later else", "if False else", "fleet"),
        ("a slow GPU opens", f"{ENGINE}/record.py", 'outcome.speeds is not None', "False", "speed"),
        ("a job that stays on one node passes", f"{HOST}/_speed/trial.py", "size > 1 and", "False and", "speed"),
        ("words can pass for a flag", f"{HOST}/_fleet/marker.py", "{self.plain(self.why)}", "{self.why}", "fleet"),
    ],
    "Run it again": [
        ("a schedule repairs a bad node again and again", f"{WORKFLOWS}/repair.py",
         "(by_this_stamp or is_scheduled)", "False", "fleet/test_flow.py"),
        ("a killed roll repeats its nodes", f"{ENGINE}/stamps.py", '"began") > last_end', '"began") < 0', "fleet"),
        ("a finished roll is never repeated", f"{ENGINE}/stamps.py", 'node.steps = ["seal"]', "pass", "fleet"),
        ("other variables are the same repair", f"{ENGINE}/stamps.py", 'node.facts.get("inputs", "")', '""', "fleet"),
        ("a kill loses the after_leave hook", f"{WORKFLOWS}/remove.py", '("owe", ', "(", "fleet"),
    ],
    "Only what was asked": [
        ("no node goes first among those that are empty", f"{WORKFLOWS}/roll.py",
         "ready if _is_tried(run) else ready[:1]", "ready", "fleet/test_flow.py"),
        ("a roll goes on after its window", f"{WORKFLOWS}/emptying.py",
         'give_up(run, f"the window ended at {clock.text(closes_at(run))}")', "self.admit(run)",
         "fleet/test_windows.py"),
        ("a node is repaired without its rack", f"{WORKFLOWS}/repair.py",
         'or "nvlink"', 'or "none"', "fleet/test_together.py"),
        ("a booking moves later", f"{HOST}/_slurm/booking.py",
         "min(max(ends), node.booked or math.inf)", "max(ends)", "slurm/test_rolling.py"),
        ("markers are not compared", f"{HOST}/_fleet/marking.py", "else hold == expected", "else True", INTERLEAVING),
        ("Slurm is handed no markers", f"{PLATFORMS}/slurm.py",
         ', "markers": nodes.each("marker")', "", "test_platforms.py"),
        ("any run's marker counts as this run's", f"{HOST}/_fleet/marking.py",
         "and marker.run == run", "", INTERLEAVING),
        ("a conflicting patch is not judged again", f"{HOST}/_kubernetes/drain.py",
         "cordon.apply(api, nodes, unless_lost)", "cordon.apply(api, nodes, change)", "kubernetes"),
        ("somebody else's drain is lifted", f"{HOST}/_fleet/marking.py",
         "return self.take_over or (", "return True or (", "slurm"),
        ("a node is drained for its switch's fault", f"{WORKFLOWS}/benchmark.py",
         'and not node.facts["link_is_its_own"]', "and False", "speed"),
        ("another cluster's inventory passes", f"{ENGINE}/witnesses.py", "if doubts:", "if False:", "fleet"),
        ("a misspelt variable means every node", f"{ENGINE}/settings.py", "differing <= 1", "False", "fleet"),
        ("a roll takes nodes that are closed for another reason", f"{WORKFLOWS}/repair.py",
         'return run.carried["nodes"] is None', "return False", "fleet"),
    ],
    "Refuse before the first change": [
        ("a wrong address is found only at the act", f"{ENGINE}/guard.py",
         'return identity.objection(run, node, result["machine"])', "return None", "fleet"),
        ("the budget is not checked", f"{HOST}/_fleet/budget.py", "if problems:", "if False:", "fleet"),
        ("a check changes the cluster", f"{ENGINE}/run.py",
         "not (self.check_mode or self.unchecked_plan)", "not self.unchecked_plan", "fleet"),
    ],
    "Files stay yours": [
        ("a concurrent edit is overwritten", f"{HOST}/_edits.py", "raise conflict(", "conflict(", "slurm"),
    ],
    "Cost is flat": [
        ("each node takes a command of its own", f"{HOST}/_slurm/client.py",
         "_LONGEST_ARGUMENT = 100_000", "_LONGEST_ARGUMENT = 1", "slurm"),
    ],
    "The summary is the truth": [
        ("ended jobs are not named", f"{ENGINE}/reading.py", "run.disturb(name, jobs)", "pass", INTERLEAVING),
        ("evicted pods are not named", f"{HOST}/_kubernetes/eviction.py",
         "if pod.role != SMOKE:", "if False:", "kubernetes"),
        ("a job on an unproven node is no failure", f"{ENGINE}/report.py", "*named, *intruded]", "*named]", "fleet"),
        ("workers outside the inventory are dropped", f"{ENGINE}/selection.py",
         "for name in names if self.is_allowed(name)]", "for name in names if self.host_of(name)]", "fleet"),
        ("a named node goes unmeasured in silence", f"{WORKFLOWS}/benchmark.py",
         'if run.carried["nodes"] is None:', "if True:", "speed"),
        ("a run that is cut short leaves no report", f"{ENGINE}/ending.py",
         "atexit.register(_end_unreported)", "pass", "fleet/test_through_ansible.py"),
    ],
    "The size follows the demand": [
        ("the scaler buys what is coming again", f"{SCALING}/stock.py",
         "*self._coming_elsewhere(), *self.coming]", "*self._coming_elsewhere()]", "scaling/test_growing.py"),
        ("the scaler's claim is no compare-and-set", f"{SCALING}/ledger.py",
         ', {"serial": self._entries.get("serial")})', ")", "scaling/test_growing.py"),
        ("the scaler gives back what a job gathers", f"{SCALING}/fitting.py",
         "for place in places if place.is_empty)", "for place in places if False)", "scaling/test_giving_back.py"),
        ("the scaler waits for a job that has just begun", f"{WORKFLOWS}/scale.py",
         "if now.trusted and (now.busy or now.jobs):", "if False:", "scaling/test_giving_back.py"),
        ("the scaler's pause does not grow", f"{SCALING}/ledger.py",
         "first * 2 ** min(count, 20)", "first", "scaling/test_failures.py"),
        ("the scaler forgets a killed pass's work", f"{SCALING}/stock.py",
         "nodes = list(filter(is_begun, claim.nodes))", "nodes = []", "scaling/test_kills.py"),
    ],
    "The fleet remembers, and tells": [
        ("an offender has one fault more", f"{HISTORY}/limit.py",
         "faults > self.most", "faults > self.most + 1", "history/test_offenders.py"),
        ("each sweep counts a fault again", f"{HISTORY}/faults.py",
         "if not record.failing:", "if True:", "history/test_offenders.py"),
        ("the history is no compare-and-set", f"{HISTORY}/store.py",
         ', {"revision": earlier})', ")", "history/test_keeping.py"),
        ("a member that answers is replaced", f"{ENGINE}/opening.py",
         "member.responding or ", "", "history/test_returns.py"),
        ("a node's traits are noted after it has left", f"{WORKFLOWS}/remove.py",
         '"note_traits", *_LEAVE', '*_LEAVE, "note_traits"', "history/test_returns.py"),
        ("an undelivered message counts as told", f"{VOICE}/telling.py",
         "missed = set(() if to in got else news[to])", "missed = set()", "voice/test_notifications.py"),
        ("what is known is told again", f"{VOICE}/telling.py",
         'event.is_fresh or before is None or event.gist not in ("", before)', "True", "voice/test_notifications.py"),
        ("a message goes to an unverified server", f"{VOICE}/delivery.py",
         "if not service.verify_certificate:", "if False:", "voice/test_delivery.py"),
        ("a slice drains before the brake is known", f"{WORKFLOWS}/tally.py",
         "if failing + len(awaited) <= allowed", "if True", "fleet/test_slices.py"),
        ("or for a first finding, if a slice is missing", f"{WORKFLOWS}/tally.py",
         " and _unclaimed(ours) <= _left_open_before(run, noted, limit)", "", "fleet/test_slices.py"),
        ("any reason is taken over", f"{ENGINE}/taking_over.py",
         "text in _plain(member.reason)", "True", "fleet/test_taking_over.py"),
        ("somebody's copy of a report is pruned", f"{ENGINE}/reports_folder.py",
         "_OURS.fullmatch", "_OURS.match", "fleet/test_schedules.py"),
    ],
}
# fmt: on
MUTANTS = [Mutant(promise, *row) for promise, rows in _BY_PROMISE.items() for row in rows]
