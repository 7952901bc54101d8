"""Joins and removes nodes with kubespray, and asks Kubernetes whether it did."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError, despite_failures
from ...module_utils._text import failure
from .. import _file_edit, _following, _kubernetes
from .._action import in_check_mode, retry_on_conflict
from .._dev_box import gpu_count, sift
from .._file_edit import TextFile
from .._hostlist import fold
from ..platform import Change, Failures, Site
from . import addresses, identity, inventory
from .addresses import NewHost

Texts = dict[TextFile, str]

_REGISTRATION_LOOKS = 10
_REGISTRATION_PAUSE = 3


class Workers:
    """Each instance takes one step."""

    def __init__(self, site: Site) -> None:
        self._site, self._action, self._settings = site, site.action, site.settings
        self._checkout, self._copies = (site.cluster["kubespray"][key] for key in ("checkout", "copies"))
        self._seconds = _following.timeout(site.settings["kubespray_timeout"], "fleet_kubespray_timeout")
        self._change = Change()
        self._failures = self._change.failures

    def plan_join(self, candidates: Mapping[str, Any]) -> Change:
        files = self._read()
        self._failures.update(sift(candidates, lambda names: _with_hosts(files, candidates, names)))
        if names := self._left(candidates):
            planned = _with_hosts(files, candidates, names)[files[0]]
            self._kubespray(names, "present", planned_inventory=_printable(planned))
        if names := self._left(candidates):
            texts = _with_hosts(files, candidates, names)
            self._plan(texts, f"add {fold(names)} to", [f"join {fold(names)}, cordoned, with kubespray's scale.yml"])
        return self._change

    def join(self, candidates: Mapping[str, Any]) -> Change:
        self._edit(lambda files: _with_hosts(files, candidates, list(candidates)))
        self._failures.update(_kubernetes.create_nodes(self._site, list(candidates))["failures"])
        joining, nodes = self._left(candidates), self._nodes()
        # A node with work has joined before, and scale.yml may restart its container runtime.
        if names := [name for name in joining if not nodes.get(name, {}).get("jobs")]:
            self._kubespray(names, "present")
        nodes = self._confirm_registered(self._left(joining))
        self._close_remade({name: nodes[name] for name in joining if name in nodes})
        return self._change

    def plan_leave(self, names: Sequence[str], refused: Failures) -> Change:
        self._failures.update(refused)
        files, nodes = self._read(), self._nodes()
        members = [name for name in self._left(names) if name in nodes]
        taken = self._for_kubespray(files[0], members, nodes)
        reset = self._remove(taken, nodes, planned_inventory=_printable(_listing(files[0], taken, nodes)))
        lines = [f"reset and remove {fold(reset)} with kubespray's remove-node.yml"] if reset else []
        if spared := [name for name in self._left(members) if name not in reset]:
            lines.append(f"remove {fold(spared)} without a reset")
        if going := self._left(names):
            self._plan(_without(files, going), f"take {fold(going)} out of", lines, edits_first=False)
        return self._change

    def leave(self, names: Sequence[str]) -> Change:
        nodes = self._nodes()
        members = [name for name in names if name in nodes]
        # remove-node.yml ends whatever runs. Deleting in check mode confirms that a node is closed and empty.
        with in_check_mode(self._action):
            self._delete_nodes(members)
        file = self._read()[0]
        taken = self._for_kubespray(file, self._left(members), nodes)
        if _listing(file, taken, nodes) != file.text:
            self._edit(lambda files: {files[0]: _listing(files[0], taken, nodes)})
        reset = self._remove(taken, nodes)
        self._delete_nodes(self._left(members))
        # Last, so that a rerun can still find and finish a node.
        self._edit(lambda files: _without(files, self._left(names)))
        spared = [name for name in self._left(members) if name not in reset]
        self._change.changed |= bool(spared)
        words = "not reset: run `kubeadm reset` on it, or its kubelet may register again"
        self._change.details = dict.fromkeys(spared, words)
        return self._change

    def _nodes(self) -> dict[str, Any]:
        return dict(_kubernetes.read(self._site)["nodes"])

    def _left(self, names: Sequence[str] | Mapping[str, Any]) -> list[str]:
        return [name for name in names if name not in self._failures]

    def _read(self) -> list[TextFile]:
        found = self._action.require("kubespray_info", {**self._checkout, "copies": self._copies}, secret=True)
        if found["obstacles"]:
            raise FleetError(found["obstacles"][0])
        return [TextFile.received(file) for file in found["files"]]

    def _edit(self, change: Callable[[list[TextFile]], Texts]) -> None:
        def attempt() -> None:
            texts = change(self._read())
            self._change.backups += _file_edit.write(self._action, texts)
            self._change.changed |= bool(_file_edit.changed(texts))

        retry_on_conflict(attempt)

    def _plan(self, texts: Texts, edit: str, lines: list[str], edits_first: bool = True) -> None:
        edits = [f"{edit} {file.path}" for file in _file_edit.changed(texts)]
        plan = [*edits, *lines] if edits_first else [*lines, *edits]
        self._change.changed, self._change.plan, self._change.diff = bool(plan), plan, _file_edit.diffs(texts)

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
        result = despite_failures(lambda: _following.run(self._action, "kubespray", options))
        self._failures.update(result["failures"])
        self._change.changed |= result["changed"]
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

    def _delete_nodes(self, names: list[str]) -> None:
        if names:
            self._failures.update(_kubernetes.delete_nodes(self._site, names)["failures"])

    def _close_remade(self, nodes: Mapping[str, Any]) -> None:
        """A cloud controller deletes a Node whose machine it cannot find yet. The kubelet then makes an open one."""
        if remade := [name for name, node in nodes.items() if node["open"] and not node["lifted"]]:
            cordon = {"intent": "joining", "reason": self._settings["reason"], "evict": False, "wait": False}
            closed = _kubernetes.drain(self._site, remade, **cordon, **_kubernetes.locking(self._site))
            self._failures.update(closed["failures"])
            self._change.intruders = {name: nodes[name]["jobs"] for name in remade if nodes[name]["jobs"]}

    def _confirm_registered(self, names: list[str]) -> dict[str, Any]:
        """Returns all nodes, as they were read last."""
        for look in range(_REGISTRATION_LOOKS):
            time.sleep(_REGISTRATION_PAUSE if look else 0)
            nodes = self._nodes()
            if not (names := [name for name in names if not nodes.get(name, {}).get("registered")]):
                break
        for name in names:
            self._failures[name] = failure(
                f"kubespray reported success, but no kubelet has registered as {name}.",
                "See `journalctl -u kubelet` on it, and check that kube_override_hostname is not set for it.",
            )
        return nodes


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
