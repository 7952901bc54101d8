"""Writes the adapter's ConfigMap, restarts the adapter, and watches it come back."""

from __future__ import annotations

from typing import Any, Mapping

from .._errors import FleetError
from .._kubernetes.api import Api, Object, timestamp
from .._kubernetes.reading import POLLING
from .._text import some
from .adapter import OWNED, PENDING, RESTART, Adapter
from .objects import ANY_STATUS, annotations_of, id_of, note_text, pods_of

ROLLING, CRASHED, LACKING, SERVING = "rolling", "crashed", "lacking", "serving"


def carry_out(api: Api, options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    adapter = Adapter(api, options)
    result: dict[str, Any] = {"changed": False}
    if options["write"]:
        result.update(changed=True, resource_version=_write(adapter, options["write"], check_mode))
    marker = annotations_of(adapter.deployment["spec"]["template"]).get(RESTART, "")
    if options["restart"] not in (None, marker):
        result["changed"] = True
        _mark_pods(adapter, options["restart"], check_mode)
    if options["expect"] is not None and not check_mode:
        for _ in POLLING.rounds(options["timeout"]):
            result["phase"], result["detail"] = _look(adapter, options["expect"])
            if result["phase"] != options["wait_while"]:
                break
    return result


def _write(adapter: Adapter, wanted: Mapping[str, Any], dry: bool) -> str:
    """One call, so that the configuration is never there without its notes."""
    if wanted["pending"]:
        _mark_pods(adapter, "1/trial", dry=True)  # What we may not restart, we do not edit.
    notes = {OWNED: {"rules": wanted["owned"]} if wanted["owned"] else None, PENDING: wanted["pending"]}
    metadata = {
        "resourceVersion": wanted["resource_version"],
        "annotations": {key: note_text(note) for key, note in notes.items()},
    }
    patch = {"metadata": metadata, "data": {adapter.key: wanted["content"]}}
    reply = adapter.api.call("PATCH", adapter.configmap_path, patch, [409], **_mode(dry))
    if not reply.ok:
        raise FleetError(f"Somebody else keeps editing {id_of(adapter.configmap)}.", "Run again.", conflict=True)
    return str(reply.body["metadata"]["resourceVersion"])


def _mode(dry: bool) -> dict[str, str]:
    return {"dryRun": "All"} if dry else {}


def _mark_pods(adapter: Adapter, marker: str, dry: bool) -> None:
    patch = {"spec": {"template": {"metadata": {"annotations": {RESTART: marker or None}}}}}
    adapter.api.call("PATCH", adapter.path, patch, (), **_mode(dry))


def _look(adapter: Adapter, expect: Mapping[str, Any]) -> tuple[str, str]:
    api = adapter.api
    deployment = api.call("GET", adapter.path).body
    marker = annotations_of(deployment["spec"]["template"]).get(RESTART)
    # A dead node never confirms that its pod has stopped.
    now = timestamp(api.now())
    pods = [pod for pod in pods_of(api, deployment) if pod["metadata"].get("deletionTimestamp", "never") > now]
    new = [pod for pod in pods if annotations_of(pod).get(RESTART) == marker]
    for pod in new:
        if words := _last_words(api, pod):
            return CRASHED, words
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    # An old pod answers with the old rules for as long as it lives.
    if status.get("observedGeneration", 0) < deployment["metadata"]["generation"] or counts != {wanted} or pods != new:
        return ROLLING, some(sorted({_state(pod) for pod in pods}), 3) or "it has no pod"
    lack = _lack(adapter, expect)
    return LACKING if lack else SERVING, lack


def _state(pod: Object) -> str:
    status = pod.get("status", {})
    reasons = (box["state"].get("waiting", {}).get("reason") for box in status.get("containerStatuses", ()))
    phase = "Terminating" if "deletionTimestamp" in pod["metadata"] else status.get("phase", "Pending")
    return f"{pod['metadata']['name']} is {next(filter(None, reasons), phase)}"


def _last_words(api: Api, pod: Object) -> str:
    """Empty unless a container has failed and has not run since."""
    if "deletionTimestamp" in pod["metadata"]:
        return ""
    for box in pod.get("status", {}).get("containerStatuses", ()):
        ended = box["state"].get("terminated") or box.get("lastState", {}).get("terminated")
        if ended and ended["exitCode"] and "running" not in box["state"]:
            log = api.log(pod, box["name"], ANY_STATUS, tailLines=5)
            said = " ".join((log or ended.get("message", "")).split())
            return said[-400:].rstrip(".") or f"exit status {ended['exitCode']}"
    return ""


def _lack(adapter: Adapter, expect: Mapping[str, Any]) -> str:
    served, fault = adapter.metrics.listing()
    if lost := sorted(set(expect.get("served", ())) - set(served)):
        return f"it no longer serves {some(lost, 3)}" + f" ({fault})" * bool(fault)
    if fault and expect.get("has_rules"):
        return f"its API does not answer ({fault})"
    if expect.get("some") and all(name.startswith("external/") for name in served):
        return "it no longer serves any custom metric"
    for probe in expect.get("probes", ()):
        answer = adapter.metrics.values(expect["metric"], probe["namespace"], probe["selector"])
        if answer["status"] == 500:
            return f"its query for {expect['metric']} fails ({answer['message']})"
        if "hpa" in probe and not answer["pods"]:
            return f"it no longer has a value of {expect['metric']} for the HPA {probe['hpa']}"
    return ""
