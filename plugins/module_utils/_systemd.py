"""The few systemd calls that the collection needs."""

from __future__ import annotations

import re
import time

from ._commands import run
from ._errors import FleetError


def show(unit: str, *properties: str) -> dict[str, str]:
    lines = run(["systemctl", "show", f"--property={','.join(properties)}", "--", unit]).stdout.splitlines()
    return {**dict.fromkeys(properties, ""), **dict(line.partition("=")[::2] for line in lines)}


def is_active(unit: str) -> bool:
    return show(unit, "ActiveState")["ActiveState"] == "active"


def is_enabled(unit: str) -> bool:
    return show(unit, "UnitFileState")["UnitFileState"] == "enabled"


def program(unit: str) -> str:
    """The path that the unit starts; empty if there is no such unit."""
    match = re.search(r"path=(\S+)", show(unit, "ExecStart")["ExecStart"])
    return match.group(1) if match else ""


def wraps_init_script(unit: str) -> bool:
    """systemd makes up a unit for a SysV script, and such a unit cannot take the daemon's options."""
    return "/init.d/" in program(unit)


def restart(unit: str) -> bool:
    # A unit that failed a few times in a row refuses to start until it is reset.
    run(["systemctl", "reset-failed", "--", unit], check=False)
    return run(["systemctl", "restart", "--", unit], check=False, timeout=180).returncode == 0


def restart_and_confirm(unit: str) -> None:
    started = restart(unit)
    # A unit of Type=simple counts as started before the daemon has read its configuration.
    time.sleep(0.3)
    if not (started and is_active(unit)):
        raise FleetError(f"{unit} did not start: {last_errors(unit)}.", "Fix that, then run again.")


def last_errors(unit: str) -> str:
    log = run(["journalctl", "--unit", unit, "--lines=40", "--output=cat", "--no-pager"], check=False).stdout
    errors = [line.strip() for line in log.splitlines() if re.search(r"\b(error|fatal)\b", line, re.IGNORECASE)]
    return "; ".join(errors[-3:]).rstrip(".") or f"see `journalctl -u {unit}`"
