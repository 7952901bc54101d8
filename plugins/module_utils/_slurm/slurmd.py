"""Holds, starts and stops slurmd on one node, through a systemd drop-in that leaves the site's unit alone."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from .. import _systemd
from .._commands import run
from .._errors import FleetError
from .._host_changes import HostChanges
from . import conf_copy, keys
from .candidate import find_slurmd, refuse_if_running_jobs
from .conf_files import ConfFile

_UNIT = Path("/etc/systemd/system/slurmd.service")
# Sorts after the site's own drop-ins.
_DROP_IN = Path(f"{_UNIT}.d/zz-gpufleet.conf")
_HOLD = Path(f"{_UNIT}.d/zzz-gpufleet-hold.conf")

_HOLD_TEXT = f"""\
# gpufleet.cluster keeps slurmd from starting until the controller has this node closed.
# add_nodes removes this file.
[Unit]
ConditionPathExists=!{_HOLD}
"""

_UNIT_TEXT = """\
# Written by gpufleet.cluster, since this Slurm install came with no unit.
[Unit]
Description=Slurm node daemon
After=munge.service network-online.target remote-fs.target
Wants=network-online.target

[Service]
ExecStart={slurmd} -D
KillMode=process
Delegate=yes
TasksMax=infinity
LimitNOFILE=131072
LimitMEMLOCK=infinity
LimitSTACK=infinity

[Install]
WantedBy=multi-user.target
"""


def stopped() -> HostChanges:
    refuse_if_running_jobs()
    changes = HostChanges()
    unit = _systemd.show("slurmd", "ActiveState", "UnitFileState")
    if unit["ActiveState"] not in ("inactive", "failed") or unit["UnitFileState"] == "enabled":
        changes.systemctl("disable", "--now", "slurmd")
    return changes


def held(shared_files: Sequence[ConfFile]) -> HostChanges:
    """Stopped, and kept so even if a reboot or a configuration tool tries to start it."""
    _check_shared(shared_files)
    changes = stopped()
    if not _HOLD.exists():
        changes.put(_HOLD, _HOLD_TEXT)
        changes.systemctl("daemon-reload")
    return changes


@dataclass
class Setup:
    name: str
    cluster: Mapping[str, Any]
    munge_key: bytes
    munge_key_path: str
    slurm_key: bytes
    files: Sequence[ConfFile]
    dynamic: Mapping[str, Any] | None
    prefix: str | None


def started(setup: Setup) -> HostChanges:
    slurmd = find_slurmd(setup.prefix)
    if not slurmd:
        raise FleetError("slurmd is not installed.", "Install it, or set fleet_slurm_prefix.")
    changes = HostChanges()
    _install_keys(changes, setup)
    if setup.cluster["distribution"] == "copied":
        conf_copy.install(changes, conf_copy.outdated(setup.files))
    for folder in _folders(setup):
        changes.add(f"create {folder}", partial(os.makedirs, exist_ok=True), folder)
    units = "" if _systemd.wraps_init_script("slurmd") else run(["systemctl", "cat", "slurmd"], check=False).stdout
    command = _site_command(units)
    if not command:
        changes.put(_UNIT, _UNIT_TEXT.format(slurmd=slurmd))
    changes.put(_DROP_IN, drop_in(command or f"{slurmd} -D", slurmd, setup))
    if _HOLD.exists():
        changes.add(f"remove {_HOLD}", _HOLD.unlink)
    if changes.todo or not _systemd.is_active("slurmd"):
        lacks_munge = setup.cluster["uses_munge"] and not _systemd.is_enabled("munge")
        # This also makes systemd read the units again. On Debian each name costs a run of update-rc.d.
        changes.systemctl("enable", *["munge"] * lacks_munge, "slurmd")
        changes.restart("slurmd")
    return changes


def _install_keys(changes: HostChanges, setup: Setup) -> None:
    cluster = setup.cluster
    if (cluster["uses_munge"] and not setup.munge_key) or (cluster["slurm_key_path"] and not setup.slurm_key):
        raise FleetError(f"The key for {cluster['auth_type']} is missing or empty.", "Check it on the controller.")
    if cluster["uses_munge"]:
        keys.install_munge_key(changes, setup.munge_key_path, setup.munge_key)
    if cluster["slurm_key_path"]:
        keys.install_slurm_key(changes, cluster["slurm_key_path"], setup.slurm_key, cluster["slurm_user"])


def _check_shared(files: Sequence[ConfFile]) -> None:
    for file in conf_copy.outdated(files):
        raise FleetError(
            f"It does not see the controller's {file.path}.",
            "Mount the shared folder (a before_join hook can), or set fleet_slurm_distribution=copied.",
        )


def _folders(setup: Setup) -> list[str]:
    """slurmd makes its spool folder, but not the folders above that, its log and its pid file."""
    parents = {os.path.dirname(path.rstrip("/")) for path in setup.cluster["slurmd_files"]}
    return sorted(folder for folder in parents if folder and "%" not in folder and not os.path.isdir(folder))


def _site_command(units: str) -> str:
    """The last ExecStart in `systemctl cat`, our own drop-in aside."""
    theirs = units.partition(f"# {_DROP_IN}\n")[0].replace("\\\n", " ")
    commands: list[str] = re.findall(r"^\s*ExecStart\s*=\s*(.*?)\s*$", theirs, re.MULTILINE)
    return commands[-1] if commands else ""


def drop_in(command: str, slurmd: str, setup: Setup) -> str:
    cluster = setup.cluster
    options = ["-N", setup.name]
    if cluster["distribution"] == "configless":
        servers = [f"{controller['address']}:{cluster['port']}" for controller in cluster["controllers"]]
        options += ["--conf-server", ",".join(servers)]
    else:
        options += ["-f", cluster["conf_path"]]
    if setup.dynamic is not None:
        # State counts only when the controller does not know the node yet, so a reboot does not drain it.
        options += ["-Z", "--conf", _node_line({**setup.dynamic, "State": "DRAIN"})]
    program, _space, rest = command.partition(" ")
    if os.path.basename(program) == "slurmd":
        command = f"{slurmd} {rest}"
    return (
        "# Written by gpufleet.cluster when it added this node.\n"
        # Debian's unit silently skips a slurmd that has no slurm.conf of its own.
        "[Unit]\nConditionPathExists=\n\n"
        f"[Service]\nExecStart=\nExecStart={command} {_quoted(options)}\n"
    )


def _node_line(attributes: Mapping[str, Any]) -> str:
    return " ".join(f'{key}="{value}"' if " " in str(value) else f"{key}={value}" for key, value in attributes.items())


def _quoted(words: Iterable[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"})
    return " ".join(word if re.fullmatch(r"[\w./:,-]+", word) else f'"{word.translate(escapes)}"' for word in words)
