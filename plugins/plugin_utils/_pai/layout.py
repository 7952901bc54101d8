"""Adds and removes the workers of OpenPAI's layout.yaml."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._errors import FleetError
from .._names import check_ipv4, check_name
from .._yaml.document import Document
from .._yaml.spelling import Quoted, like
from .._yaml.tree import ABSENT, Node
from . import layout_skus
from .layout_model import FLAGS, Layout, Machine, Sku, endpoint

__all__ = ["Layout", "Machine", "NewMachine", "Sku", "add", "read", "remove"]

_CONNECTION = ("username", "password", "keyfile-path", "sshport", "ssh-port", "hostport", "docker-data")
_ROLES = (*FLAGS, "dashboard", "etcdid", "zkid")


@dataclass(frozen=True)
class NewMachine:
    hostname: str
    hostip: str | None = None
    machine_type: str | None = None
    accessip: str | None = None
    hostport: int | None = None


def read(text: str) -> Layout:
    return Layout(Document(text).root)


def add(text: str, machines: Sequence[NewMachine], skus: Mapping[str, Any] | None = None, hived: bool = True) -> str:
    edited = _add_skus(text, skus) if skus else text
    document = Document(edited)
    layout = Layout(document.root)
    layout.refuse_protected(machine.hostname for machine in machines)
    if new := [machine for machine in dict.fromkeys(machines) if not _is_listed(layout, machine)]:
        document.append(document.root.get("machine-list"), _entries(layout, new))
    return _checked(text, document, hived)


def remove(text: str, names: Iterable[str]) -> str:
    document = Document(text)
    layout = Layout(document.root)
    wanted = dict.fromkeys(names)
    layout.refuse_protected(wanted)
    listed = document.root.get("machine-list")
    pairs = zip(layout.machines, listed.entries, strict=False)
    document.remove(listed, (entry for one, entry in pairs if one.hostname in wanted or one.node_name in wanted))
    return _checked(text, document, hived=True)


def _checked(before: str, document: Document, hived: bool) -> str:
    after = document.result()
    if after != before:
        Layout(document.edited_root).check(hived)
    return after


def _add_skus(text: str, skus: Mapping[str, Any]) -> str:
    document = Document(text)
    generation, defined = Layout(document.root).generation, document.root.get("machine-sku")
    if defined is ABSENT:
        raise FleetError("It has no machine-sku.", "Give the path of OpenPAI's layout.yaml.")
    for name, given in skus.items():
        definition = layout_skus.checked(str(name), given, generation)
        if (known := defined.get(str(name))) is ABSENT:
            document.update(defined, {str(name): definition})
        elif known.value != definition:
            raise known.error(f"The sku {name} is already defined otherwise.", "Give the new one another name.")
    return document.result()


def _is_listed(layout: Layout, machine: NewMachine) -> bool:
    known = layout.find(machine.hostname)
    if known is None:
        return False
    if not known.worker:
        raise known.entry.error(f"{known.hostname} is listed, but not as a worker.", 'Give it `pai-worker: "true"`.')
    for given, listed in ((machine.hostip, known.hostip), (machine.machine_type, known.machine_type)):
        if given and given != listed:
            raise known.entry.error(
                f"{known.hostname} is already listed with {listed}, not {given}.", "To change that, remove it first."
            )
    return True


def _entries(layout: Layout, machines: Sequence[NewMachine]) -> Iterable[dict[str, Any]]:
    workers = [worker for worker in layout.workers if not worker.etcd] or layout.workers
    models = {worker.machine_type: worker.entry for worker in workers}
    fallback = workers[-1].entry if workers else ABSENT
    # Of a key that we don't know, only a value that all workers share can be right for a new one.
    shared = {key for key in fallback.fields if len({repr(worker.entry.get(key).value) for worker in workers}) == 1}
    owners = {endpoint(one.hostip, one.entry.get("hostport").string): one.hostname for one in layout.machines}
    usual = "" if all(machine.machine_type for machine in machines) else layout.machine_type()
    for machine in machines:
        check_name(machine.hostname)
        check_ipv4(machine.hostname, machine.hostip)
        check_ipv4(machine.hostname, machine.accessip or machine.hostip)
        machine_type = layout.machine_type(machine.machine_type or usual)
        model = models.get(machine_type, fallback)
        address = endpoint(machine.hostip or "", machine.hostport or model.get("hostport").string)
        if (owner := owners.setdefault(address, machine.hostname)) != machine.hostname:
            raise FleetError(f"{address} is already the address of {owner}.", f"Check that of {machine.hostname}.")
        yield _entry(_own_values(machine, machine_type, model, layout.generation), model, shared)


def _own_values(machine: NewMachine, machine_type: str, model: Node, generation: str) -> dict[str, Any]:
    ip = machine.hostip or ""
    texts = {"hostname": machine.hostname, "hostip": ip, "machine-type": machine_type}
    if machine.accessip or "accessip" in model.fields:
        texts["accessip"] = machine.accessip or ip
    if "nodename" in model.fields:
        texts["nodename"] = ip if model.get("nodename").string == model.get("hostip").string else machine.hostname
    elif model is ABSENT and generation != "C":
        texts["nodename"] = ip if generation == "A" else machine.hostname
    if "k8s-role" in model.fields or (model is ABSENT and generation == "A"):
        texts["k8s-role"] = "worker"
    values: dict[str, Any] = {key: like(model.get(key), text) for key, text in texts.items()}
    port = {"hostport": machine.hostport} if machine.hostport else {}
    return {**values, **port, "pai-worker": Quoted("true", model.get("pai-worker").style or '"')}


def _entry(own: dict[str, Any], model: Node, shared: set[str]) -> dict[str, Any]:
    """The model's keys in its order, less those that give it another role."""
    entry: dict[str, Any] = {}
    for key, field in model.fields.items():
        if key in own or key in _CONNECTION or (field.value.value == "false" if key in _ROLES else key in shared):
            entry[key] = field
    return {**entry, **own}
