"""Joins and removes nodes with kubespray, and asks Kubernetes whether it did."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import failure
from .. import _file_edit, _following
from .._action import FleetAction, operator, retry_on_conflict
from .._dev_box import by_node, conclude, gpu_count, read_nodes, sift
from .._file_edit import TextFile
from .._hostlist import fold
from .._kubernetes import connection
from ..platform import Failures
from . import addresses, identity, inventory
from .addresses import NewHost

Texts = dict[TextFile, str]

_REGISTRATION_LOOKS = 10
_REGISTRATION_PAUSE = 3


class Membership:
    def __init__(self, action: FleetAction, settings: Mapping[str, Any], located: Mapping[str, Any]) -> None:
        self._action = action
        self._settings = settings
        self._checkout = located["checkout"]
        self._copies = located["copies"]
        self._seconds = _following.timeout(settings["kubespray_timeout"], "fleet_kubespray_timeout")
        self._failures: Failures = {}
        self._result: dict[str, Any] = {"changed": False, "backups": [], "diff": []}

    def plan_join(self, candidates: Mapping[str, Any]) -> dict[str, Any]:
        files = self._read()
        self._failures.update(sift(candidates, lambda names: _with_hosts(files, candidates, names)))
        if names := self._left(candidates):
            planned = _with_hosts(files, candidates, names)[files[0]]
            self._kubespray(names, "present", planned_inventory=_printable(planned))
        if names := self._left(candidates):
            texts = _with_hosts(files, candidates, names)
            self._plan(texts, f"add {fold(names)} to", [f"join {fold(names)}, cordoned, with kubespray's scale.yml"])
        return conclude(self._failures, **self._result)

    def join(self, candidates: Mapping[str, Any]) -> dict[str, Any]:
        self._edit(lambda files: _with_hosts(files, candidates, list(candidates)))
        marker = {"actor": operator(self._action.task_vars), "reason": self._settings["reason"]}
        self._node_objects(list(candidates), "present", **marker)
        nodes = read_nodes(self._action, self._settings)
        # A node with work has joined before, and scale.yml may restart its container runtime.
        if names := [name for name in self._left(candidates) if not nodes.get(name, {}).get("jobs")]:
            self._kubespray(names, "present")
        self._close_remade(self._confirm_registered(self._left(candidates)), marker)
        return conclude(self._failures, **self._result)

    def plan_leave(self, names: Sequence[str], refused: Failures) -> dict[str, Any]:
        self._failures.update(refused)
        files, nodes = self._read(), read_nodes(self._action, self._settings)
        members = [name for name in self._left(names) if name in nodes]
        taken = self._for_kubespray(files[0], members, nodes)
        reset = self._remove(taken, nodes, planned_inventory=_printable(_listing(files[0], taken, nodes)))
        lines = [f"reset and remove {fold(reset)} with kubespray's remove-node.yml"] if reset else []
        if spared := [name for name in self._left(members) if name not in reset]:
            lines.append(f"remove {fold(spared)} without a reset")
        if going := self._left(names):
            self._plan(_without(files, going), f"take {fold(going)} out of", lines, edits_first=False)
        return conclude(self._failures, **self._result)

    def leave(self, names: Sequence[str]) -> dict[str, Any]:
        nodes = read_nodes(self._action, self._settings)
        members = [name for name in names if name in nodes]
        self._recheck(members)
        file = self._read()[0]
        taken = self._for_kubespray(file, self._left(members), nodes)
        if _listing(file, taken, nodes) != file.text:
            self._edit(lambda files: {files[0]: _listing(files[0], taken, nodes)})
        reset = self._remove(taken, nodes)
        self._node_objects(self._left(members), "absent")
        # Last, so that a rerun can still find and finish a node.
        self._edit(lambda files: _without(files, self._left(names)))
        spared = [name for name in self._left(members) if name not in reset]
        self._result["changed"] |= bool(spared)
        details = dict.fromkeys(spared, "not reset: run `kubeadm reset` on it, or its kubelet may register again")
        return conclude(self._failures, **self._result, details=details)

    def _left(self, names: Sequence[str] | Mapping[str, Any]) -> list[str]:
        return [name for name in names if name not in self._failures]

    def _read(self) -> list[TextFile]:
        found = self._action.require("kubespray_info", {**self._checkout, "copies": self._copies}, secret=True)
        if found["obstacles"]:
            raise FleetError(found["obstacles"][0])
        return [TextFile.received(file) for file in found["files"]]

    def _edit(self, change: Callable[[list[TextFile]], Texts]) -> None:
        def attempt() -> dict[str, Any]:
            texts = change(self._read())
            self._result["backups"] += _file_edit.write(self._action, texts)
            self._result["changed"] |= bool(_file_edit.changed(texts))
            return self._result

        retry_on_conflict(attempt)

    def _plan(self, texts: Texts, edit: str, lines: list[str], edits_first: bool = True) -> None:
        edits = [f"{edit} {file.path}" for file in _file_edit.changed(texts)]
        plan = [*edits, *lines] if edits_first else [*lines, *edits]
        self._result.update(changed=bool(plan), plan=plan, diff=_file_edit.diffs(texts))

    def _for_kubespray(self, file: TextFile, names: Sequence[str], nodes: Mapping[str, Any]) -> list[str]:
        """The nodes that remove-node.yml gets. With no reset, one that it does not know only loses its Node."""
        listed = file.apply(inventory.read)
        if not self._settings["kubespray_reset"]:
            return [name for name in names if name in listed.workers]
        self._failures.update(identity.unfit_for_reset(listed, names, nodes))
        return self._left(names)

    def _kubespray(self, names: Sequence[str], state: str, **more: Any) -> dict[str, Any]:
        limits = {"timeout": self._seconds, "lock_timeout": self._settings["lock_timeout"]}
        options = {**self._checkout, **limits, "nodes": list(names), "state": state, **more}
        result = by_node(lambda: _following.run(self._action, "kubespray", options), self._failures)
        self._result["changed"] |= result["changed"]
        return result

    def _remove(self, names: Sequence[str], nodes: Mapping[str, Any], **more: Any) -> list[str]:
        """Returns the nodes that are reset. One that Kubernetes sees alive must be, or it would come back."""
        if not names:
            return []
        down = [name for name in names if not nodes[name]["ready"]]
        found = self._kubespray(
            names, "absent", reset=self._settings["kubespray_reset"], allow_unreachable=down, **more
        )
        return [name for name in self._left(names) if name not in found["not_reset"]]

    def _node_objects(self, names: list[str], state: str, **more: Any) -> None:
        options = {**connection(self._settings), "nodes": names, "state": state, **more}
        options["pod_rules"] = self._settings["kubernetes_pod_rules"]
        if names:
            by_node(lambda: self._action.require("kubernetes_node", options), self._failures)

    def _recheck(self, names: list[str]) -> None:
        """remove-node.yml ends whatever runs. Deleting in check mode confirms that a node is closed and empty."""
        task = self._action._task
        task.check_mode = True
        try:
            self._node_objects(names, "absent")
        finally:
            task.check_mode = False

    def _close_remade(self, nodes: Mapping[str, Any], marker: Mapping[str, str]) -> None:
        """A cloud controller deletes a Node whose machine it cannot find yet. The kubelet then makes an open one."""
        if remade := [name for name, node in nodes.items() if node.get("open") and not node["lifted"]]:
            cordon = {"intent": "joining", "evict": False, "wait": False, "nodes": remade, **marker}
            lock = {"namespace": self._settings["kubernetes_namespace"], "lock_timeout": self._settings["lock_timeout"]}
            options = {**connection(self._settings), **cordon, **lock}
            by_node(lambda: self._action.require("kubernetes_drain", options), self._failures)
            self._result["intruders"] = {name: nodes[name]["jobs"] for name in remade if nodes[name]["jobs"]}

    def _confirm_registered(self, names: list[str]) -> dict[str, Any]:
        """Returns those that are, as they were read last."""
        registered: dict[str, Any] = {}
        for look in range(_REGISTRATION_LOOKS):
            if not names:
                break
            time.sleep(_REGISTRATION_PAUSE if look else 0)
            nodes = read_nodes(self._action, self._settings)
            registered.update({name: nodes[name] for name in names if nodes.get(name, {}).get("registered")})
            names = [name for name in names if name not in registered]
        for name in names:
            self._failures[name] = failure(
                f"kubespray reported success, but no kubelet has registered as {name}.",
                "See `journalctl -u kubelet` on it, and check that kube_override_hostname is not set for it.",
            )
        return registered


def _with_hosts(files: Sequence[TextFile], candidates: Mapping[str, Any], names: Sequence[str]) -> Texts:
    by_groups: dict[tuple[str, ...], list[NewHost]] = {}
    for name in names:
        candidate = candidates[name]
        count, facts = gpu_count(candidate), candidate["facts"]
        host = NewHost(
            name,
            facts["ip"],
            gpu=None if count is None else count > 0,
            addresses=addresses.pairs(candidate["settings"]["kubespray_addresses"]),
            login=facts["login"],
            ipv6=tuple(facts["ipv6"]),
        )
        by_groups.setdefault(tuple(candidate["settings"]["kubespray_groups"]), []).append(host)

    def add(text: str) -> str:
        for groups, hosts in by_groups.items():
            text = inventory.add(text, hosts, groups)
        return text

    try:
        return {file: file.apply(add) for file in files}
    except FleetError as error:
        if not (key := error.result.get("address")):
            raise
        raise FleetError(error.cause, addresses.remedy("fleet_kubespray_addresses", key)) from None


def _listing(file: TextFile, names: Sequence[str], nodes: Mapping[str, Any]) -> str:
    """kubespray can only remove a host that its inventory has."""
    listed = file.apply(inventory.read).workers
    hosts = [
        NewHost(name, identity.reported_ipv4(nodes[name]), is_leaving=True) for name in names if name not in listed
    ]
    return file.apply(lambda text: inventory.add(text, hosts)) if hosts else file.text


def _without(files: Sequence[TextFile], names: Sequence[str]) -> Texts:
    return {file: file.apply(lambda text: inventory.remove(text, names)) for file in files}


def _printable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
