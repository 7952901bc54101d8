"""Waits for jobs in short module runs, so that progress shows and a lost connection is retried."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import describe_jobs
from .._action import FleetAction
from .._duration import clock

_SLICE_SECONDS = 20
_RETRY_SECONDS = 5
_SHOWN_NODES = 10


def wait_until_empty(action: FleetAction, names: Sequence[str], seconds: int, prefix: str | None) -> dict[str, Any]:
    """Return `busy` and `failures`, once no node is busy or the time is up."""
    deadline = time.monotonic() + seconds
    failures: dict[str, Any] = {}
    limit = 0  # The first look returns at once, to show what we wait for.
    while True:
        try:
            found = action.require("slurm_wait", {"nodes": list(names), "timeout": limit, "prefix": prefix})
        except (AnsibleConnectionFailure, FleetError) as error:
            # What fails at the first look, such as a missing tool, will not heal.
            lasting = isinstance(error, FleetError) and (not limit or error.result.get("unknown_nodes"))
            if lasting or time.monotonic() >= deadline:
                raise
            Display().display(f"Lost the controller, trying again: {error}")
            time.sleep(_RETRY_SECONDS)
            continue
        failures.update(found["failures"])
        names = [name for name in names if name not in failures]
        left = round(deadline - time.monotonic())
        if not found["busy"] or left <= 0:
            return {"busy": found["busy"], "failures": failures}
        Display().display(_progress(found["busy"], left))
        limit = min(left, _SLICE_SECONDS)


def _progress(busy: Mapping[str, list[dict[str, str]]], left: int) -> str:
    lines = [f"  {name}: {describe_jobs(jobs)}" for name, jobs in list(busy.items())[:_SHOWN_NODES]]
    more = [f"  and {len(busy) - _SHOWN_NODES} more nodes"] if len(busy) > _SHOWN_NODES else []
    return "\n".join([f"Waiting up to {clock(left)} more for {len(busy)} node(s):", *lines, *more])
