"""Says why a step failed as a whole, from whatever Ansible made of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import failure
from .steps import STEPS

Result = Mapping[str, Any]

# What a module leaves behind when Python cannot even start it.
_OLD_PYTHON = re.compile(r"^SyntaxError: |requires a minimum of Python", re.MULTILINE)


def problem_of(step: str, result: Result) -> dict[str, str] | None:
    items = [item for item in result.get("results", ()) if item.get("failed") or item.get("unreachable")]
    source = items[0] if items else result
    message = str(source.get("stderr") or source.get("msg") or _last_line(source) or "no message").strip()
    if source.get("unreachable"):
        return failure(f"Unreachable over SSH: {message.rstrip('.')}.", "Check the host and its login, then run again.")
    if not source.get("failed") or source.get("failures"):
        return None
    if _OLD_PYTHON.search("\n".join(str(source.get(key, "")) for key in ("msg", "module_stderr", "module_stdout"))):
        return failure(
            "Its Python is too old for Ansible.",
            "Install Python 3.9 or newer beside the system's, and set ansible_python_interpreter to it.",
        )
    if STEPS[step].tasks_from == "hook":
        what = "fleet_repair_tasks" if step == "repair_tasks" else f"The {step} hook"
        return failure(f"{what} failed: {message.rstrip('.')}.", "Fix those tasks or the cause, then run again.")
    error = FleetError.from_result({"msg": message, "remedy": source.get("remedy", "")})
    return failure(error.cause, error.remedy if "remedy" in source else "Fix that, then run again.")


def _last_line(result: Result) -> str:
    """Of a module that crashed."""
    printed = str(result.get("module_stderr") or result.get("exception") or result.get("module_stdout") or "")
    return printed.strip().rpartition("\n")[2]
