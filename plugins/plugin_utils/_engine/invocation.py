"""Refuses the options of ansible-playbook that would run only a part of a workflow, or nothing, and exit with 0."""

from __future__ import annotations

from pathlib import Path

from ansible import context
from ansible.errors import AnsibleError

from . import variables

_LISTING = ("listhosts", "listtasks", "listtags", "syntax")


def refuse_partial() -> None:
    """In the operator's own playbook, tags may rightly leave a whole workflow out."""
    options = context.CLIARGS
    if any(map(options.get, _LISTING)) or not all(map(_is_ours, options.get("args") or [""])):
        return
    given = {
        "--tags": not {"all", "untagged"}.intersection(options.get("tags") or ["all"]),
        "--skip-tags": {"all", "untagged"}.intersection(options.get("skip_tags") or ()),
        "--start-at-task": options.get("start_at_task"),
    }
    for option in filter(given.get, given):
        raise AnsibleError(f"{option} would run only a part of this playbook. Drop it: a rerun skips what is done.")


def _is_ours(playbook: str) -> bool:
    return (
        playbook.startswith("gpufleet.cluster.")
        or Path(playbook).resolve().parent == variables.COLLECTION / "playbooks"
    )
