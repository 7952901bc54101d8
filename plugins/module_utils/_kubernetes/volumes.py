"""The PersistentVolumes whose data exists on one node alone."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Collection, Iterable, Iterator, Mapping

from .._text import failure, some
from . import cordon, hold, matching
from .api import Api, Object
from .nodes import HOSTNAME, Node
from .pods import Pod
from .reading import add_pods

# By claim, the UID of each volume that names no node and was mounted on this one; empty if we could not list them.
# It outlasts our hold, as the data does.
NOTE = "gpufleet.cluster/volumes"
_FORMAT = 1
_VOLUMES = "/api/v1/persistentvolumes"
_ON_DISK = {"local", "hostPath"}
_ITS_USERS = "wherever it is mounted"


def find(api: Api, cluster: Mapping[str, Node], names: Collection[str]) -> dict[str, list[str]]:
    """For the named nodes of the whole cluster, in words."""
    by_name = {spelling: node for node in cluster.values() for spelling in _names(node)}
    homes = {}
    for volume in api.items(_VOLUMES, _holds_data):
        claim = _claim_of(volume)
        home = _home(volume["spec"], cluster, by_name)
        if home in names or home == _ITS_USERS:
            homes[f"the volume {volume['metadata']['name']} of {claim}"] = (claim, volume["metadata"]["uid"], home)
    users, ephemeral = _claims(api, {name: Node(cluster[name].found) for name in names} if homes else {})
    noted = defaultdict(set)
    for name in names if homes else ():
        for pair in _noted(cluster[name]).items():
            noted[pair].add(name)
    found = defaultdict(list)
    for words, (claim, uid, home) in homes.items():
        # Each node on which it was mounted has a folder of its own.
        on = users[claim] | noted[claim, uid] | noted[claim, ""] if home == _ITS_USERS else {home}
        for name in on if claim not in ephemeral else ():
            found[name].append(words)
    return dict(found)


class Notary:
    """Notes on a node the volumes that only its pods tie to it, before those pods go."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._seen: set[tuple[str, str]] = set()

    def note(self, nodes: Iterable[Node]) -> None:
        by_name = {node.name: node for node in nodes}
        pods = (pod for node in by_name.values() for pod in node.pods if pod.node == node.name)
        new = {(pod.node, claim) for pod in pods for claim in _mounted(pod)} - self._seen
        if not new:
            return
        listed = self._api.items_if_shown(_VOLUMES)
        uids = {claim: "" for _name, claim in new} if listed is None else _tied_by_pods(listed)
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for name, claim in new:
            if claim in uids:
                wanted[name][claim] = uids[claim]

        def noting(node: Node) -> Object | None:
            old = _noted(node)
            claims = {**old, **wanted[node.name]}
            text = json.dumps({"format": _FORMAT, "claims": claims}, sort_keys=True)
            return None if claims == old else {"metadata": {"annotations": {NOTE: text}}}

        cordon.apply(self._api, {name: by_name[name] for name in wanted}, noting)
        self._seen |= new


def _noted(node: Node) -> dict[str, str]:
    try:
        note = json.loads(node.annotations.get(NOTE, "{}"))
        if note.get("format", _FORMAT) == _FORMAT:
            return {claim: str(uid) for claim, uid in note.get("claims", {}).items()}
    except (ValueError, AttributeError):
        pass
    raise hold.unreadable(NOTE, node.name)


def _tied_by_pods(volumes: list[Object]) -> dict[str, str]:
    """By claim, their UIDs. A released volume still has its old claim, whose name may be in use again."""
    bound = (one for one in volumes if _holds_data(one) and one.get("status", {}).get("phase") != "Released")
    return {_claim_of(one): one["metadata"]["uid"] for one in bound if _is_where_mounted(one["spec"])}


def _claim_of(volume: Object) -> str:
    return "{namespace}/{name}".format_map(volume["spec"]["claimRef"])


def _mounted(pod: Pod) -> list[str]:
    claims = (volume.get("persistentVolumeClaim") for volume in pod.spec.get("volumes", ()))
    return [f"{pod.metadata['namespace']}/{claim['claimName']}" for claim in claims if claim]


def _is_where_mounted(spec: Object) -> bool:
    """For many, it is a shared file system that the hosts mount."""
    is_shared = any(mode.endswith("Many") for mode in spec.get("accessModes", ()))
    return bool(_ON_DISK & spec.keys()) and not (is_shared or spec.get("nodeAffinity", {}).get("required"))


def _holds_data(volume: Object) -> bool:
    """One that was never claimed is an empty disk. One that was released may be kept on purpose."""
    return "claimRef" in volume["spec"] and volume.get("status", {}).get("phase") != "Available"


def _claims(api: Api, nodes: Mapping[str, Node]) -> tuple[dict[str, set[str]], set[str]]:
    """The nodes on which each is mounted, and those that are only a pod's scratch. These outlast its run."""
    add_pods(api, nodes, also="finished")
    users, ephemeral = defaultdict(set), set()
    for pod in (pod for node in nodes.values() for pod in node.pods):
        ephemeral |= {f"{pod.id}-{volume['name']}" for volume in pod.spec.get("volumes", ()) if "ephemeral" in volume}
        for claim in _mounted(pod) if pod.node in nodes else ():
            users[claim].add(pod.node)
    return users, ephemeral


def _names(node: Node) -> set[str]:
    return {node.name, node.labels.get(HOSTNAME, node.name)}


def _home(spec: Object, cluster: Mapping[str, Node], by_name: Mapping[str, Node]) -> str:
    """A zone's volume may fit only one node too, so a driver's counts only if it names the node."""
    required, is_on_disk = spec.get("nodeAffinity", {}).get("required"), bool(_ON_DISK & spec.keys())
    if not required:
        return _ITS_USERS * _is_where_mounted(spec)
    named = [by_name[value] for value in _values(required) if value in by_name]
    candidates = named or (cluster.values() if is_on_disk else ())
    homes = {node.name for node in candidates if matching.is_in_terms(required, node.name, node.labels)}
    return homes.pop() if len(homes) == 1 else ""


def _values(required: Object) -> Iterator[str]:
    for term in required["nodeSelectorTerms"]:
        for requirement in (*term.get("matchExpressions", ()), *term.get("matchFields", ())):
            yield from requirement.get("values", ())


def refusal(volumes: list[str]) -> dict[str, str]:
    return failure(
        f"It has the only copy of {some(volumes)}.",
        "Move the data and delete the volume, or give it up with fleet_kubernetes_delete_local_data=true.",
    )
