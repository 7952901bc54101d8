"""Carries out the workflows' batch steps on Conductor."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, Callable

from ...module_utils._conductor import connection
from ...module_utils._conductor.listings import MANAGEMENT, SYSTEM_GROUPS
from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import describe_jobs
from ...module_utils._text import failure, some
from .. import _duration
from .._action import FleetAction
from .._engine.inventory import Inventory
from .._engine.problem import problem_of
from .._engine.settings import is_set
from .._needs import Needs
from .._waiting import show_progress, slices, wait_until_empty
from .variables import drop_blanks

NAMES = ("survey", "plan_prove", "close", "join", "admit", "judge", "open", "mark", "recheck", "wait", "force", "leave")
_RETRY_SECONDS = 2


class BatchRunner:
    def __init__(self, action: FleetAction, fleet: Mapping[str, Any], earlier: Mapping[str, Any]) -> None:
        self._action = action
        self._fleet = fleet
        self._earlier = earlier
        self._settings = fleet["settings"]
        self._patience = _duration.seconds(self._settings["conductor_timeout"], "fleet_conductor_timeout")

    def take(self, step: str) -> dict[str, Any]:
        result: dict[str, Any] = getattr(self, f"_{step}")()
        if result.get("failures"):
            raise FleetError.for_nodes(**result)
        return result

    def _access(self) -> dict[str, Any]:
        drop_blanks(self._action._task.get_variable_manager().extra_vars)
        variables = self._action.task_vars
        layers = [variables["hostvars"][self._settings["controller"]], variables]
        given = {}
        for option in ("username", "password"):
            name = f"conductor_{option}"
            values = (self._action._templar.template(layer[name]) for layer in layers if name in layer)
            given[option] = next(filter(is_set, values), None)
        return {
            **{option: connection.setting(given, option) or None for option in given},
            "ego_top": self._settings["conductor_top"],
            "ignore_consumers": self._settings["conductor_ignore_consumers"],
        }

    def _options(self, operation: str, **more: Any) -> dict[str, Any]:
        return {
            **self._access(),
            **{key: self._settings[key] for key in ("take_over", "lock_timeout")},
            **{key: self._fleet.get(key) for key in ("nodes", "markers", "actor")},
            "operation": operation,
            **more,
        }

    @property
    def _needs(self) -> Needs:
        return Needs(**self._fleet["needs"])

    def _operate(self, operation: str, **more: Any) -> dict[str, Any]:
        return self._action.require("conductor_hosts", self._options(operation, **more))

    def _survey(self) -> dict[str, Any]:
        self._refuse_what_cannot_be_done()
        found = self._action.require("conductor_cluster_info", self._access())
        members, groups = found["members"], found["resource_groups"]
        is_status = self._needs.overview
        # Left there, a stale marker would make somebody's later close look like ours.
        tidies = found["stale_markers"] and not (is_status or self._fleet["check_mode"])
        work_groups = [group for group in groups if group not in SYSTEM_GROUPS]
        for name in groups[MANAGEMENT]:
            members[name].update(reason="management host", jobs=[])
        facts = {
            "Management": some(groups[MANAGEMENT]),
            "REST API": found["url"] or "ascd is not running",
            "Groups": some((f"{group} ({len(groups[group])})" for group in work_groups), 30),
        }
        return {
            "changed": bool(tidies and self._operate("tidy", nodes=[])["changed"]),
            "cluster": {
                "management_hosts": groups[MANAGEMENT],
                "resource_groups": work_groups,
                "busy": [name for name, member in members.items() if member["busy"]],
            },
            "members": members,
            "protected": dict.fromkeys(groups[MANAGEMENT], "a Conductor management host"),
            "groups": work_groups,
            "remnants": found["remnants"],
            "unfinished": found["remnants"],
            "facts": facts if is_status else {},
            "obstacles": [f"The removal of {name} is unfinished." for name in found["remnants"] if is_status],
        }

    def _refuse_what_cannot_be_done(self) -> None:
        if self._needs.publishes and not self._settings["placement"]:
            raise FleetError(
                "No way is known to publish capabilities in Conductor.",
                "Use resource groups, or set fleet_placement to publish them in Placement.",
            )
        if self._settings["acceptance_command"]:
            raise FleetError(
                "No way is known to run a job across closed Conductor hosts.", "Unset fleet_acceptance_command."
            )

    def _expected_groups(self) -> dict[str, list[str]]:
        return {
            name: [group.strip() for group in node["settings"].get("conductor_resource_groups", ()) if group.strip()]
            for name, node in self._fleet["candidates"].items()
        }

    def _plan_prove(self) -> dict[str, Any]:
        known = self._fleet["cluster"]["resource_groups"]
        if unknown := sorted({group for groups in self._expected_groups().values() for group in groups} - set(known)):
            raise FleetError(
                f"fleet_conductor_resource_groups names {some(unknown)}, which is no resource group for users' work.",
                f"Choose from {some(known, 30)}.",
            )
        line = "Conductor cannot keep a joining host closed, so the smoke job runs on it while it is prepared."
        facts = {name: {"conductor_gpus": _gpus(node)} for name, node in self._fleet["candidates"].items()}
        return {"changed": False, "plan": [line] if self._needs.joins else [], "node_facts": facts}

    def _close(self) -> dict[str, Any]:
        return self._operate("close", max_unavailable=self._settings["max_unavailable"])

    @property
    def _joining(self) -> dict[str, dict[str, str]]:
        return {name: {"intent": "joining", "text": self._settings["joining_marker"]} for name in self._fleet["nodes"]}

    def _join(self) -> dict[str, Any]:
        return self._operate("expect", markers=self._joining)

    def _admit(self) -> dict[str, Any]:
        """Never fails for single nodes, since their smoke jobs and `judge` follow."""
        # A proven host that nothing is waiting for is left open, so a plain add needs no `egosh resource open`.
        hold = not self._settings["open"] or "before_open" in self._settings["hooks"]
        options = {"hold": hold, "markers": self._joining, "resource_groups": self._expected_groups()}

        def attempt(limit: int) -> dict[str, Any]:
            # Each attempt closes the hosts that are there, so that none stays open while it waits for a slower one.
            return self._operate("admit", **options, timeout=min(limit, _RETRY_SECONDS) if hold else limit)

        found = self._insist(attempt)
        inventory = Inventory(self._action.task_vars["groups"].get(self._settings["cluster_group"] or "all", ()))
        untested = [
            {"node": name, "host": inventory.host(name), "gpus": _gpus(node)}
            for name, node in self._fleet["candidates"].items()
            if not (node["facts"].get("smoke") or name in found["failures"] or name in found["busy"])
        ]
        return {"changed": found["changed"], "found": found, "hold": hold, "untested": untested}

    def _judge(self) -> dict[str, Any]:
        found, details = self._earlier["found"], {}
        failures = dict(found["failures"])
        passed = {name: node["facts"].get("smoke") for name, node in self._fleet["candidates"].items()}
        for result in self._earlier.get("results", ()):
            passed[result["item"]["node"]] = result.get("summary")
            if problem := problem_of("prove", {**result, "failed": "summary" not in result}):
                failures[result["item"]["node"]] = problem
        speeds = {one["item"]["node"]: one["speed"] for one in self._earlier.get("results", ()) if one.get("speed")}
        intruders = {}
        for name in (name for name in self._fleet["nodes"] if name not in failures):
            jobs = describe_jobs(found["busy"].get(name, ()))
            if not passed[name] and not self._needs.joins:
                failures[name] = failure(f"It still has {jobs}.", "Run again when it is empty.")
                continue
            details[name] = f"in {some(found['groups'][name])}; {passed[name] or f'no smoke job, as it has {jobs}'}"
            if self._earlier["hold"] and name in found["busy"]:
                intruders[name] = found["busy"][name]
        return {"changed": False, "failures": failures, "details": details, "intruders": intruders, "speeds": speeds}

    def _open(self) -> dict[str, Any]:
        return self._operate("open")

    def _mark(self) -> dict[str, Any]:
        return self._operate("mark")

    def _until_empty(self, seconds: int) -> dict[str, Any]:
        return wait_until_empty(self._action, "conductor_hosts", self._options("wait"), seconds)

    def _recheck(self) -> dict[str, Any]:
        return self._until_empty(0)

    def _wait(self) -> dict[str, Any]:
        result = self._until_empty(self._settings["drain_timeout"])
        note = "A service such as Spark's shuffle service never ends. See fleet_conductor_ignore_consumers."
        return {**result, "notes": [note] if result["busy"] else []}

    def _force(self) -> dict[str, Any]:
        reclaimed = self._operate("reclaim")
        result = self._until_empty(self._patience)
        note = "Conductor ends reclaimed work only after its consumer's grace period, which may be 99999 s."
        disturbed = {
            name: [{**job, "fate": "reclaimed by force"} for job in jobs] for name, jobs in reclaimed["busy"].items()
        }
        return {
            **result,
            "changed": reclaimed["changed"],
            "disturbed": disturbed,
            "notes": [note] if result["busy"] else [],
        }

    def _leave(self) -> dict[str, Any]:
        def attempt(limit: int) -> dict[str, Any]:
            time.sleep(min(limit, _RETRY_SECONDS))
            return self._operate("remove")

        return self._insist(attempt)

    def _insist(self, attempt: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
        """Try until no host is `pending`. Those that still are when the time is up have failed."""
        changed, shown = False, 0.0
        for found, left in slices(attempt, self._patience):
            changed |= found["changed"]
            if not (found["pending"] and left):
                break
            if not shown or time.monotonic() - shown >= 20:
                show_progress({name: why["cause"] for name, why in found["pending"].items()}, left)
                shown = time.monotonic()
        return {**found, "changed": changed, "failures": {**found["pending"], **found["failures"]}}


def _gpus(candidate: Mapping[str, Any]) -> int:
    """As the preflight found them."""
    return 1 if candidate["gpus"] is None else len(candidate["gpus"])
