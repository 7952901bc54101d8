"""Changes the adapter's configuration, so that a failure or a kill at any point leaves a working adapter.

The new configuration and a pending note are one write. The note has the old configuration, what the adapter must still
serve, and the marker that restarts its pods. Any run that finds a note can finish the change or undo it, and every
write names the version that it was planned from, so runs need no lock.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._autoscaling.rollout import CRASHED, LACKING, ROLLING, SERVING
from ...module_utils._errors import FleetError
from .._action import retry_on_conflict
from . import config
from . import pending as pending_note
from .rule import Rule
from .runner import Result, Runner

# An adapter lists its metrics just after it starts. Until then no HPA on them scales, so it gets less of the timeout.
_GRACE_DIVISOR = 5


@dataclass
class AdapterChange:
    runner: Runner
    # The options `adapter` and `configmap`.
    place: Mapping[str, Any]

    def read(self, **options: Any) -> Result:
        return self.runner.run("prometheus_adapter", {**self.place, **options})

    def read_settled(self, **options: Any) -> Result:
        def attempt() -> Result:
            found = self.read(**options)
            if not found["pending"]:
                return found
            change = f"finish the restart of {found['adapter']} that another run began"
            self.runner.changes += [change] * (change not in self.runner.changes)
            if self.runner.check_mode:
                return found
            if failure := self._settle(found):
                self.runner.note(f"That run's change was undone, because {failure}.")
            found = self.read(**options)
            if found["pending"]:  # Our note would replace it, and with it the way back from that change.
                raise _overtaken()
            return found

        return retry_on_conflict(attempt)

    def add(self, metric: str, rule: Rule, holder: str, take_over: bool, probes: Sequence[Result] = ()) -> None:
        """Each of `probes` has a `namespace` and a `selector` of pods, for which the new query must not fail."""

        def attempt() -> Result:
            trial = {"series_query": rule.series_query, "metrics_query": rule.query(metric, "default", ["trial"])}
            found = self.read_settled(metric=metric, **trial)
            plan = config.with_rule(found, metric, rule, holder, take_over)
            for key, answer in (("seriesQuery", found["series"]), ("metricsQuery", found["samples"])):
                if answer and answer["error"]:
                    raise FleetError(
                        f"Prometheus rejects the rule's {key}: {answer['error']}.", "Correct the rule.", link="rule"
                    )
            # A rule that we wrote has had its restart. The operator's may be served as it was before their edit.
            loaded = metric in plan.owned and any(name.endswith(f"/{metric}") for name in found["served"])
            if plan.changes or (found["outdated"] and not loaded):
                self._apply(found, plan, pending_note.for_change(found, plan, metric, [*found["answering"], *probes]))
            else:
                self._record(found, plan)
            if found["helm_release"] and metric in plan.owned:
                self.runner.note(
                    f"The Helm release {found['helm_release']} owns the ConfigMap {found['configmap']}, so an upgrade "
                    "may drop the rule, or with Helm 4 stop at a conflict. Put it in the chart's rules.custom too."
                )
            return found

        retry_on_conflict(attempt)

    def remove(self, choose: Callable[[Result], Sequence[str]], uses: Mapping[str, Sequence[str]]) -> None:
        """`uses` has, by HPA, the metrics that it uses after this run. In check mode the cluster does not show that."""

        def attempt() -> Result:
            found = self.read_settled()
            users = {
                metric: [hpa for hpa in hpas if metric in uses.get(hpa, [metric])]
                for metric, hpas in found["users"].items()
            }
            found["users"] = {metric: hpas for metric, hpas in users.items() if hpas}
            plan = config.without_rules(found, choose(found))
            if plan.changes:
                self._apply(found, plan, pending_note.for_change(found, plan))
            else:
                self._record(found, plan)
            return found

        retry_on_conflict(attempt)

    def _record(self, found: Result, plan: config.Plan) -> None:
        """For a plan that leaves the rules as they are."""
        if plan.owned != found["owned"]:
            self._write(found, plan.content, plan.owned, None)
            self.runner.changes.append("record who uses which rule")
        self.runner.note(*plan.notes)

    def _apply(self, found: Result, plan: config.Plan, pending: Result) -> None:
        runner = self.runner
        if not found["pending"]:
            require_working(found)
        written = self._write(found, plan.content, plan.owned, pending)
        # Counted first, so that a run that fails halfway says that it has changed something.
        begun = f"begin to change the adapter {found['adapter']}"
        runner.changes += [begun] * (begun not in runner.changes)
        failure = "" if runner.check_mode else self._settle(written)
        runner.changes.remove(begun)
        if failure:
            runner.changes.append(f"try a change of {found['adapter']}, and restore its configuration")
            raise FleetError(
                f"After the change, {failure}. The old configuration is restored.",
                "Correct the rule. If the adapter was only slow, run again with a longer timeout.",
                link="rule",
                rolled_back=True,
            )
        runner.note(*plan.notes)
        runner.changes += [
            *plan.changes,
            f"restart {found['adapter']}" + ", which had not read an edit" * (not plan.changes),
        ]
        if plan.changes:
            header = f"ConfigMap {found['configmap']}"
            sides = {"before": found["content"], "after": plan.content}
            runner.diff.append({**sides, "before_header": header, "after_header": header})

    def _write(self, found: Result, content: str, owned: Mapping[str, Any], pending: Result | None) -> Result:
        wanted = {"content": content, "owned": owned, "pending": pending}
        write = {**wanted, "resource_version": found["resource_version"]}
        written = self.runner.run("prometheus_adapter", {**self.place, "write": write})
        return {**found, **wanted, "resource_version": written["resource_version"]}

    def _settle(self, found: Result) -> str:
        """Returns why the change was undone, if it was."""
        pending, adapter = found["pending"], found["adapter"]
        try:
            failure = self._restart(adapter, pending)
            undoing = failure and "undo" in pending
            now = retry_on_conflict((lambda: self._undo(pending, failure)) if undoing else self._closer(found))
        except (AnsibleConnectionFailure, FleetError):
            self.runner.note(f"The change of {adapter} is unfinished, and it may be broken. Run again to settle that.")
            raise
        if undoing:
            if now["pending"] and now["pending"].get("undoes") == pending["restart"]:
                return self._settle(now)
            if now["content"] != pending_note.restored(now["content"], pending):
                raise FleetError(
                    f"After the change, {failure}. Somebody has cleared our note of it, so it is not undone.",
                    f"Look at {adapter}, and at the last rule of the ConfigMap {now['configmap']}.",
                    link="rule",
                )
            return failure
        if failure:
            raise FleetError(
                f"After a change, {pending['failure']}. The old configuration is restored, and yet {failure}.",
                f"Look at the pods and the log of {adapter}.",
                link="adapter",
            )
        if now["owned"] != found["owned"] and "undo" in pending:
            # Another run has settled our note, and may have undone the change.
            raise _overtaken()
        return str(pending.get("failure", ""))

    def _closer(self, found: Result) -> Callable[[], Result]:
        """Clears the note: first on what we know, and after a conflict on a new reading."""
        known = [found]

        def close() -> Result:
            now = known.pop() if known else self.read()
            return self._write(now, now["content"], now["owned"], None) if now["pending"] == found["pending"] else now

        return close

    def _restart(self, adapter: str, pending: Mapping[str, Any]) -> str:
        options = {**self.place, "expect": pending_note.unpack(pending["expect"])}
        first = [{"restart": pending["restart"]}]

        def watch(phase: str, what: str, seconds: int) -> Result:
            def look(limit: int) -> Result:
                asked = {**options, **(first.pop() if first else {}), "wait_while": phase, "timeout": limit}
                return self.runner.run("prometheus_adapter", asked)

            return self.runner.wait(look, lambda seen: f"{what}: {seen['detail']}" * (seen["phase"] == phase), seconds)

        seen = watch(ROLLING, f"{adapter} to restart", self.runner.timeout)
        if seen["phase"] == LACKING:
            seen = watch(LACKING, f"{adapter} to serve", math.ceil(self.runner.timeout / _GRACE_DIVISOR))
        return {
            SERVING: "",
            CRASHED: f"the adapter did not start: {seen['detail']}",
            ROLLING: f"the adapter was not back in {self.runner.timeout} s: {seen['detail']}",
            LACKING: f"the adapter started, but {seen['detail']}",
        }[seen["phase"]]

    def _undo(self, pending: Mapping[str, Any], failure: str) -> Result:
        found = self.read()
        if found["pending"] != pending:
            return found
        return self._write(found, *pending_note.undoing(found, failure))


def _overtaken() -> FleetError:
    return FleetError("Another run keeps changing the adapter's rules.", "Run again.", conflict=True)


def require_working(found: Mapping[str, Any]) -> None:
    """With no rule at all, an adapter rightly does not serve the API."""
    silent = found["api_fault"] and config.rules_in(found["content"]) and not found["outdated"]
    if why := found["obstacle"] or (f"its API does not answer ({found['api_fault']})" if silent else ""):
        raise FleetError(
            f"The adapter {found['adapter']} is not working: {why}.",
            "Look at its pods and its log, then run again.",
            link="adapter",
        )
