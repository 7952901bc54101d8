"""Reads what ansible-playbook printed. These parts have not changed since Ansible 2.7."""

from __future__ import annotations

import json
import re
from typing import Sequence

_RECAP = re.compile(r"(\S+)\s+: ok=(\d+)\s+changed=\d+\s+unreachable=(\d+)\s+failed=(\d+)")
_FATAL = re.compile(r"(?:fatal|failed): \[([^\s\]]+)[^\]]*\].*? => (\{.*)")


def listed_hosts(lines: Sequence[str]) -> list[set[str]]:
    """For each play, from --list-hosts."""
    plays: list[set[str]] = []
    for line in lines:
        if re.match(r"\s+hosts \(\d+\):", line):
            plays.append(set())
        elif plays and re.fullmatch(r" {6}\S+", line):
            plays[-1].add(line.strip())
    return plays


def recap(lines: Sequence[str]) -> dict[str, bool]:
    """For each host that a task ran on, whether all went well."""
    rows = (found.groups() for found in map(_RECAP.match, lines) if found)
    return {host: lost == failed == "0" for host, ok, lost, failed in rows if (ok, lost, failed) != ("0", "0", "0")}


def errors(lines: Sequence[str]) -> dict[str, str]:
    """For each host, its last failure that was not ignored."""
    found, task = {}, "a task"
    for line, following in zip(lines, [*lines[1:], ""]):
        if line.startswith(("TASK [", "RUNNING HANDLER [")):
            task = line.partition("[")[2].rpartition("]")[0]
        elif (fatal := _FATAL.match(line)) and following != "...ignoring":
            message = _message(fatal.group(2))
            found[fatal.group(1)] = message if "UNREACHABLE!" in line else f"`{task}`: {message}"
    return found


def _message(text: str) -> str:
    try:
        result = json.loads(text)
    except ValueError:
        return "see the log"
    message = str(result.get("stderr") or result.get("msg") or result.get("censored") or "no message")
    return message.partition("The error appears to be in")[0]
