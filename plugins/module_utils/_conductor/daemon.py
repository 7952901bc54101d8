"""EGO on a compute host: checking its install, starting it and stopping it."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any, Mapping

from .. import _files, _systemd
from .._commands import is_running, run
from .._errors import FleetError
from .._text import some
from .egosh import Egosh, failed
from .listings import Names

_UNIT = "ego.service"
_DAEMON = "lim"


def ensure(params: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    shell = Egosh(params)
    _refuse_another_cluster(shell, params["management_hosts"])
    if params["state"] == "installed":
        return {"changed": False}
    starts = params["state"] == "started"
    changed = is_running(_DAEMON) != starts
    if not check_mode:
        # Even if nothing seems to need it, since only one of EGO's daemons is looked for.
        done = shell.attempt("ego", "start") if starts else shell.attempt("ego", "shutdown", "-f")
        if done.returncode and is_running(_DAEMON) != starts:
            raise failed(done)
        changed = changed or not (starts or done.returncode)
        _set_start_at_boot(starts)
    return {"changed": changed}


def _refuse_another_cluster(shell: Egosh, management_hosts: list[str]) -> None:
    conf = Path(shell.environment.get("EGO_CONFDIR", "/nonexistent"), "ego.conf")
    lists = re.findall(r"^\s*EGO_MASTER_LIST\s*=([^#\n]*)", (_files.read(conf) or b"").decode(errors="replace"), re.M)
    masters = re.findall(r"[\w.-]+", lists[-1]) if lists else []
    if masters and management_hosts and not any(map(Names(management_hosts).find, masters)):
        raise FleetError(
            f"Its {conf} names the masters {some(masters)}, and this cluster's are {some(management_hosts)}.",
            "Check that it is the right machine. `egoconfig join` points it to another cluster.",
        )


def _set_start_at_boot(starts: bool) -> None:
    """A removed host that started EGO at its next boot would join again, open."""
    has_systemd = shutil.which("systemctl") and Path("/run/systemd/system").exists()
    if has_systemd and _systemd.program(_UNIT):
        run(["systemctl", "enable" if starts else "disable", _UNIT])
