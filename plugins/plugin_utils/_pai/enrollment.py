"""Makes nodes OpenPAI's workers, or takes them away, with one restart for all of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._pai.paictl import LAYOUT, SERVICES
from ...module_utils._text import failure
from .. import _file_edit, _kubernetes
from .._dev_box import sift
from .._hostlist import fold
from ..platform import Change, Site
from . import layout, records
from .dev_box import DevBox, Reading, check_nodes_exist, is_labelled
from .records import Records

_RESTART = "restart hivedscheduler, rest-server and job-exporter once: JOB SUBMISSION PAUSES, and running jobs go on"
_UNLABELLED = failure(
    "cluster-configuration has started, but the node lacks the label pai-worker=true.",
    "Check that paictl uses this cluster's kubeconfig and release, then run again.",
)


class Enrollment:
    """In check mode it only plans."""

    def __init__(self, site: Site) -> None:
        self._site, self._is_planning = site, site.action.is_planning
        self._dev_box = DevBox(site.action, site.settings)
        self._reading = self._dev_box.read(pull=True)
        self._nodes = _kubernetes.read(site)["nodes"]

    def enroll(self, candidates: Mapping[str, Any]) -> Change:
        pulled = self._reading.pulled
        failures = sift(candidates, lambda names: records.add(pulled, candidates, names))
        names = [name for name in candidates if name not in failures]
        if not names:
            return Change(failures=failures)
        result = self._change(
            lambda before: records.add(before, candidates, names),
            f"add {fold(names)} to",
            # A plan is made before they join.
            existing={*self._nodes, *(names if self._is_planning else ())},
            restart=not all(is_labelled(self._nodes.get(name)) for name in names),
        )
        if result.changed and not self._is_planning:
            nodes = _kubernetes.read(self._site)["nodes"]
            failures.update({name: _UNLABELLED for name in names if not is_labelled(nodes.get(name))})
        result.failures = failures
        return result

    def withdraw(self, candidates: Mapping[str, Any]) -> Change:
        usual = self._site.settings["openpai_virtual_cluster"]
        losers = {name: node["settings"].get("openpai_virtual_cluster") or usual for name, node in candidates.items()}
        edit = f"take {fold(losers)} out of"
        result = self._change(lambda before: records.remove(before, losers), edit, set(self._nodes), restart=False)
        result.restarts = True
        return result

    def _change(self, change: Callable[[Records], Records], edit: str, existing: set[str], restart: bool) -> Change:
        reading = self._reading
        pulled = reading.pulled
        wanted = change(pulled)
        local = _changed_copy(reading, change)
        restart = restart or wanted != pulled
        if not restart and local == reading.local:
            return Change()
        # After the change, so that a copy which only has it already is not stale.
        reading.check_current(local, wanted)
        if restart:
            reading.check_pushable()
            listed = wanted.layout.apply(layout.read)
            wanted.layout.apply(lambda _text: listed.check())
            check_nodes_exist(listed, existing)
        texts = {before: after.text for before, after in zip(reading.local.files, local.files, strict=False)}
        if self._is_planning:
            lines = [f"{edit} {file.path}" for file in _file_edit.changed(texts)]
            lines += [f"push the configuration, and {_RESTART}"] if restart else []
            return Change(changed=True, plan=lines, diff=_file_edit.diffs(texts))
        edits = _file_edit.edits(texts)
        contents = {
            name: _file_edit.for_transport(file.text)
            for name, file in zip((LAYOUT, SERVICES), wanted.files, strict=False)
        }
        done = self._dev_box.roll_out(based_on=reading.found["digest"], contents=contents, edits=edits, restart=restart)
        return Change.of(done)


def _changed_copy(reading: Reading, change: Callable[[Records], Records]) -> Records:
    """The dev box's files get the same edit as the cluster's, so that each keeps its comments."""
    try:
        return change(reading.local)
    except FleetError:
        reading.check_current(reading.local, reading.pulled)
        raise
