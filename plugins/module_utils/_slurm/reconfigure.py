"""Changes the controller's configuration so that it ends up running either the new one or the old one."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field
from typing import Any, Mapping, Sequence

from .. import _edits, _files, _systemd
from .._commands import last_words
from .._errors import FleetError
from .._lock import Lock
from .._polling import Polling
from .._text import some
from . import features, live, pending, unproven
from .client import Slurm
from .model import Node
from .pending import Pending, Reload
from .saving import NextSave

_UNIT = "slurmctld"
# Under the default SlurmctldTimeout of 120 s, after which a backup takes over.
_START_SECONDS = 90


@dataclass
class Change:
    edits: Sequence[Mapping[str, Any]]
    restart: bool
    marker: str
    joining: list[str] = field(default_factory=list)
    leaving: list[str] = field(default_factory=list)
    behind: dict[str, list[str]] = field(default_factory=dict)
    caught_up: dict[str, int] = field(default_factory=dict)
    tags: dict[str, list[str]] = field(default_factory=dict)
    joins: dict[str, list[str]] = field(default_factory=dict)
    node_sets: dict[str, list[str]] = field(default_factory=dict)


def run(slurm: Slurm, lock: Lock, change: Change, check_mode: bool) -> dict[str, Any]:
    note, backups, lost = pending.load(), [], []
    changed = bool(
        note.reload or _caught_up(note, change) or change.leaving or change.tags or _edits.changes(change.edits)
    )
    if not check_mode:
        with lock.held("changing the configuration"):
            lost = [*_settle(slurm), *_record_caught_up(slurm, change)]
            backups = _apply(slurm, change, lost) if change.edits or change.leaving else []
            if change.tags:
                features.publish(slurm, change.tags)
            note = pending.load()
    notes = [f"The reload undid `scontrol update {update}`, and Slurm did not take it again." for update in lost]
    return {"changed": changed, "backups": backups, "behind": note.behind, "notes": notes}


def _apply(slurm: Slurm, change: Change, lost: list[str]) -> list[str]:
    nodes = slurm.nodes()
    _recheck(nodes, change)
    _edits.check_unchanged(change.edits)
    dynamic = [name for name in change.leaving if nodes[name].has("DYNAMIC_NORM")]
    members = [name for name, node in nodes.items() if node.responding]
    contents = _edits.changes(change.edits)
    backups = _edits.back_up(contents)
    if contents:
        note, before = pending.load(), live.take(slurm, nodes, change.node_sets)
        note.superseded += [edit["digest"] for edit in change.edits if edit["content"] is not None]
        note.reload = Reload(
            backups=backups,
            written={path: _files.digest(content) for path, content in contents.items()},
            joining=change.joining,
            leaving=[name for name in change.leaving if name not in dynamic],
            marker=change.marker,
            behind=change.behind,
            joins=change.joins,
            live=asdict(before),
        )
        note.save()
        live.release(slurm, before, note.reload.leaving)
        _edits.write_all(contents, backups)
        complaint = _load(slurm, change.restart) or _difference(slurm.nodes(), note.reload)
        if complaint:
            _roll_back(slurm, note, note.reload, change.restart)
            _await(slurm, members)
            raise FleetError(
                f"The controller rejected the new configuration: {complaint}.",
                "The old files are back and it is running again. Correct the cause, then run again.",
            )
        lost += _confirm(slurm, note, note.reload)
        _await(slurm, members)
    if dynamic:
        slurm.delete(dynamic)
        stayed = sorted(slurm.nodes().keys() & dynamic)
        if stayed:
            raise FleetError(f"Slurm still lists {some(stayed)}.", "Check that its slurmd is stopped, then run again.")
    return [backup for backup in backups.values() if backup]


def _recheck(nodes: Mapping[str, Node], change: Change) -> None:
    for name in change.leaving:
        node = nodes.get(name)
        if node is None or node.busy or not node.takes_no_job:
            raise _edits.conflict(f"{name} is no longer closed and empty.")
    for name in nodes.keys() & change.joining:
        raise _edits.conflict(f"{name} became a member meanwhile.")


def _load(slurm: Slurm, restart: bool) -> str:
    """Make the controller read its files. Return its complaint, if it has one."""
    if restart:
        _systemd.restart(_UNIT)
    else:
        done = slurm.run("scontrol", "reconfigure", check=False)
        if done.returncode:
            return last_words(done)
    for _ in Polling(0.3).rounds(_START_SECONDS):
        if _primary_is_up(slurm):
            return ""
        if not _systemd.is_active(_UNIT):
            break
    return _systemd.last_errors(_UNIT)


def _await(slurm: Slurm, members: list[str]) -> None:
    """A controller that has just started shows every node as UNKNOWN, which the next plan would take for down."""
    slurm.poll(lambda nodes: all(nodes[name].base != "UNKNOWN" for name in members if name in nodes), 15)


def _primary_is_up(slurm: Slurm) -> bool:
    return next(iter(slurm.controllers().values()), False)


def _difference(nodes: Mapping[str, Node], reload: Reload) -> str:
    wrong = [name for name in reload.joining if name not in nodes] + [name for name in reload.leaving if name in nodes]
    return f"it does not show the change to {some(wrong)}" if wrong else ""


def _confirm(slurm: Slurm, note: Pending, reload: Reload) -> list[str]:
    before = live.Snapshot(**reload.live)
    lost = _join(slurm, reload, before) if reload.joining else live.restore(slurm, before, reload.joins)
    for host, services in reload.behind.items():
        note.behind[host] = sorted({*note.behind.get(host, []), *services})
    for name in (*reload.joining, *reload.leaving):
        note.behind.pop(name, None)
    note.departed += reload.leaving
    note.serial = max(note.serial + 1, time.time_ns() // 1_000_000)
    note.reload = None
    note.save()
    return lost


def _join(slurm: Slurm, reload: Reload, before: live.Snapshot) -> list[str]:
    """Once its slurmd starts, nothing but this drain keeps jobs off a static node. So it must outlast a crash."""
    unproven.note(dict.fromkeys(reload.joining, reload.marker), slurm.nodes())
    started, drained = slurm.started(), NextSave(slurm)
    slurm.update(reload.joining, "DRAIN", reload.marker)
    lost = live.restore(slurm, before, reload.joins)
    if before.keeps_partitions:  # It then starts with the partitions that it saved, whatever slurm.conf says.
        NextSave(slurm, "part_state").wait()
    drained.wait([reload.marker])
    return lost if slurm.started() == started else _join(slurm, reload, before)


def _roll_back(slurm: Slurm, note: Pending, reload: Reload, restart: bool) -> list[str]:
    _edits.restore(reload.backups, reload.written)
    complaint = _load(slurm, restart or not _primary_is_up(slurm))
    if complaint:
        raise FleetError(
            f"The old configuration is back, but slurmctld does not start with it: {complaint}.",
            "Running jobs go on. Start slurmctld by hand now, then run again.",
        )
    lost = live.restore(slurm, live.Snapshot(**reload.live), {})
    note.reload = None
    note.save()
    return lost


def _settle(slurm: Slurm) -> list[str]:
    """Finish a change that a killed run got the controller to load, and undo one that it did not."""
    note = pending.load()
    reload = note.reload
    if not reload:
        return []
    if _primary_is_up(slurm) and (reload.joining or reload.leaving) and not _difference(slurm.nodes(), reload):
        lost = _confirm(slurm, note, reload)
    else:
        lost = _roll_back(slurm, note, reload, restart=False)
    _await(slurm, list(slurm.nodes()))
    return lost


def _caught_up(note: Pending, change: Change) -> list[str]:
    # After a later change, a host is behind again.
    return [host for host, serial in change.caught_up.items() if host in note.behind and int(serial) == note.serial]


def _record_caught_up(slurm: Slurm, change: Change) -> list[str]:
    note, lost = pending.load(), []
    caught_up = _caught_up(note, change)
    if any(not note.behind[host] for host in caught_up):
        # These got new files and no restart; this makes their slurmd read them.
        before = live.take(slurm, slurm.nodes(), {})
        complaint = _load(slurm, restart=False)
        if complaint:
            raise FleetError(f"`scontrol reconfigure` failed: {complaint}.", "Fix that, then run again.")
        lost = live.restore(slurm, before, {})
    for host in caught_up:
        del note.behind[host]
    note.save()
    return lost
