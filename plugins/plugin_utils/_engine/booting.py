"""Waits for a machine that has been powered on."""

from __future__ import annotations

from contextlib import suppress

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import FleetError
from ...module_utils._polling import Polling
from .._action import FleetAction

# sshd answers before the driver's and the scheduler's services are up.
IS_UP = "systemctl is-system-running | grep -Eq 'running|degraded'"
_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def wait(action: FleetAction, seconds: int, earlier_boot: str) -> None:
    why = "it does not answer over SSH"
    for _ in Polling(1, growth=1.2, longest_pause=10).rounds(seconds):
        with suppress(AnsibleConnectionFailure):
            action._connection.reset()  # A connection that is shared outlives the machine at its other end.
            answer = action._low_level_execute_command(f"{IS_UP} && {_BOOT_ID}", sudoable=False)
            if not answer["rc"] and answer["stdout"].strip() != earlier_boot:
                return
            why = "it has not finished booting" if answer["rc"] else "it has never been off"
    raise FleetError(
        f"{seconds} s after the power_on hook, {why}.",
        "Check the power hooks and its console, or raise fleet_boot_timeout.",
    )
