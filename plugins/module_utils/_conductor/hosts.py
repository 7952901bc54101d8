"""Closes, opens and removes hosts. Each change is planned from a fresh reading, under the lock."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Callable, Mapping

from .._errors import FleetError
from .._fleet.budget import Budget
from .._fleet.marking import ASK_OR_ADOPT, GONE, OPENED, Marking, may_prove, taken
from .._fleet.member import describe_jobs
from .._lock import Lock
from .._polling import Polling
from .._text import failure, some
from .cluster import Cluster
from .egosh import Egosh, failed
from .listings import MANAGEMENT, OK, UNAVAILABLE
from .markers import Marker

OPERATIONS = ("tidy", "expect", "admit", "close", "mark", "open", "wait", "reclaim", "remove")
_SETTLE_SECONDS = 15
_FOREIGN = failure("Somebody else closed it.", ASK_OR_ADOPT)


def operate(params: Mapping[str, Any]) -> dict[str, Any]:
    hosts = Hosts(params)
    if params["operation"] == "wait":
        hosts.wait()
    else:
        if params["operation"] == "admit":
            hosts.poll(lambda: not hosts.unready(), params["timeout"])
        with Lock.from_params(params).held(f"{params['operation']} {some(params['nodes'], 3)}"):
            hosts.read()
            if managers := hosts.managers():
                raise FleetError(f"{some(managers)} is a management host.", "Select only compute hosts.")
            if params["operation"] in ("close", "mark", "open"):
                hosts.leave_out_lost()
            getattr(hosts, params["operation"])()
            hosts.save()
    return hosts.result


class Hosts:
    _cluster: Cluster
    # Conductor's name for each of the nodes, with the name that it was given by.
    _given: dict[str, str]

    def __init__(self, params: Mapping[str, Any]) -> None:
        self._params = params
        self._shell = Egosh.logged_on(params)
        self._marking = Marking(params["actor"], markers=params["markers"])
        # The nodes that are not held as the run expects, with their work.
        self._lost: dict[str, list[dict[str, str]]] = {}
        self.result: dict[str, Any] = {"changed": False, "busy": {}, "failures": {}, "pending": {}}

    def read(self) -> None:
        self._cluster = Cluster(self._shell, self._params)
        self._given = {self._cluster.name(node): node for node in self._params["nodes"] if node not in self._lost}

    def leave_out_lost(self) -> None:
        cluster = self._cluster
        for name, node in self._given.items():
            now = cluster.member(name) if name in cluster.statuses else None
            if found := self._marking.lost(node, now):
                self._lost[node] = now.jobs if now else []
                self._fail(name, found)
        self._given = {name: node for name, node in self._given.items() if node not in self._lost}
        self._note_busy()

    def poll(self, done: Callable[[], bool], seconds: float) -> None:
        for _ in Polling(0.25, growth=2, longest_pause=5).rounds(seconds):
            self.read()
            if done():
                return

    def save(self) -> None:
        self.result["changed"] |= self._cluster.has_unsaved_markers
        self._cluster.save_markers()

    def managers(self) -> list[str]:
        return [name for name in self._cluster.groups[MANAGEMENT] if name in self._given]

    def tidy(self) -> None:
        """Reading has dropped the markers of hosts that were opened, and that is saved."""

    def expect(self) -> None:
        cluster = self._cluster
        for name, node in self._given.items():
            own = self._text(name, "joining")
            if name not in cluster.statuses:
                cluster.markers[name] = Marker(own, owns_close=False)
            if (marker := cluster.markers.get(name)) and may_prove(marker.text, own):
                marker.proven = bool(self._params["markers"].get(node, {}).get("proven"))

    def unready(self) -> dict[str, dict[str, str]]:
        found = {}
        for name, node in self._given.items():
            if self._cluster.statuses.get(name, UNAVAILABLE) == UNAVAILABLE:
                found[node] = failure(
                    f"Conductor {'lists it as unavail' if name in self._cluster.statuses else 'does not list it'}.",
                    "Check that EGO runs on it (`egosh ego start`) and reaches the management hosts, then run again.",
                )
                continue
            groups = self._cluster.work_groups[name]
            missing = [group for group in self._params["resource_groups"].get(node, ()) if group not in groups]
            if missing or not groups:
                found[node] = failure(
                    f"It is not in the resource group {some(missing)}." if missing else "It is in no resource group.",
                    "Add it to a static group in the console, or check a dynamic group's requirement. Then run again.",
                )
        return found

    def admit(self) -> None:
        self.result["pending"] = self.unready()
        cluster = self._cluster
        for name, node in list(self._given.items()):
            own, old = self._text(name, "joining"), cluster.markers.get(name)
            if cluster.is_foreign(name) and not self._params["take_over"]:
                self._fail(name, _FOREIGN)
            elif cluster.is_foreign(name):
                cluster.markers[name] = Marker(own, owns_close=True)
            elif old and (may_prove(old.text, own) or cluster.is_let_in(name)):
                old.text = own
            elif name in cluster.statuses:
                self._fail(name, taken(cluster.member(name)))
                self.result["pending"].pop(node, None)
                del self._given[name]
        self.result["groups"] = {node: self._cluster.work_groups.get(name, []) for name, node in self._given.items()}
        self._close_marked(self._params["hold"])
        self._note_busy()

    def close(self) -> None:
        cluster = self._cluster
        if unknown := [name for name in self._given if name not in cluster.statuses]:
            raise FleetError(f"Conductor no longer lists {some(unknown)}.", "Run again.")
        if self._params["max_unavailable"]:
            Budget(self._params["max_unavailable"]).check(cluster.members({}).values(), self._given)
        unavailable = []
        for name in self._given:
            old, intent = cluster.markers.get(name), self._intent(name) or "drained"
            adopts = cluster.is_foreign(name) and self._params["take_over"]
            if cluster.is_foreign(name) and not adopts and intent != "removing":
                continue
            owns = adopts or cluster.statuses[name] == OK or bool(old and old.owns_close and old.intent)
            proven = bool(old and old.proven and old.intent == intent == "joining")
            cluster.markers[name] = Marker(self._text(name, intent), owns, proven=proven)
            # Closed now, it cannot come back open. One that is being added is dealt with when it answers.
            if cluster.statuses[name] == UNAVAILABLE and not owns and intent != "joining":
                unavailable.append(name)
        self.save()
        if unavailable and (done := self._shell.attempt("resource", "close", *unavailable)).returncode:
            for name in (name for name in unavailable if self._intent(name) != "removing"):
                del cluster.markers[name]
                self._fail(name, failure(failed(done).cause, "It is unavail. Run again once it is back."))
        self._close_marked(True)
        self._note_busy()

    def mark(self) -> None:
        for name in self._given:
            old = self._cluster.markers.get(name)
            recloses = self._params["markers"].get(self._given[name], {}).get("reclose", True)
            # A host with a marker is ours to keep closed, whatever EGO shows.
            is_ours = old and self._marking.may_relabel(self._given[name], old.intent, is_closed=True, is_out=True)
            if not old and self._cluster.statuses.get(name) == OK and recloses:
                # It came back open, such as from a reboot, and has not passed.
                self._cluster.markers[name] = Marker(self._text(name, self._intent(name) or "drained"), owns_close=True)
            elif old and is_ours and not self._cluster.is_foreign(name):
                old.text = self._text(name, self._intent(name) or old.intent or "drained")
        self._close_marked(True)

    def _close_marked(self, wanted: bool) -> None:
        cluster = self._cluster
        names = [
            name for name in self._given if wanted and cluster.statuses.get(name) == OK and name in cluster.markers
        ]
        for name in names:
            cluster.markers[name].owns_close = cluster.markers[name].closing = True
        # The marker comes first, or a kill between the two would leave a close that looks like somebody else's.
        self.save()
        if names:
            self._change(names, lambda status: status != OK, "close")

    def open(self) -> None:
        cluster, closed = self._cluster, []
        for name in self._given:
            marker = cluster.markers.get(name)
            if cluster.statuses.get(name, UNAVAILABLE) == UNAVAILABLE:
                self._fail(name, failure("It no longer answers Conductor.", "Check EGO on it, then run again."))
            elif cluster.is_foreign(name):
                self._fail(name, _FOREIGN)
            elif marker and self._intent(name) not in (None, marker.intent):
                self._fail(name, failure(f"Another run has marked it: {marker.text}.", "Let that one finish."))
            elif cluster.is_closed(name):
                closed.append(name)
            else:
                cluster.markers.pop(name, None)
                cluster.lifted.pop(name, None)
        self.save()
        if closed:
            self._change(closed, lambda status: status == OK, "open")
        for name in closed:  # It was we who opened these.
            self._cluster.lifted.pop(name, None)

    def wait(self) -> None:
        def closed() -> list[str]:
            return [name for name in self._given if self._cluster.statuses.get(name, OK) != OK]

        self.poll(lambda: not any(name in self._cluster.jobs for name in closed()), self._params["timeout"])
        for name in self._given.keys() - closed():
            self._fail(name, OPENED if name in self._cluster.statuses else GONE)
        self._note_busy()

    def reclaim(self) -> None:
        cluster = self._cluster
        if names := [name for name in self._given if cluster.statuses.get(name) != OK and name in cluster.jobs]:
            self._shell.run("resource", "close", "-reclaim", *names)
            self.result.update(changed=True, busy={self._given[name]: cluster.jobs[name] for name in names})

    def remove(self) -> None:
        """One attempt. A host can linger, and is then `pending`."""
        cluster, listed = self._cluster, []
        for name in self._given:
            if cluster.statuses.get(name) == OK:
                self._fail(name, OPENED)
            elif name in cluster.jobs:
                self._fail(name, failure(f"It still has {describe_jobs(cluster.jobs[name])}.", "Run again to wait."))
            elif name in cluster.statuses:
                listed.append(name)
            else:
                cluster.markers.pop(name, None)
        self.save()
        if not listed:
            return
        nodes = {name: self._given[name] for name in listed}
        done = self._shell.attempt("resource", "remove", *listed)
        self.read()
        cause = failed(done).cause if done.returncode else "Conductor still lists it after `egosh resource remove`."
        for name, node in nodes.items():
            if name in self._cluster.statuses:
                self.result["pending"][node] = failure(cause, "Check that EGO is stopped on it, then run again.")
            else:
                self._cluster.markers.pop(name, None)
                self.result["changed"] = True

    def _change(self, names: list[str], arrived: Callable[[str], bool], verb: str) -> None:
        """A batch can fail halfway, so each host's own status decides."""
        done = self._shell.attempt("resource", verb, *names)
        self.result["changed"] = True
        seconds = 0 if done.returncode else _SETTLE_SECONDS
        self.poll(lambda: all(arrived(now) for name in names if (now := self._cluster.statuses.get(name))), seconds)
        for name in names:
            if (status := self._cluster.statuses.get(name)) is None:
                self._fail(name, GONE)
            elif not arrived(status):
                cause = failed(done).cause if done.returncode else f"It is {status} after `egosh resource {verb}`."
                self._fail(name, failure(cause, f"Fix that and run again, or {verb} it in the console."))

    def _intent(self, name: str) -> str | None:
        intent: str | None = self._params["markers"].get(self._given[name], {}).get("intent")
        return intent

    def _text(self, name: str, intent: str) -> str:
        old = self._cluster.markers.get(name)
        marking = replace(self._marking, intent=intent)
        return marking.marker_for(self._given[name], old.intent if old else None, old.text if old else "")

    def _fail(self, name: str, found: dict[str, str]) -> None:
        self.result["failures"][self._given.get(name, name)] = found

    def _note_busy(self) -> None:
        jobs, failures = self._cluster.jobs, self.result["failures"]
        self.result["busy"] = {
            **{node: found for node, found in self._lost.items() if found},
            **{node: jobs[name] for name, node in self._given.items() if name in jobs and node not in failures},
        }
