"""Adds what OpenPAI's files say to a survey of Kubernetes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.marker import NEVER_OPENED
from ...module_utils._text import some
from .._dev_box import Extension
from . import hived, hived_checks, layout
from .dev_box import DevBox, Reading, check_nodes_exist, is_labelled


def extend(layer: Extension) -> None:
    dev_box = DevBox(layer.site.action, layer.site.settings)
    reading = _read_settled(layer, dev_box)
    listed, config = reading.local.layout.apply(layout.read), reading.local.services.apply(hived.read)
    members = layer.survey.records
    layer.survey.protected.update(listed.protected)
    layer.survey.aliases.update(
        {one.hostname: one.node_name for one in listed.machines if one.hostname != one.node_name}
    )
    mentioned = [machine.node_name for machine in listed.machines] + list(config.nodes if config else ())
    layer.add_remnants([name for name in mentioned if name not in members])
    workers = {name: node for name, node in members.items() if name not in layer.survey.protected}
    if layer.needs.enrolls and layer.needs.only_reopens:  # It enrolls only what an add or a removal left halfway.
        workers = {name: node for name, node in workers.items() if node["intent"] in (*NEVER_OPENED, "removing")}
    layer.survey.incomplete = [name for name, node in workers.items() if _lacks(listed, config, name, node)]
    if layer.needs.overview:
        _describe(layer, dev_box, listed, config)


def _read_settled(layer: Extension, dev_box: DevBox) -> Reading:
    first = reading = dev_box.read(pull=False)
    if not layer.may_settle:
        if running := reading.found["running"]:
            layer.warn(f"OpenPAI's services are being restarted by {running['holder']}. A run waits for that.")
        elif reading.found["pending"]:
            layer.warn("A restart of OpenPAI's services was cut short. add_nodes or remove_nodes finishes it first.")
        return reading
    if reading.found["running"]:
        dev_box.wait_for(reading.found["running"])
        reading = dev_box.read(pull=False)
    if reading.found["pending"]:
        settled = dev_box.roll_out()
        layer.survey.notes.extend(settled["notes"])
        layer.survey.changed = settled["changed"]
        reading = dev_box.read(pull=False)
    if reading is not first:
        layer.read_again()
    return reading


def _lacks(listed: layout.Layout, config: hived.Config | None, name: str, node: Mapping[str, Any]) -> bool:
    """Whether a Kubernetes worker still needs something to be one of OpenPAI's."""
    machine = listed.find(name)
    if machine is None:
        return True
    if not machine.worker:
        return machine.entry.get("pai-storage").string != "true"
    return not is_labelled(node) or (config is not None and name not in config.nodes)


def _describe(layer: Extension, dev_box: DevBox, listed: layout.Layout, config: hived.Config | None) -> None:
    scheduler = f"HiveD, with the virtual clusters {some(config.virtual_clusters, 20)}" if config else "Kubernetes' own"
    skus = some(dict.fromkeys(machine.machine_type for machine in listed.workers), 20)
    layer.survey.facts.update({"OpenPAI": f"{len(listed.workers)} workers, of the skus {skus}", "Scheduler": scheduler})
    if incomplete := layer.survey.incomplete:
        layer.warn(f"{some(incomplete)} is in Kubernetes, but not wholly in OpenPAI. add_nodes finishes that.")
    with layer:
        listed.check(config is not None)
        check_nodes_exist(listed, set(layer.survey.records))
    if config:
        with layer:
            hived_checks.check(config)
    reading = dev_box.read(pull=True)
    reading.check_pushable()
    reading.check_current(reading.local, reading.pulled)
