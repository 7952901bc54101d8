"""Changes OpenPAI's configuration: stop, push and start, or else put everything back. Runs under the lock."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Mapping

from .. import _edits, _files
from .._edits import ENCODING
from .._errors import FleetError
from .._transcript import Transcript
from . import paictl, pending
from .paictl import LAYOUT, SERVICES, Config, Paictl
from .pending import Pending

# Starting it applies the labels. Stopping it would only delete secrets that running jobs use.
_CONFIGURATION = "cluster-configuration"
_SCHEDULING = ("hivedscheduler", "rest-server")
_EXPORTER = "job-exporter"
_EXPORTER_SECONDS = 120


class Rollout:
    def __init__(self, params: Mapping[str, Any], transcript: Transcript) -> None:
        self._params = params
        self._folder: str = params["config_dir"]
        self._transcript = transcript
        self._notes: list[str] = []

    def plan(self) -> dict[str, Any]:
        unfinished = pending.load(self._folder) is not None
        return {"changed": unfinished or self._prepare() is not None, "backups": [], "notes": []}

    def apply(self) -> dict[str, Any]:
        settled = self._settle()
        note = self._prepare()
        backups = list(_edits.back_up(note.wanted_files).values()) if note else []
        result = {"changed": settled or note is not None, "backups": backups, "notes": self._notes}
        if note and not self._needs_restart(note):
            _replace(note.previous_files, note.wanted_files)
        elif note:
            note.save(self._folder)
            if not self._carry_out(note):
                raise FleetError(
                    f"{note.failure} Our change is undone, and the services run.",
                    f"Fix the cause, then run again. {self._transcript.hint}".strip(),
                    **result,
                )
        return result

    def _needs_restart(self, note: Pending) -> bool:
        return self._params["restart"] or not paictl.same(note.previous, note.wanted)

    def _prepare(self) -> Pending | None:
        params = self._params
        if not params["based_on"]:
            if params["restart"] or params["contents"] or params["edits"]:
                raise FleetError("A change or a restart needs based_on.", "Pass the digest from paictl_info.")
            return None
        tool = Paictl(params, self._transcript)
        previous = tool.pull()
        _edits.check_unchanged(params["edits"])
        contents = params["contents"] or {name: _text(str(Path(self._folder, name))) for name in (LAYOUT, SERVICES)}
        files = {edit["path"]: edit["content"] for edit in params["edits"] if edit["content"] is not None}
        previous_files = {path: _text(path) for path in files}
        note = Pending(tool.cluster_id, _ours(previous), {**_ours(previous), **contents}, previous_files, files)
        if not (files or self._needs_restart(note)):
            return None
        if paictl.digest(previous) != params["based_on"]:
            raise _edits.conflict("Somebody has pushed another configuration since ours was pulled.")
        return note

    def _settle(self) -> bool:
        note = pending.load(self._folder)
        if note is None:
            return False
        self._transcript.say("An earlier change of OpenPAI's configuration was cut short")
        current = self._tool(note).pull()
        if not (paictl.same(current, note.previous) or paictl.same(current, note.wanted)):
            note.failure = "Somebody has pushed another configuration since, which stays."
        if self._carry_out(note, pushed=_is_pushed(current, note)):
            self._notes.append("Finished an earlier change of OpenPAI's configuration.")
        else:
            self._notes.append(f"Gave up an earlier change of OpenPAI's configuration. {note.failure}")
        return True

    def _carry_out(self, note: Pending, pushed: bool = False) -> bool:
        """Every step can be repeated. Returns whether the change was kept."""
        tool = self._tool(note)
        if not note.failure:
            try:
                _replace(note.previous_files, note.wanted_files)
                if not pushed:
                    self._stop_and_push(tool, note)
                self._transcript.say(f"Starting {', '.join([_CONFIGURATION, *_SCHEDULING])}")
                tool.service("start", [_CONFIGURATION, *_SCHEDULING])
            except (FleetError, OSError) as error:
                note.failure = error.cause if isinstance(error, FleetError) else f"{error}."
                with suppress(OSError):
                    note.save(self._folder)
        if note.failure:
            self._restore(tool, note)
        self._transcript.say(f"Job submission works again. Starting {_EXPORTER}")
        # It waits for a pod on every node, so one sick node fails it whatever the configuration says.
        self._try_to_start(tool, _EXPORTER, seconds=_EXPORTER_SECONDS)
        pending.path(self._folder).unlink()
        return not note.failure

    def _stop_and_push(self, tool: Paictl, note: Pending) -> None:
        # HiveD's stop finds its virtual clusters in the pushed configuration, so it comes first.
        self._transcript.say(f"Stopping {', '.join(_SCHEDULING)} and {_EXPORTER}. Job submission pauses")
        tool.service("stop", [*reversed(_SCHEDULING), _EXPORTER])
        current = tool.pull()
        if not paictl.same(current, note.wanted):
            if not paictl.same(current, note.previous):
                raise FleetError("Somebody pushed another configuration while the services stopped, which stays.")
            self._transcript.say("Pushing the configuration")
            tool.push({**current, **note.wanted})

    def _restore(self, tool: Paictl, note: Pending) -> None:
        self._transcript.say(f"{note.failure} Restoring the previous configuration")
        try:
            current = tool.pull()
            if _is_pushed(current, note):
                with suppress(FleetError):  # A configuration that fails paictl's checks blocks even this.
                    tool.service("stop", _SCHEDULING[::-1])
                tool.push({**current, **note.previous})
            # It fails if the layout lists a node that is gone, and that must not keep the others down.
            self._try_to_start(tool, _CONFIGURATION)
            tool.service("start", _SCHEDULING)
        except FleetError as error:
            raise FleetError(
                f"{note.failure} Restoring failed too, so JOB SUBMISSION MAY BE DOWN: {error.cause}",
                f"Fix the cause, then run again, which goes on restoring. {self._transcript.hint}".strip(),
                changed=True,
            ) from None
        finally:
            _replace(note.wanted_files, note.previous_files)

    def _try_to_start(self, tool: Paictl, service: str, seconds: int | None = None) -> None:
        try:
            tool.service("start", [service], seconds)
        except FleetError as error:
            self._notes.append(f"Start {service} by hand; jobs can be submitted without it. {error.cause}")

    def _tool(self, note: Pending) -> Paictl:
        """With the note's id, paictl itself refuses any other cluster."""
        return Paictl(self._params, self._transcript, note.cluster_id)


def _is_pushed(current: Config, note: Pending) -> bool:
    return paictl.same(current, note.wanted) and not paictl.same(current, note.previous)


def _ours(config: Config) -> dict[str, str]:
    return {name: config[name] for name in (LAYOUT, SERVICES)}


def _text(path: str) -> str:
    return str(_edits.read(path, missing_ok=False)["content"])


def _replace(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    """A file that somebody has edited since stays as it is."""
    for path, content in old.items():
        if _files.read(path) == content.encode(ENCODING):
            _files.write(path, new[path].encode(ENCODING))
