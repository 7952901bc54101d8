"""Carries out a ticket's steps on the task's host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from .. import _platforms
from .._action import FleetAction, in_check_mode
from .._placement import with_secrets
from ..platform import HostOutcome, Needs, Site
from . import booting, gate, identity
from .on_cluster import call, describe
from .run import NodeRun, keep_checks
from .steps import STEPS
from .tickets import Ticket

Result = dict[str, Any]
_PROVIDERS = {"offer": "present", "reserve": "reserved", "release": "absent"}


class HostWork:
    def __init__(self, action: FleetAction, shared: Mapping[str, Any], ticket: Ticket) -> None:
        self._ticket, self._run_id = ticket, shared["id"]
        self._node = NodeRun(**ticket.get("node", {"name": ""}))
        settings = {**shared["settings"], **self._node.settings}
        needs = Needs(**shared["needs"])
        self._site = Site(action, settings, needs, shared["actor"], shared["check_mode"], shared["cluster"])

    def perform(self, step: str) -> Result:
        with in_check_mode(self._site.action, STEPS[step].is_plan or step == "inspect"):
            if STEPS[step].operation:
                return self._by_the_platform(step)
            if "providers" in self._ticket:
                return self._placement(step)
            if step in ("stamp", "seal"):
                return self._site.run("fleet_machine", stamp=self._ticket["stamp"])
            own = {"discover": self._discover, "preflight": self._preflight, "sample": self._sample}
            return {**own, "reboot": self._reboot, "arm": self._arm, "boot": self._boot}.get(
                step, self._ask_the_machine
            )()

    def _by_the_platform(self, step: str) -> Result:
        given = [self._ticket.get("notice") or (describe(self._node, {}) if self._node.name else self._ticket["work"])]
        platform = _platforms.load(self._site)
        if STEPS[step].is_briefed:
            given.append(self._briefing() if "brief" in platform.operations else {})
        outcome = call(platform, step, HostOutcome, *given)
        return {"changed": outcome.changed, "node": outcome.facts, "speed": outcome.speed, "receipt": outcome.receipt}

    def _briefing(self) -> Mapping[str, Any]:
        found = self._site.action.task_vars["_fleet_briefing"]
        if "briefing" not in found:
            raise FleetError.from_result({"msg": found.get("msg"), "remedy": found.get("remedy", "")})
        return dict(found["briefing"])

    def _of_the_preflight(self, *names: str) -> dict[str, Any]:
        return {name: self._site.settings["preflight"].get(name) or None for name in names}

    def _ask_the_machine(self) -> Result:
        """A witness is asked under no name."""
        known_as = identity.known_names(self._node) if self._node.name else []
        options = self._of_the_preflight("allowed_processes", "nvml_library", "timeout")
        is_wanted = self._site.needs.repair or self._site.settings["together"]
        options["describe"] = self._ticket["steps"] == ["identify"] and bool(is_wanted)
        return self._site.run("fleet_machine", known_as=known_as, work=self._ticket.get("needs_empty"), **options)

    def _discover(self) -> Result:
        options = self._of_the_preflight("nvml_library", "timeout")
        return self._site.run("accelerator_facts", pci_ids=self._site.settings["pci_ids"], **options)

    def _sample(self) -> Result:
        options = self._of_the_preflight("nvml_library")
        found = self._site.run("gpu_preflight", checks=["driver"], in_service=True, fail_on="never", **options)
        return {key: found[key] for key in ("verdict", "profile")}

    def _preflight(self) -> Result:
        node, later = self._node, {"later": self._ticket["later"]} if self._ticket["later"] else {}
        found = self._site.run("gpu_preflight", **{**node.settings["preflight"], **later, "fail_on": "never"})
        keep_checks(self._run_id, node, found["checks"])
        result = {"gpus": found["gpus"], "profile": found["profile"], "checks": node.checks}
        result["node"] = {"xids": found["xids"]} if found.get("xids") else {}
        if objection := gate.objection(node):
            raise FleetError(**objection, **result)
        return result

    def _arm(self) -> Result:
        self._site.run("fleet_machine", stamp={**self._ticket["stamp"], "before_reboot": True})
        return {"changed": True}

    def _boot(self) -> Result:
        booting.wait(self._site.action, self._site.settings["boot_timeout"], self._node.facts.get("boot_id", ""))
        return {}

    def _reboot(self) -> Result:
        self._arm()
        return self._site.run(
            "ansible.builtin.reboot",
            msg=f"{self._site.actor} is repairing this node.",
            reboot_timeout=self._site.settings["repair_timeout"],
            test_command=booting.IS_UP,
        )

    def _placement(self, step: str) -> Result:
        options = {
            "nodes": self._ticket["providers"],
            "state": _PROVIDERS.get(step, self._site.needs.devices),
            "cloud": self._site.settings["placement"],
            "timeout": self._ticket["seconds"],
        }
        return self._site.action.require("placement_providers", with_secrets(options))
