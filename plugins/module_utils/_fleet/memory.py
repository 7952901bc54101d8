"""Small documents that runs keep on the cluster's side, each a few entries by key."""

from __future__ import annotations

from typing import Any, Callable, ContextManager, Mapping

from .. import _files, _notes
from .._lock import Lock

FORMAT = 1
FOLDER = _files.STATE_DIR
ARGUMENT_SPEC = {"name": {"type": "str"}, **{name: {"type": "dict", "default": {}} for name in ("changes", "expected")}}
Entries = Mapping[str, Any]


def change(
    params: Mapping[str, Any], lock: ContextManager[Any], load: Callable[[], Entries], save: Callable[[Entries], None]
) -> dict[str, Any]:
    """A change to None drops its entry. Nothing changes unless the entries in `expected` are as given there."""
    if not (changes := params["changes"]):
        return {"changed": False, "entries": load()}
    with lock:
        before = load()
        if any(before.get(key) != value for key, value in params["expected"].items()):
            return {"changed": False, "entries": before}
        after = {key: value for key, value in {**before, **changes}.items() if value is not None}
        if after != before:
            save(after)
    return {"changed": after != before, "entries": after}


def in_a_file(params: Mapping[str, Any]) -> dict[str, Any]:
    path = FOLDER / f"{params['name']}.json"
    return change(
        params,
        Lock.from_params(params).held(f"noting {params['name']}"),
        lambda: _notes.load(path, FORMAT, lambda note: dict(note["entries"]), "Delete it.") or {},
        lambda entries: _notes.save(path, FORMAT, {"entries": entries}),
    )
