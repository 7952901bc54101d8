"""A host that the operator names as `[user@]host[:port]`, and commands on it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ansible import constants

from ...module_utils._errors import FleetError

_DESTINATION = re.compile(r"(?:(\w[\w.@\\-]*)@)?(?:(\w[\w.-]*)|\[([0-9a-fA-F:.]+)\])(?::(\d{1,5}))?", re.ASCII)


@dataclass
class Destination:
    host: str
    user: str
    port: int | None

    @classmethod
    def parse(cls, text: str, option: str) -> Destination:
        match = _DESTINATION.fullmatch(text)
        if not match:
            raise FleetError(f"{option} does not name a host.", "Write it as host, user@host or user@host:port.")
        user, name, bracketed, port = match.groups("")
        return cls(name or bracketed, user, int(port) if port else None)

    @property
    def variables(self) -> dict[str, object]:
        found = {"ansible_host": self.host, "ansible_user": self.user, "ansible_port": self.port}
        return {name: value for name, value in found.items() if value}

    def command(self, ssh_args: str, remote: Sequence[str]) -> list[str]:
        return [*self._ssh(ssh_args), "--", self.host, shlex.join(remote)]

    def as_jump_host(self, ssh_args: str) -> str:
        """Arguments for another ssh, which then finds its host as this one does."""
        ssh = shlex.join(self._ssh(ssh_args)).replace("%", "%%")
        return shlex.join(["-o", f"ProxyCommand={ssh} -W '[%h]:%p' -- {self.host}"])

    def _ssh(self, ssh_args: str) -> list[str]:
        """ssh takes an option's first value, so the operator's arguments can change all but BatchMode."""
        try:
            own = shlex.split(ssh_args)
        except ValueError as error:
            raise FleetError(f"ssh_args cannot be split: {error}.", "Quote it as in a shell.") from None
        user, key = self.user or constants.DEFAULT_REMOTE_USER, constants.DEFAULT_PRIVATE_KEY_FILE
        login = [word for pair in (("-l", user), ("-p", self.port), ("-i", key)) if pair[1] for word in map(str, pair)]
        defaults = ["-o", "StrictHostKeyChecking=yes", "-o", "ConnectTimeout=15", "-T"]
        return ["ssh", "-o", "BatchMode=yes", *own, *login, *defaults]
