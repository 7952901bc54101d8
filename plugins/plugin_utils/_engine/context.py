"""The operator's variables, as Ansible holds them."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._errors import FleetError
from .._action import FleetAction, is_set
from . import gate, recipe, roles, settings
from .run import Run
from .variables import HOST, PREFIX, every_spec

_PLAN = f"{PREFIX}plan"
# No file and no message may hold its value.
SECRET = f"{PREFIX}notify"


@dataclass
class Context:
    # Set on the play or on import_playbook, where hostvars does not see them.
    play_vars: Mapping[str, Any]
    hostvars: Mapping[str, Mapping[str, Any]]
    groups: Mapping[str, Sequence[str]]
    # A saved plan's variables.
    fallback: Mapping[str, Any] = field(default_factory=dict)
    # The play's other variables, which a repair's tasks can read.
    others: Mapping[str, Any] = field(default_factory=dict)
    # The names of the extra variables.
    typed: Sequence[str] = ()
    # Every variable of ours as the task's own host sees it; and in a role, the same for each of its hosts.
    effective: Mapping[str, Any] = field(default_factory=dict)
    by_host: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    role_files: recipe.RoleFiles = lambda _files, _roles: ()
    # Ansible works a host's variables out anew at each look.
    _known: dict[str, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def of_task(cls, action: FleetAction, only: Container[str] | None = None) -> Context:
        """With `only`, it reads those that have a value, and refuses none."""
        variables, template = action.task_vars, action._templar.template
        extra = action._task.get_variable_manager().extra_vars
        blank = action.drop_unanswered(name for name in extra if name.startswith(PREFIX))
        # A plan quotes files and the cluster, and that text must not run as a template.
        literal = {_PLAN: variables[_PLAN]} if _is_json_object(variables.get(_PLAN)) else {}
        ours = {}
        for name in filter(lambda name: name.startswith(PREFIX) and name not in {*blank, *literal}, variables):
            try:
                if only is None or name in only:
                    ours[name] = template(variables[name])
            except AnsibleError as error:
                if only is None:
                    why = "" if name == SECRET else f": {error.message.rstrip('.')}"
                    raise FleetError(f"{name} has no value{why}.", "Correct it.") from None
        own = variables["hostvars"][variables["inventory_hostname"]]
        play_vars = {name: value for name, value in ours.items() if name not in own or own[name] != value}
        others = {name: variables[name] for name in action._task.get_play().get_vars() if name in variables}
        hostvars, groups = variables["hostvars"], variables["groups"]
        effective, role_files = {**ours, **literal}, partial(roles.files_of_those_in, action)
        return cls({**play_vars, **literal}, hostvars, groups, {}, others, list(extra), effective, {}, role_files)

    def layers(self, *hosts: str) -> list[Mapping[str, Any]]:
        self._known.update({host: self.hostvars[host] for host in hosts if host not in self._known})
        return [self.play_vars, *(self._known[host] for host in hosts), self.fallback]

    def value(self, host: str, name: str) -> str:
        found = (layer[name] for layer in self.layers(host) if name in layer)
        return str(next(filter(is_set, found), "")).strip()

    def address(self, host: str) -> str:
        return self.value(host, "ansible_host") or host

    def read_host_settings(self, run: Run) -> None:
        if not run.flow.reads_hosts(run):
            return
        tasks = run.settings["repair_tasks"] if run.needs.repair else None
        inputs = recipe.Inputs(tasks, self.role_files) if tasks else None
        for node in run.nodes.values():
            if node.host:
                settings.refuse_near_misses(self.layers(node.host)[1])
                node.facts["inputs"] = self._digest(inputs, node.host) if inputs else ""
                node.address = self.address(node.host)
                node.settings = settings.read(
                    every_spec(HOST), self.by_host.get(node.host, {}), *self.layers(node.host)
                )
                node.settings["preflight"] = gate.options(
                    node.settings, run.checks if run.needs.cluster else run.settings["platform"]
                )

    def _digest(self, inputs: recipe.Inputs, host: str) -> str:
        own = self._known[host]
        written = self.hostvars.raw_get(host) if hasattr(self.hostvars, "raw_get") else own

        def resolve(name: str) -> object:
            with suppress(AnsibleError):  # It may need a fact that the tasks gather.
                if name not in self.others:
                    return own[name]
            return {**written, **self.others}[name]

        return inputs.digest({**written, **self.others}, resolve)


def _is_json_object(value: object) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, str) and bool(re.match(r'\ufeff?\s*\{\s*"', value)))
