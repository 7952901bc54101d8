"""The source `slurm`: scontrol and squeue, here or over SSH."""

from __future__ import annotations

import re
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

from ...module_utils._commands import last_words, run
from ...module_utils._errors import FleetError
from ...module_utils._slurm import client
from ...module_utils._slurm.cluster import list_controllers
from ...module_utils._slurm.model import Node
from .._engine.inventory import short
from .model import CONTROLLER, Cluster, Machine
from .ssh import Destination

OPTIONS: dict[str, dict[str, Any]] = {"ssh": {}, "ssh_args": {}, "prefix": {}, "become": {"type": "bool"}}

# What a login script prints comes before this, and the host's name after it.
_BEGIN = "gpufleet-output-of:"
_NOT_FOUND, _SSH_FAILED = 127, 255
_LOOPBACK = re.compile(r"localhost(\.localdomain)?|127(\.\d+){3}|::1")


class _Commands(client.Slurm):
    """Runs each command through a shell that finds it and cleans its environment, wherever that shell is."""

    seconds = 120

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options["prefix"])
        self.destination = Destination.parse(options["ssh"], "ssh") if options["ssh"] else None
        self.hostname = ""
        self.ssh_args = options["ssh_args"] or options["usual_ssh_args"] or ""
        self._shell = [*["sudo", "-n"] * bool(options["become"]), "/bin/sh", "-c", _script(options["prefix"]), "sh"]

    def run(self, name: str, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        argv, where = [*self._shell, name, *arguments], self.destination.host if self.destination else "this host"
        shown = f"`{shlex.join([name, *arguments])[:100]}` on {where}"
        argv = self.destination.command(self.ssh_args, argv) if self.destination else argv
        try:
            done = run(argv, check=False, timeout=self.seconds)
        except FleetError as error:  # A timeout's message would quote the whole script.
            raise FleetError(re.sub("^`.*`", lambda _: shown, error.cause), error.remedy) from None
        _banner, began, output = done.stdout.partition(_BEGIN)
        if not began:
            raise FleetError(
                f"No command can be run on {where}: {last_words(done)}.",
                "ssh must get there with no prompt, so its host key must be known and your key loaded."
                if done.returncode == _SSH_FAILED
                else "The user needs a shell there and, with become, sudo with no password.",
            )
        self.hostname, _newline, done.stdout = output.partition("\n")
        if done.returncode == _NOT_FOUND:
            raise FleetError(
                f"Slurm's {name} is not {f'under {self._prefix} ' if self._prefix else ''}on {where}.",
                "Set ssh to a host of the cluster, or prefix to where Slurm is installed.",
            )
        if done.returncode and (check or not done.stdout):
            raise FleetError(f"{shown} failed: {last_words(done)}.", "Fix that, then run again.")
        return done


def _script(prefix: str | None) -> str:
    """One line with no `!`, so that it also gets through a login shell that is csh."""
    misleading = "|".join(f"{start}*" for start in client.MISLEADING)
    usual = ":".join(f"{root}/bin" for root in client.USUAL_PREFIXES)
    return "; ".join(
        (
            f'echo "{_BEGIN}$(uname -n)"',
            f"for name in $(env | grep -o '^S[A-Z0-9_]*'); do case $name in {'|'.join(client.KEPT)}) ;; "
            f"{misleading}) unset $name;; esac; done",
            "export LC_ALL=C",
            f"PATH={shlex.quote(f'{prefix}/bin')}" if prefix else f'PATH="$PATH:{usual}"',
            'exec "$@"',
        )
    )


def read(options: Mapping[str, Any]) -> Cluster:
    slurm = _Commands(options)
    # Ping first: any other command would wait minutes for a backup to take over.
    up = slurm.controllers()
    if up and not any(up.values()):
        raise FleetError("The Slurm controller does not answer.", "Start slurmctld, then run again.")
    config = slurm.config()
    controllers = list_controllers(config, up)
    if not controllers:
        raise FleetError("`scontrol show config` names no controller.", "Run it by hand to see why.")
    machines = {name: _machine(node) for name, node in slurm.nodes().items()}
    for found in controllers:
        machine = machines.setdefault(found["name"], Machine(found["name"], [found["address"]]))
        machine.role, machine.state = CONTROLLER, "up" if found["up"] else "down"
    for machine in machines.values():
        # A cluster of one machine may call it localhost, which from the control node is another.
        if _LOOPBACK.fullmatch(machine.address) or (
            machine.role == CONTROLLER and short(machine.name) == short(slurm.hostname)
        ):
            machine.variables = slurm.destination.variables if slurm.destination else {"ansible_connection": "local"}
    primary = machines[controllers[0]["name"]]
    if options["prefix"]:
        primary.variables["fleet_slurm_prefix"] = options["prefix"]
    login = {
        "ansible_user": slurm.destination and slurm.destination.user,
        "ansible_ssh_common_args": options["ssh_args"],
    }
    return Cluster(
        platform="slurm",
        name=config["ClusterName"],
        # Two clusters that one installer made can differ in nothing but when they started.
        identity=f"{config['ClusterName']} {primary.name} {primary.address} {config.get('BOOT_TIME', options['ssh'])}",
        machines=machines,
        controller=primary.name,
        connection={name: value for name, value in login.items() if value},
        way_in=slurm.destination.as_jump_host(slurm.ssh_args) if slurm.destination else "",
    )


def _machine(node: Node) -> Machine:
    addresses = [node.address or node.hostname or node.name]
    machine = Machine.of_member(node.as_member(), "partition", addresses=addresses, features=node.features)
    if node.base in ("DOWN", "ERROR") and machine.state == "drained":
        machine.state = "down"
    return machine
