"""Adds and removes workers with kubespray's scale.yml and remove-node.yml, from release 2.11 on."""

from __future__ import annotations

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from .._errors import FleetError, raise_failures
from .._kubernetes.names import NAME_RULE, is_name
from .._text import failure, some
from .._transcript import Output, Transcript
from . import output
from .checkout import Checkout

_BUILT_IN_NAMES = ("all", "ungrouped", "localhost")
_GROUPS = ("kube-master:kube_control_plane", "etcd", "kube-node:kube_node")
_CONFIRMED = {"delete_nodes_confirmation": "yes", "skip_confirmation": True}
_WITHOUT_RESET = {"reset_nodes": False, "allow_ungraceful_removal": True}


def check_names(names: Sequence[str]) -> None:
    """To kubespray a name is a host pattern, and before 2.28 no name at all means every worker."""
    if not names:
        raise FleetError("No node is selected.", "Name at least one in nodes.")
    for name in names:
        if not is_name(name) or name in _BUILT_IN_NAMES:
            raise FleetError(f"{name!r} is not a node name that kubespray can take.", f"Name each node. {NAME_RULE}")


class Kubespray:
    def __init__(self, checkout: Checkout, params: Mapping[str, Any], transcript: Transcript) -> None:
        check_names(params["nodes"])
        self._checkout = checkout
        self._params = params
        self._transcript = transcript
        self._names: list[str] = list(params["nodes"])
        self._adding = params["state"] == "present"
        self._failures: dict[str, dict[str, str]] = {}
        # Those that leave without a reset.
        self._offline = [] if self._adding or params["reset"] else list(self._names)
        self._extra_inventory: list[str] = []
        transcript.learn_secrets([*checkout.texts(), params["planned_inventory"] or ""])

    def plan(self) -> dict[str, Any]:
        """Try the checkout's Ansible, its inventory and its logins. Nothing is changed."""
        with self._scratch() as scratch:
            if self._params["planned_inventory"]:
                planned = scratch / self._checkout.inventory.name
                planned.write_text(self._params["planned_inventory"], encoding="utf-8")
                self._extra_inventory = ["-i", str(planned)]
            control_plane = self._check_inventory(scratch)
            if (check := self._checkout.playbook("ansible_version.yml")) and (ran := self._play(check)).status != 0:
                raise FleetError(
                    f"kubespray does not accept {self._checkout.executable}: {self._why(ran)}.",
                    "Set fleet_kubespray_executable to the ansible-playbook from its requirements.txt.",
                )
            self._probe(scratch, [*self._names, *control_plane], control_plane, gather=False)
        return self._result()

    def apply(self) -> dict[str, Any]:
        facts = self._checkout.playbook("facts.yml")
        with self._scratch() as scratch:
            control_plane = self._check_inventory(scratch)
            self._transcript.say("Checking which hosts kubespray can reach" + ("" if facts else ", and their facts"))
            dead = self._probe(scratch, ["all"], control_plane, gather=not facts)
        # One dead host would end the plays that run on all of them.
        living = ["--limit", ",".join(["all", "localhost", *(f"!{name}" for name in dead)])] if dead else []
        names = [name for name in self._names if name not in self._failures]
        if self._adding:
            self._scale(names, facts, living, dead)
        else:
            self._remove(names, living)
        return self._result()

    def _result(self) -> dict[str, Any]:
        changed = len(self._failures) < len(self._names)
        return raise_failures({"changed": changed, "failures": self._failures, "not_reset": self._offline})

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="gpufleet-") as folder:
            yield Path(folder)

    def _check_inventory(self, scratch: Path) -> set[str]:
        """Ask kubespray's own Ansible what the names mean to it. Returns the control plane."""
        plays = [{"hosts": hosts, "gather_facts": False} for hosts in (",".join(self._names), *_GROUPS)]
        ran = self._play(_write(scratch, plays), "--list-hosts")
        listed, inventory = output.listed_hosts(ran.lines), self._checkout.inventory
        if ran.status != 0 or len(listed) != len(plays):
            raise FleetError(
                f"{self._checkout.executable} cannot read {inventory}: {self._why(ran)}.", "Fix that, then run again."
            )
        named, control_plane, etcd, workers = listed
        if not control_plane:
            raise FleetError(
                f"{self._checkout.executable} finds no control plane in {inventory}.",
                "Check that it is the cluster's inventory, and that `ansible-inventory --graph` can read it.",
            )
        for cause, hosts in (
            ("is not a host", set(self._names) - named),
            ("would be taken too, as a name is also a group", named - set(self._names)),
            ("is in the control plane or etcd", named & (control_plane | etcd)),
            ("is not in the group kube_node", named - workers),
        ):
            if hosts:
                raise FleetError(f"In {inventory}, {some(sorted(hosts))} {cause}.", "Name only workers that it lists.")
        return control_plane

    def _probe(self, scratch: Path, hosts: list[str], control_plane: set[str], gather: bool) -> list[str]:
        """Log in as kubespray will, and return the hosts where that fails."""
        tasks: list[dict[str, Any]] = [{"name": "Log in", "raw": "/bin/true"}]
        if gather:  # A new node may lack the Python that kubespray is about to install.
            tasks.append({"name": "Gather facts", "setup": {}, "ignore_errors": True})
        pattern = [*hosts, *(f"!{name}" for name in self._offline)]
        playbook = _write(scratch, [{"hosts": ",".join(pattern), "gather_facts": False, "tasks": tasks}])
        ran = self._play(playbook, "--forks=25", "--timeout=15", impatient=True)
        well = output.recap(ran.lines)
        if not any(well.get(name) for name in control_plane):
            raise FleetError(
                f"kubespray cannot log in to {some(sorted(control_plane))}: {self._why(ran, *control_plane)}.",
                f"Check the connection settings in {self._checkout.inventory}.",
            )
        for name in (name for name in self._names if not well.get(name) and name not in self._offline):
            if not self._adding and name in self._params["allow_unreachable"]:
                self._offline.append(name)
                continue
            otherwise = "" if self._adding else " fleet_kubespray_reset=false leaves the machine to you."
            self._failures[name] = failure(
                f"kubespray cannot log in to it: {self._why(ran, name)}.",
                f"Make it accept the login in {self._checkout.inventory}, then run again.{otherwise}",
            )
        return sorted({*self._offline, *(name for name, fine in well.items() if not fine)})

    def _scale(self, names: list[str], facts: str | None, living: list[str], dead: list[str]) -> None:
        if names and facts:
            self._transcript.say(f"Running kubespray's {facts}")
            if (ran := self._play(facts, *living)).status != 0:
                raise FleetError(f"kubespray's {facts} failed: {self._why(ran)}.", self._remedy(), changed=True)
        others = [name for name in dead if name not in self._names]
        advice = f"It may need {some(others)}, which it cannot reach; repair or remove that first." if others else ""
        while names:
            self._transcript.say(f"Running kubespray's scale.yml for {some(names)}")
            names = self._judge("scale.yml", names, self._play("scale.yml", "--limit", ",".join(names)), advice)

    def _remove(self, names: list[str], living: list[str]) -> None:
        online = [name for name in names if name not in self._offline]
        for batch in self._batches(online):
            while batch:
                self._transcript.say(f"Running kubespray's remove-node.yml for {some(batch)}")
                ran = self._play("remove-node.yml", *living, variables={"node": ",".join(batch), **_CONFIRMED})
                advice = "fleet_kubespray_reset=false leaves the machine to you."
                batch = self._judge("remove-node.yml", batch, ran, advice)
        for batch in self._batches(self._offline):
            self._transcript.say(f"Running kubespray's remove-node.yml for {some(batch)}, without a reset")
            variables = {"node": ",".join(batch), **_CONFIRMED, **_WITHOUT_RESET}
            ran = self._play("remove-node.yml", "--timeout=15", variables=variables, impatient=True)
            if ran.status != 0:  # Several releases go to the machine all the same. Only the Node object is at stake.
                self._transcript.say(f"That failed, so the Node object may be left: {self._why(ran)}")

    def _batches(self, names: list[str]) -> list[list[str]]:
        if self._checkout.removes_one_at_a_time:
            return [[name] for name in names]
        return [names] if names else []

    def _judge(self, playbook: str, names: list[str], ran: Output, advice: str) -> list[str]:
        """Record the failures, and return the nodes that were only cut short by another's."""
        well = output.recap(ran.lines)
        culprits = [name for name in names if well.get(name) is False]
        if not culprits:
            culprits = [name for name in names if ran.status != 0 or name not in well]
        for name in culprits:
            why = "it ran no task on this node" if ran.status == 0 and name not in well else self._why(ran, name)
            self._failures[name] = failure(f"kubespray's {playbook} failed: {why}.", self._remedy(advice))
        return [name for name in names if name not in culprits] if ran.status != 0 else []

    def _why(self, ran: Output, *hosts: str) -> str:
        if ran.status is None:
            return f"it did not end within fleet_kubespray_timeout, {self._params['timeout']} s"
        errors = output.errors(ran.lines)
        own = [errors[host] for host in hosts if host in errors]
        others = [f"on {host}, {error}" for host, error in errors.items()]
        fatal = [line for line in ran.lines if line.startswith(("ERROR", "[ERROR]"))]
        return self._transcript.quote(own[:1] or others[-1:] or fatal or ran.lines)

    def _remedy(self, advice: str = "") -> str:
        return " ".join(filter(None, ["Fix that, then run again.", advice, self._transcript.hint]))

    def _play(
        self, playbook: str, *arguments: str, variables: Mapping[str, Any] | None = None, impatient: bool = False
    ) -> Output:
        checkout = self._checkout
        argv = checkout.command(playbook, [*self._extra_inventory, *arguments], variables or {})
        return self._transcript.run(
            argv, self._params["timeout"], str(checkout.folder), checkout.environment(impatient)
        )


def _write(scratch: Path, plays: list[dict[str, Any]]) -> str:
    path = scratch / "gpufleet-playbook.yml"
    path.write_text(json.dumps(plays))
    return str(path)
