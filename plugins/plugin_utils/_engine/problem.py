"""Says why a step failed as a whole, from whatever Ansible made of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import FleetError
from ...module_utils._text import failure
from .steps import STEPS

Result = Mapping[str, Any]
Problem = dict[str, str]
UNREACHABLE = "Unreachable over SSH"
SEE_THE_SUMMARY = "See the summary at the end."
SEE_THE_FAILURES = "The lines that begin with FAILED say why."
LOST = {"failed": True, "msg": "Ansible has lost the host, or could not start its task."}

# Ansible gives a rescue no result of such a failure.
_NOT_INCLUDED = "Ansible's error is above, most often a file that is missing or a role that is not in its roles_path"
# What a module leaves behind when Python cannot even start it.
_OLD_PYTHON = re.compile(r"^SyntaxError: |requires a minimum of Python", re.MULTILINE)


def as_result(error: AnsibleConnectionFailure | FleetError) -> dict[str, Any]:
    return error.as_result() if isinstance(error, FleetError) else {"unreachable": True, "msg": str(error)}


def problem_of(step: str, result: Result, host: str = "") -> Problem | None:
    found = _problem_of(step, result)
    # Ansible's own words for an unreachable host or a missing Python do not say which host it is.
    return {**found, "cause": f"{host}: {found['cause']}"} if found and host and not result.get("remedy") else found


def _problem_of(step: str, result: Result) -> Problem | None:
    items = [item for item in result.get("results", ()) if item.get("failed") or item.get("unreachable")]
    source = items[0] if items else result
    said = source.get("stderr") or source.get("msg") or _last_line(source)
    message = str(said or (_NOT_INCLUDED if STEPS[step].is_hook else "no message")).strip()
    if source.get("unreachable"):
        return failure(f"{UNREACHABLE}: {message.rstrip('.')}.", "Check the host and its login, then run again.")
    if not source.get("failed"):
        return None
    if _OLD_PYTHON.search("\n".join(str(source.get(key, "")) for key in ("msg", "module_stderr", "module_stdout"))):
        return failure(
            "Its Python is too old for Ansible.",
            "Install Python 3.9 or newer beside the system's, and set ansible_python_interpreter to it.",
        )
    if STEPS[step].is_hook:
        what = "fleet_repair_tasks" if step == "repair_tasks" else f"The {step} hook"
        return failure(f"{what} failed: {message.rstrip('.')}.", "Fix those tasks or the cause, then run again.")
    error = FleetError.from_result({"msg": message, "remedy": source.get("remedy", "")})
    return failure(error.cause, error.remedy or "Fix that, then run again.")


def _last_line(result: Result) -> str:
    """Of a module that crashed."""
    printed = str(result.get("module_stderr") or result.get("exception") or result.get("module_stdout") or "")
    return printed.strip().rpartition("\n")[2]
