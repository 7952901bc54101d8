"""A node's note of its last repair."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Mapping

from .. import _files, _notes

FORMAT = 1
PATH = _files.STATE_DIR / "repair.json"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def write(stamp: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """One with `before_reboot` counts once the machine has booted again, so that no kill leads to a second reboot."""
    if not check_mode:
        _notes.save(PATH, FORMAT, {**stamp, "before_reboot": _boot()} if "before_reboot" in stamp else stamp, 0o600)
    return {"changed": True, "node": {"stamp": dict(stamp)}}


def read() -> dict[str, Any]:
    """A stamp that cannot be understood is none: at worst a repair is done twice."""
    try:
        stamp = json.loads(_files.read(PATH) or b"{}")
    except ValueError:
        return {}
    is_known = isinstance(stamp, dict) and stamp.pop("format", None) == FORMAT
    return stamp if is_known and stamp.pop("before_reboot", None) != _boot() else {}


def _boot() -> str:
    return BOOT_ID.read_text().strip()
