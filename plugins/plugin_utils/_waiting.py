"""Long waits as short module runs, so that progress shows and a lost connection is retried."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._errors import FleetError, raise_failures
from ..module_utils._fleet.member import describe_jobs
from ..module_utils._text import some
from ._action import FleetAction
from ._duration import clock

_SLICE_SECONDS = 20
_HEARTBEAT_SECONDS = 60
_RETRY_SECONDS = 5
_SHOWN_NODES = 10


def slices(look: Callable[[int], dict[str, Any]], seconds: int) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each result of look(seconds that it may take) with the time left, until the caller stops or time is up.

    The first look returns at once. After it, an error is tried again unless its result says `lasting`.
    """
    deadline = time.monotonic() + seconds
    limit = 0
    while True:
        try:
            found = look(limit)
        except (AnsibleConnectionFailure, FleetError) as error:
            # What fails at the first look, such as a missing tool, will not heal.
            lasting = isinstance(error, FleetError) and (not limit or error.result.get("lasting"))
            if lasting or time.monotonic() >= deadline:
                raise
            Display().display(f"No answer, trying again: {error}")
            time.sleep(_RETRY_SECONDS)
            continue
        left = max(round(deadline - time.monotonic()), 0)
        yield found, left
        if not left:
            return
        limit = min(left, _SLICE_SECONDS)


def show_progress(waiting_for: Mapping[str, str], left: int) -> None:
    """Print what each node waits for."""
    lines = [f"  {name}: {what}" for name, what in list(waiting_for.items())[:_SHOWN_NODES]]
    more = [f"  and {len(waiting_for) - _SHOWN_NODES} more nodes"] if len(waiting_for) > _SHOWN_NODES else []
    Display().display("\n".join([f"Waiting up to {clock(left)} more for {len(waiting_for)} node(s):", *lines, *more]))


@contextmanager
def heartbeat(what: str) -> Iterator[None]:
    """Say now and then that a step which prints nothing itself is still at work."""
    began, has_ended = time.monotonic(), threading.Event()

    def beat() -> None:
        while not has_ended.wait(_HEARTBEAT_SECONDS):
            Display().display(f"{what}, {clock(round(time.monotonic() - began))} so far")

    beating = threading.Thread(target=beat, daemon=True)
    beating.start()
    try:
        yield
    finally:
        has_ended.set()
        beating.join()


def wait_until_empty(action: FleetAction, module: str, options: Mapping[str, Any], seconds: int) -> dict[str, Any]:
    """Return `busy` and `failures`, once none of the options' `nodes` is busy or the time is up."""
    result: dict[str, Any] = {"changed": False, "busy": {}, "failures": {}}

    def look(limit: int) -> dict[str, Any]:
        names = [name for name in options["nodes"] if name not in result["failures"]]
        try:
            found = action.require(module, {**options, "nodes": names, "timeout": limit})
        except FleetError as error:
            if "evicted" in error.result:
                add_evictions(result, error.result)
            raise
        result["failures"].update(found["failures"])
        if "evicted" in found:
            add_evictions(result, found)
        for note in (note for note in found.get("notes", ()) if note not in result.get("notes", ())):
            Display().display(note)
        result["notes"] = list(dict.fromkeys([*result.get("notes", ()), *found.get("notes", ())]))
        result.update(busy=found["busy"], changed=result["changed"] or found["changed"])
        return found

    try:
        for found, left in slices(look, seconds):
            if found.get("provisional") and not left:
                found = look(0)
            if not (found["busy"] and left):
                break
            show_progress({name: describe_jobs(jobs) for name, jobs in found["busy"].items()}, left)
    except FleetError as error:
        # What was evicted so far must still be named.
        error.result.update({key: result[key] for key in ("evicted", "disturbed") if key in result})
        raise
    return result


def add_evictions(result: dict[str, Any], found: Mapping[str, Any]) -> None:
    result["evicted"] = [*result.get("evicted", ()), *found["evicted"]]
    disturbed = result.setdefault("disturbed", {})
    for name, pods in found["disturbed"].items():
        disturbed[name] = [*disturbed.get(name, ()), *pods]


def require_empty(result: dict[str, Any], seconds: int) -> None:
    raise_failures(result)
    if result["busy"]:
        jobs = describe_jobs(job for found in result["busy"].values() for job in found)
        raise FleetError(
            f"After {seconds} s, {some(result['busy'])} still runs {jobs}.",
            "The nodes stay closed. Run again, with a longer timeout if need be.",
            **result,
        )
