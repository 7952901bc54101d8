"""Adds what kubespray's inventory says to a survey of Kubernetes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._text import some
from .. import _following
from .._dev_box import Extension
from .._file_edit import TextFile
from . import identity, inventory

_SETTINGS = ("inventory", "executable", "vars_files", "vault_password_file")


def locate(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The checkout, as the options of the kubespray modules."""
    return {"directory": settings["kubespray_dir"], **{key: settings[f"kubespray_{key}"] for key in _SETTINGS}}


def extend(layer: Extension, checkout: Mapping[str, Any], copies: list[str]) -> None:
    action, survey = layer.site.action, layer.survey
    found = action.require("kubespray_info", {**checkout, "copies": copies}, secret=True)
    if found["running"] and layer.may_settle:
        _following.wait_for(action, "kubespray", {**checkout, "nodes": []}, found["running"])
        layer.read_again()
    elif found["running"]:
        layer.warn(f"kubespray is at work for {found['running']['holder']}. A run waits for it.")
    files = [TextFile.received(file) for file in found["files"]]
    listed = [file.apply(inventory.read) for file in files]
    members, first = survey.records, listed[0]
    for one in listed:
        survey.protected.update(one.protected)
        layer.add_remnants(sorted(one.workers - members.keys() - one.protected.keys()))
    survey.cluster["kubespray"] = {"checkout": checkout, "copies": copies, "ips": _addresses(first, members)}
    with layer:
        files[0].apply(lambda _text: identity.check_cluster(first, members))
    if not layer.needs.overview:
        return
    survey.facts["kubespray"] = files[0].path + (f", with {found['executable']}" if found["executable"] else "")
    survey.obstacles += found["obstacles"]
    if unlisted := sorted(members.keys() - first.hosts.keys()):
        survey.facts["Not in its inventory"] = some(unlisted)
    if absent := sorted(first.workers - members.keys()):
        survey.facts["Only in its inventory"] = some(absent)


def _addresses(listed: inventory.Inventory, members: Mapping[str, Any]) -> dict[str, str]:
    """A node keeps the address that the cluster knows it by."""
    reported = {name: identity.reported_ipv4(node) for name, node in members.items()}
    return {name: ip for name in (*members, *listed.hosts) if (ip := identity.ipv4(listed, name) or reported.get(name))}
