"""OpenPAI's configuration, on the dev box and in the cluster."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._pai.paictl import LAYOUT, SERVICES
from ...module_utils._text import some
from .. import _following
from .._action import FleetAction
from .._file_edit import TextFile
from .._kubespray.survey import locate
from . import records, services
from .layout import Layout
from .records import Records

_KUBESPRAY = "~/pai-deploy/kubespray"
_INVENTORY = "inventory/pai/hosts.yml"


def kubespray(settings: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The checkout and its inventory's copies, where OpenPAI's installer leaves them unless told otherwise."""
    given = locate(settings)
    inventory = given["inventory"] or _INVENTORY
    usual_vars = [posixpath.join(posixpath.dirname(inventory), "openpai.yml")]
    checkout = {
        **given,
        "directory": given["directory"] or _KUBESPRAY,
        "inventory": inventory,
        "vars_files": usual_vars if given["vars_files"] is None else given["vars_files"],
    }
    return checkout, [posixpath.join(settings["openpai_config_dir"], "hosts.yml")]


def is_labelled(node: Mapping[str, Any] | None) -> bool:
    return node is not None and node["labels"].get("pai-worker") == "true"


def check_nodes_exist(layout: Layout, nodes: set[str]) -> None:
    if missing := [machine.hostname for machine in layout.machines if machine.node_name not in nodes]:
        raise FleetError(
            f"The layout lists {some(missing)}, which Kubernetes lacks, so cluster-configuration would not start.",
            "Select it too, or take it out with remove_nodes first.",
        )


class Reading:
    def __init__(self, found: Mapping[str, Any]) -> None:
        self.found = found
        self.local = Records(*(TextFile.received(found["files"][name]) for name in (LAYOUT, SERVICES)))

    @property
    def pulled(self) -> Records:
        files = (
            {"path": f"The cluster's {name}", "content": self.found["pulled"][name], "digest": ""}
            for name in (LAYOUT, SERVICES)
        )
        return Records(*map(TextFile.received, files))

    def check_pushable(self) -> None:
        pulled = self.pulled.services
        pulled.apply(records.check_pushable)
        if (own := pulled.apply(services.cluster_id)) != self.found["cluster_id"]:
            raise FleetError(
                f"{pulled.path} has the cluster-id {own}, so a push would rename {self.found['cluster_id']}.",
                "Correct it, and push it.",
            )

    def check_current(self, local: Records, pulled: Records) -> None:
        if differing := local.differences(pulled):
            folder = posixpath.dirname(local.layout.path)
            raise FleetError(
                f"The files in {folder} and the cluster's configuration differ in {some(differing)}.",
                f"Compare them after `paictl.py config pull -o OTHER_FOLDER`. Then pull into {folder} or push it.",
            )


class DevBox:
    def __init__(self, action: FleetAction, settings: Mapping[str, Any]) -> None:
        if settings["kubernetes_context"]:
            raise FleetError(
                "paictl knows only a kubeconfig's current context.",
                "Unset fleet_kubernetes_context, and set fleet_kubeconfig to a file for this cluster.",
            )
        self._action = action
        self._paictl = {
            "config_dir": settings["openpai_config_dir"],
            "executable": settings["openpai_paictl"],
            "kubeconfig": settings["kubeconfig"],
        }
        self._limits = {
            "timeout": _following.timeout(settings["openpai_timeout"], "fleet_openpai_timeout"),
            "lock_timeout": settings["lock_timeout"],
        }

    def read(self, pull: bool) -> Reading:
        return Reading(
            self._action.require("paictl_info", {**self._paictl, "pull": pull, "content": True}, secret=True)
        )

    def wait_for(self, running: Mapping[str, str]) -> None:
        _following.wait_for(self._action, "paictl", self._paictl, running)

    def roll_out(self, **change: Any) -> dict[str, Any]:
        """With no change, it only settles one that was cut short."""
        return _following.run(self._action, "paictl", {**self._paictl, **self._limits, **change})
