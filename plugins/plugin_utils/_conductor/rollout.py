"""The runbook for several groups: check them all, deploy each, set their consumers, then start each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ...module_utils._conductor import connection, ports, profiles, runbook
from ...module_utils._conductor.api import Api
from ...module_utils._conductor.lifecycle import Lifecycle
from ...module_utils._conductor.plan import Plan
from ...module_utils._conductor.wanted import Wanted
from ...module_utils._errors import FleetError, despite_failures
from ...module_utils._text import some
from .. import _hostlist
from .._action import FleetAction
from .._engine.inventory import Inventory
from .outcome import Run
from .variables import Settings


class Rollout:
    def __init__(self, run: Run, settings: Settings, action: FleetAction, show: Callable[[str], object]) -> None:
        self._run = run
        self._settings = settings
        self._action = action
        self._show = show
        self._reserved: dict[str, set[int]] = defaultdict(set)
        self._logon = {name: connection.required(settings.connection, name) for name in ("username", "password")}

    def plan(self, inventory: Sequence[str], limit: Sequence[str] | None) -> None:
        """Make every check that needs no compute host, and list those that do."""
        run = self._run
        run.cluster_admin = self._settings.cluster_admin
        if not connection.setting(self._settings.connection, "url"):
            run.url = self._find_url()
        api, plans = self._api(), {}
        api.find(self._settings.groups[0].name)  # So that a wrong address or password is reported once.
        run.note(*api.warnings)
        for wanted in self._settings.groups:
            with self._recording(wanted):
                plans[wanted] = self._plan(Lifecycle(api, wanted, self._show), wanted)
        deploying = {wanted: plan for wanted, plan in plans.items() if "deploy" in plan.actions}
        # egosh's listings are less certain than the REST API, so none is read that this run does not need.
        if deploying or (not run.url and any(plan.consumers for plan in plans.values())):
            cluster = self._on_controller("conductor_cluster_info", {"gather": ["resource_groups"] * bool(deploying)})
        for wanted, plan in deploying.items():
            with self._recording(wanted):
                runbook.check_resource_groups(plan.parameters, cluster["resource_groups"])
                self._list_homes(wanted, plan, cluster, Inventory(inventory), limit)
        if run.problems:
            run.homes.clear()

    def _find_url(self) -> str:
        url: str = self._on_controller("conductor_cluster_info", {"gather": ["url"]})["url"]
        if not url:
            raise FleetError(
                f"{self._run.controller}: `egosh client view ASCD_REST_BASE_URL_1` gives no address.",
                "Check that ascd runs, or set CONDUCTOR_URL.",
            )
        return url

    def _list_homes(
        self, wanted: Wanted, plan: Plan, cluster: Mapping[str, Any], inventory: Inventory, limit: Sequence[str] | None
    ) -> None:
        known = {"execution_user": profiles.EXECUTION_USER, **plan.parameters}
        groups = runbook.resource_groups(known)
        names = sorted({name for group in groups for name in cluster["resource_groups"].get(group, ())})
        if not (names and "deploy_home" in known):
            self._run.note(f"{wanted.name}: No deploy directory was checked, as it or its hosts are not known.")
            return
        home = {"name": wanted.name, "path": known["deploy_home"], "user": known["execution_user"]}
        left_out = []
        for name in names:
            host = inventory.host(name)
            if host and name not in cluster["unavailable"] and (limit is None or host in limit):
                self._run.homes.setdefault(host, []).append(home)
            else:
                left_out.append(name)
        if left_out:
            self._run.note(
                f"No deploy directory was checked on {some(left_out)}: unavail, or outside the inventory or --limit."
            )

    def apply(self, checks: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
        """Return the diffs. A group that fails stays as it is, and the others go on."""
        self._judge(checks)
        if self._run.problems:
            return []
        api, plans = self._api(), {}
        lifecycles = {wanted.name: Lifecycle(api, wanted, self._show) for wanted in self._settings.groups}
        self._run.applied = True
        for wanted in self._settings.groups:
            with self._recording(wanted, lifecycles[wanted.name]):
                plan = self._plan(lifecycles[wanted.name], wanted)
                if not self._run.check_mode:
                    lifecycles[wanted.name].apply(plan, None)
                plans[wanted.name] = plan
        if self._run.check_mode:
            self._predict(plans)
        else:
            self._set_consumers({name: plan.consumers for name, plan in plans.items() if plan.consumers})
            for wanted in self._settings.groups:
                if not self._run.entry(wanted.name)["error"] and "start" in plans[wanted.name].actions:
                    with self._recording(wanted, lifecycles[wanted.name]):
                        lifecycles[wanted.name].start()
        return [plan.diff(name) for name, plan in plans.items() if plan.actions]

    def _judge(self, checks: Sequence[Mapping[str, Any]]) -> None:
        hosts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for result in checks:
            if "problems" not in result:
                why = str(result.get("msg", "no answer")).strip().rstrip(".")
                raise FleetError(
                    f"The deploy directory cannot be checked on {result['item']}: {why}.",
                    "Fix that, or leave the host out with --limit.",
                )
            for name, problems in result["problems"].items():
                for problem in problems:
                    hosts[name][problem].append(result["item"])
        for name, found in hosts.items():
            causes = " ".join(f"On {_hostlist.fold(where)}, {problem}." for problem, where in found.items())
            self._run.entry(name)["error"] = f"{causes} Fix that, or choose another deploy_home or execution_user."

    def _predict(self, plans: Mapping[str, Plan]) -> None:
        for name, plan in plans.items():
            actions = [action for action in plan.actions if action != "start"]
            sets = ["consumers"] if plan.consumers and {"deploy", "start"} & set(plan.actions) else []
            self._run.entry(name)["actions"] = [*actions, *sets, *plan.actions[len(actions) :]]
            if sets:
                plan.after.update({f"consumer {path}": runbook.SETTINGS for path in plan.consumers})
            elif plan.consumers:
                self._run.note("Consumers cannot be compared in check mode. A real run sets them again.")

    def _set_consumers(self, consumers: Mapping[str, list[str]]) -> None:
        if not consumers:
            return
        result = despite_failures(lambda: self._on_controller("conductor_consumers", {"consumers": consumers}))
        for name, changed in result["changed_consumers"].items():
            self._run.entry(name)["actions"] += ["consumers"] if changed else []
        for name, found in result["failures"].items():
            self._run.entry(name)["error"] = f"{found['cause']} {found['remedy']}"

    def _plan(self, lifecycle: Lifecycle, wanted: Wanted) -> Plan:
        plan = lifecycle.plan(not self._run.check_mode, self._reserved)
        if "create" in plan.actions:
            for name in ports.DEFAULTS:
                self._reserved[name].add(plan.body["sparkparameters"][name])
        self._run.entry(wanted.name).update(state=plan.state, drift=plan.drift)
        self._run.note(*(f"{wanted.name}: {warning}" for warning in plan.warnings))
        return plan

    @contextmanager
    def _recording(self, wanted: Wanted, lifecycle: Lifecycle | None = None) -> Iterator[None]:
        entry = self._run.entry(wanted.name)
        try:
            yield
        except FleetError as error:
            entry["error"] = str(error)
        if lifecycle:
            gone: dict[str, Any] = {"state": entry["state"] if entry["error"] else "ABSENT", "id": "", "outputs": {}}
            shown = lifecycle.group.describe() if lifecycle.group else gone
            entry.update({key: shown[key] for key in ("state", "id", "outputs")})
            entry["actions"] += lifecycle.done
            lifecycle.done = []

    def _api(self) -> Api:
        return Api({**self._settings.connection, **({"url": self._run.url} if self._run.url else {})})

    def _on_controller(self, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
        given = {**self._logon, "ego_top": self._settings.connection["ego_top"], **options}
        try:
            return self._action.require(module, given)
        except FleetError as error:
            raise FleetError(f"{self._run.controller}: {error.cause}", error.remedy, **error.result) from None
