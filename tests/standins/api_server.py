"""An API server in this process, under the product's own client. The lab's real one is in tests/lab."""

import copy
import json
import uuid
from urllib.parse import parse_qsl, urlsplit

from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.api import Api, Reply, timestamp
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.matching import selects

NODES = "/api/v1/nodes"
ENDED = ("Succeeded", "Failed")


def merged(target, patch):
    if not (isinstance(patch, dict) and isinstance(target, (dict, type(None)))):
        return patch
    result = {**(target or {}), **{key: merged((target or {}).get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in result.items() if value is not None}


def _has_fields(found, selector):
    for term in filter(None, selector.split(",")):
        path, _, wanted = term.partition("=")
        part, key = path.rstrip("!").split(".")
        if (found[part].get(key, "") == wanted) == path.endswith("!"):
            return False
    return True


class Server(Api):
    def __init__(self):
        self.server, self._clock_offset = "", 0
        self.objects, self.requests = {}, []
        # The kinds that our credentials may not list, and the pods whose budget allows no eviction.
        self.forbidden, self.guarded = set(), set()
        # For this many more requests it has not read the RBAC rules.
        self.starts_for = 0
        # As a quota or an admission rule would.
        self.refuses_pod = lambda pod: False
        # Called before each request, as other controllers go on working between any two.
        self.meanwhile = lambda request: None

    def add_node(self, name, **more):
        status = {"conditions": [{"type": "Ready", "status": "True"}], "capacity": {"nvidia.com/gpu": "2"}}
        status["allocatable"] = status["capacity"]
        status["nodeInfo"] = {"kubeletVersion": "v1.34.0"}
        self.put(f"{NODES}/{name}", merged({"metadata": {"name": name}, "spec": {}, "status": status}, more))

    def add_pod(self, name, node, owner="", gpus=0, **more):
        version, _, kind = owner.rpartition(" ")
        owners = [{"apiVersion": version, "kind": kind, "name": name, "uid": kind, "controller": True}] * bool(owner)
        metadata = {"name": name, "namespace": "ml", "creationTimestamp": "2026-01-01T00:00:00Z"}
        container = {"resources": {"limits": {"nvidia.com/gpu": str(gpus)} if gpus else {}}}
        pod = {
            "metadata": {**metadata, "ownerReferences": owners},
            "spec": {"nodeName": node, "containers": [container], "schedulerName": "default-scheduler"},
            "status": {"phase": "Running"},
        }
        self.put(f"/api/v1/namespaces/ml/pods/{name}", merged(pod, more))

    def put(self, path, found):
        version = str(int(self.objects.get(path, {}).get("metadata", {}).get("resourceVersion", 0)) + 1)
        self.objects[path] = merged(found, {"metadata": {"uid": path, "resourceVersion": version}})

    def patch(self, path, change):
        self.put(path, merged(self.objects[path], change))

    def uncordon(self, name):
        """As kubectl and then the node controller do, which leaves every other taint and annotation."""
        taints = self.objects[f"{NODES}/{name}"]["spec"].get("taints", ())
        kept = [taint for taint in taints if taint["key"] != "node.kubernetes.io/unschedulable"]
        self.patch(f"{NODES}/{name}", {"spec": {"unschedulable": None, "taints": kept or None}})

    def would_schedule(self, name, labels):
        """A pod in a user's namespace that tolerates nothing, by the node's taints and its pods' anti-affinity."""
        node = self.objects[f"{NODES}/{name}"]
        pods = (found for path, found in self.objects.items() if "/pods/" in path)
        there = (pod for pod in pods if pod["spec"].get("nodeName") == name and pod["status"]["phase"] not in ENDED)
        rules = (pod["spec"].get("affinity", {}).get("podAntiAffinity", {}) for pod in there)
        is_repelled = any(
            term.get("namespaceSelector") == {}
            and term["topologyKey"] in node["metadata"].get("labels", ())
            and selects(term["labelSelector"], labels)
            for rule in rules
            for term in rule.get("requiredDuringSchedulingIgnoredDuringExecution", ())
        )
        return not (node["spec"].get("unschedulable") or node["spec"].get("taints") or is_repelled)

    @property
    def pods(self):
        return [path.rpartition("/")[2] for path in self.objects if "/pods/" in path]

    def _send(self, method, url, body):
        self.meanwhile(f"{method} {urlsplit(url).path}")
        self.requests.append(f"{method} {url}")
        if self.starts_for:
            self.starts_for -= 1
            return Reply(403, json.dumps({"message": f"{url} is forbidden"}))
        status, answer = getattr(self, f"_{method.lower()}")(
            urlsplit(url).path, dict(parse_qsl(urlsplit(url).query)), body
        )
        return Reply(status, json.dumps(answer))

    def _get(self, path, query, _body):
        if path == "/api/v1":
            return 200, {"resources": [{"name": "pods/eviction", "group": "policy", "version": "v1"}]}
        if path == "/readyz":
            return (403, {"message": "readyz is forbidden"}) if "readyz" in self.forbidden else (200, "ok")
        if path == "/api":
            return 200, {"versions": ["v1"]}
        if path == "/version":
            return 200, {"gitVersion": "v1.34.0"}
        if path.split("/")[-2] in self.forbidden:
            return 403, {"message": f"{path} is forbidden"}
        if path in self.objects:
            return 200, copy.deepcopy(self.objects[path])
        if not path.endswith("s"):
            return 404, {"message": "not found"}
        kind = path.rpartition("/")[2]
        if kind in self.forbidden:
            return 403, {"message": f"{kind} is forbidden"}
        items = [found for name, found in self.objects.items() if name.split("/")[-2] == kind]
        if label := query.get("labelSelector"):
            items = [found for found in items if label in found["metadata"].get("labels", ())]
        return 200, {
            "metadata": {},
            "items": [one for one in items if _has_fields(one, query.get("fieldSelector", ""))],
        }

    def _post(self, path, _query, body):
        if path.endswith("/eviction") and body["metadata"]["name"] in self.guarded:
            return 429, {"message": "Cannot evict pod as it would violate the pod's disruption budget."}
        if path.endswith("/eviction"):
            return self._delete(path.removesuffix("/eviction"), {}, {})
        if prefix := body["metadata"].get("generateName"):
            body = merged({"metadata": {"name": f"{prefix}{uuid.uuid4().hex[:5]}"}}, body)
        path = f"{path}/{body['metadata']['name']}"
        if path in self.objects:
            return 409, {"message": "already exists"}
        if "/pods/" in path and self.refuses_pod(body):
            return 403, {"message": "forbidden: exceeded quota"}
        if "/pods/" in path:
            namespace, now = path.split("/")[4], timestamp(self.now())
            body = merged(body, {"metadata": {"namespace": namespace, "creationTimestamp": now}})
            body = merged({"spec": {"schedulerName": "default-scheduler"}, "status": {"phase": "Pending"}}, body)
        self.put(path, body)
        return 201, self.objects[path]

    def _patch(self, path, _query, body):
        if path not in self.objects:
            return 404, {"message": "not found"}
        version = self.objects[path]["metadata"]["resourceVersion"]
        if body.get("metadata", {}).get("resourceVersion", version) != version:
            return 409, {"message": "the object has been modified"}
        self.patch(path, body)
        return 200, self.objects[path]

    def _delete(self, path, _query, _body):
        return (200, {}) if self.objects.pop(path, None) else (404, {"message": "not found"})
