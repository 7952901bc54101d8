"""Reads and changes the history on the cluster's side, and keeps it small."""

from __future__ import annotations

import json
import secrets
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import FleetError
from .._engine import clock
from .._engine.run import Run
from ..platform import Scheduler
from .book import FAULT, SIGHTING, VERSION, Book, Event, Record

_NAME = "history"
# Packed. A Lease holds 256 KiB, of which base64 takes a quarter.
MOST_BYTES = 160 << 10
# For each node, by kind.
MOST_FAULTS = 25
_MOST = {FAULT: MOST_FAULTS, SIGHTING: 10}
_MOST_OF_ANOTHER_KIND = 5
_RECENT_SECONDS = 90 * 86400
_ATTEMPTS = 8
_LOCK_SECONDS = 20


@contextmanager
def dispensable(run: Run, lack: str, needs_its_turn: bool = False) -> Iterator[None]:
    """What fails in here only leaves a note. So does a lock that is held for long, unless it needs its turn."""
    patience = run.settings["lock_timeout"]
    run.settings["lock_timeout"] = patience if needs_its_turn else min(patience, _LOCK_SECONDS)
    try:
        yield
    except (AnsibleConnectionFailure, FleetError, OSError) as error:
        if needs_its_turn and isinstance(error, FleetError) and error.result.get("is_locked"):
            raise
        run.note(f"{lack} {error}")
    finally:
        run.settings["lock_timeout"] = patience


def read(scheduler: Scheduler) -> Book:
    return Book(scheduler.remember(_NAME, {}))


def change(scheduler: Scheduler, edit: Callable[[Book], None]) -> Book:
    """If another run has written meanwhile, the edit is made again on what that one left."""
    entries = scheduler.remember(_NAME, {})
    for _attempt in range(_ATTEMPTS):
        book = Book(entries)
        before = book.entries()
        edit(book)
        _trim(book)
        after, revision = book.entries(), secrets.token_hex(8)
        if not (changes := {key: after.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}):
            return book
        # The latest writers, as yet another may have written before a platform has answered this one.
        earlier = entries.get("revision")
        changes.update(version=VERSION, revision=f"{revision} {earlier or ''}"[:100].strip())
        entries = scheduler.remember(_NAME, changes, {"revision": earlier})
        if revision in str(entries.get("revision")):
            return book
    raise FleetError("Other runs keep changing it.", "Run fewer at once.")


def packed_size(entries: Mapping[str, Any]) -> int:
    return len(zlib.compress(json.dumps(entries).encode()))


def _trim(book: Book) -> None:
    for record in book.records.values():
        later: Counter[str] = Counter()
        kept = []
        for event in reversed(record.events):
            later[event.kind] += 1
            kept += [event] * (later[event.kind] <= _MOST.get(event.kind, _MOST_OF_ANOTHER_KIND))
        record.events = kept[::-1]
    while packed_size(book.entries()) > MOST_BYTES and (spare := _least_wanted(book)):
        for record, one in spare[: len(spare) // 4 + 1]:
            if one:
                record.events.remove(one)
            else:
                record.model, record.gpus, record.failing, record.boot, record.xids = "", {}, [], "", {}


def _least_wanted(book: Book) -> list[tuple[Record, Event | None]]:
    """The oldest first: other events; then what nodes with no fault were last seen to be, as None; then faults."""
    since, records = clock.now() - _RECENT_SECONDS, book.records.values()
    events = sorted(((record, event) for record in records for event in record.events), key=lambda pair: pair[1].at)
    routine = [(record, event) for record, event in events if event.kind != FAULT or event.at < since]
    bare = [record for record in records if not record.events and (record.gpus or record.failing or record.xids)]
    return [*routine] or [(record, None) for record in bare] or [*events]
