"""A cluster in memory: as much of the API server, its controllers and Prometheus as the autoscaling code meets."""

import copy
import itertools
import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from standins.api_server import merged

from . import adapter, exporter
from .manifests import ADAPTER_CONFIG

LONG_AGO, JUST_NOW = "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"
CUSTOM, CRON = "/apis/custom.metrics.k8s.io", "/apis/autoscaling.cce.io/v2alpha1"
_PATH = re.compile(r"/apis?(?:/[a-z][\w.]*)??/v\d\w*(?:/namespaces/([^/]+))?/(\w+)(?:/([^/]+))?(/.*)?")
_SELECTOR = re.compile(r"([\w:]*)\{([^}]*)\}")
_MATCHER = re.compile(r"""(\w+)(=~|!=|=)["']([^"']*)["']""")


class Cluster:
    """`triton` has one pod with four GPUs at 25%. `before` is called with each request, and may answer it."""

    def __init__(self, cce=False, config=ADAPTER_CONFIG):
        self.objects, self.versions, self.writes = {}, itertools.count(1), []
        self.before = lambda _method, _path, _body: None
        self.cce, self.version, self.starts = cce, "v1beta1", 0
        self.recreates = self.hangs = self.honor_labels = self.null_for_no_series = self.frozen_list = False
        self.prometheus_reachable = self.scraped = self.controller_runs = True
        self.samples = [
            s for index in range(4) for s in (exporter.cce if cce else exporter.dcgm)(index, 25, "triton-1")
        ]
        self.recorded = []
        self.name, self.config_name = (
            ("custom-metrics-apiserver", "user-adapter-config") if cce else ("adapter", "rules")
        )
        self.add_node("gpu01", 8)
        self.add_workload("triton", {"nvidia.com/gpu": "4"})
        self.add_pod("kube-system", "nvidia-gpu-device-plugin-x" if cce else "dcgm-exporter-x", {})
        self.put("configmaps", "monitoring", self.config_name, data={"config.yaml": config})
        self.put("services", "monitoring", self.name, spec={"selector": {"app": self.name}})
        service = {"namespace": "monitoring", "name": self.name}
        for version in ("v1beta1", "v1beta2"):
            self.put("apiservices", None, f"{version}.custom.metrics.k8s.io", spec={"service": service})
        box = {
            "args": ["--config=/etc/adapter/config.yaml", "--prometheus-url=http://prometheus.monitoring.svc:9090"],
            "volumeMounts": [{"name": "config", "mountPath": "/etc/adapter/"}],
        }
        volumes = [{"name": "config", "configMap": {"name": "adapter-config" if cce else self.config_name}}]
        self._add_owner("deployments", "monitoring", self.name, {"containers": [box], "volumes": volumes})
        self.restart()
        self.starts = 0

    def put(self, kind, namespace, name, /, metadata=None, **rest):
        names = {"name": name, "namespace": namespace, "uid": f"{kind}/{namespace}/{name}", "generation": 1}
        found = {**rest, "metadata": {**(metadata or {}), **names, "resourceVersion": str(next(self.versions))}}
        self.objects[kind, namespace, name] = found
        return found

    def every(self, kind, namespace=None):
        return [found for key, found in self.objects.items() if key[0] == kind and namespace in (None, key[1])]

    def add_node(self, name, gpus, labels=None, **spec):
        status = {"allocatable": {"nvidia.com/gpu": str(gpus)}, "conditions": [{"type": "Ready", "status": "True"}]}
        return self.put("nodes", None, name, {"labels": labels or {}}, spec=spec, status=status)

    def add_pod(self, namespace, name, limits, app="", node="gpu01"):
        spec = {"nodeName": node, "containers": [{"resources": {"limits": limits}}]}
        status = {"phase": "Running", "startTime": LONG_AGO}
        return self.put("pods", namespace, name, {"labels": {"app": app}}, spec=spec, status=status)

    def add_workload(self, name, limits, kind="deployments", **pod):
        self.add_pod("default", f"{name}-1", limits, name)
        return self._add_owner(kind, "default", name, {"containers": [{"resources": {"limits": limits}}], **pod})

    def _add_owner(self, kind, namespace, name, pod):
        template = {"metadata": {"labels": {"app": name}}, "spec": pod}
        spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
        return self.put(kind, namespace, name, spec=spec)

    def add_hpa(self, name, workload, metric, namespace="default"):
        metrics = [{"type": "Pods", "pods": {"metric": {"name": metric}, "target": {"averageValue": "1"}}}]
        spec = {"scaleTargetRef": {"kind": "Deployment", "name": workload}, "maxReplicas": 9, "metrics": metrics}
        return self.put("horizontalpodautoscalers", namespace, name, spec=spec)

    @property
    def configmap(self):
        return self.objects["configmaps", "monitoring", self.config_name]

    @property
    def config(self):
        return self.configmap["data"]["config.yaml"]

    @property
    def deployment(self):
        return self.objects["deployments", "monitoring", self.name]

    @property
    def hpa(self):
        return self.objects.get(("horizontalpodautoscalers", "default", "triton"))

    def edit(self, text):
        """As kubectl would."""
        entry = {"manager": "kubectl-edit", "time": JUST_NOW, "fieldsV1": {"f:data": {"f:config.yaml": {}}}}
        self.configmap["data"]["config.yaml"] = text
        self.configmap["metadata"].update(resourceVersion=str(next(self.versions)), managedFields=[entry])

    def restart(self):
        """Rolls the adapter's pods to its template. An old pod stays until a new one runs, unless `recreates`."""
        wanted = self.deployment["spec"]["template"]["metadata"].get("annotations") or {}
        self.objects.pop(("pods", "monitoring", "new"), None)
        old = self.objects.get(("pods", "monitoring", "running"))
        if not (old and old["metadata"]["annotations"] == wanted):
            if self.recreates:
                self.running = None
                self.objects.pop(("pods", "monitoring", "running"), None)
            self.starts += 1
            try:
                started = adapter.Adapter(self.config, self.prometheus)
                state = {"waiting": {"reason": "ImagePullBackOff"}} if self.hangs else None
            except adapter.FatalError as error:
                state = {"terminated": {"exitCode": 255, "message": str(error)}}
            pod = self.add_pod("monitoring", "new" if state else "running", {}, self.name)
            pod["metadata"]["annotations"] = wanted
            since = JUST_NOW if self.starts > 1 or old else LONG_AGO
            pod["status"]["containerStatuses"] = [{"name": "main", "state": state or {"running": {"startedAt": since}}}]
            if not state:
                self.running = started
                started.relist()
        count = sum(pod["metadata"]["labels"]["app"] == self.name for pod in self.every("pods"))
        counts = {"replicas": count, "updatedReplicas": 1, "availableReplicas": int(bool(self.running))}
        self.deployment["status"] = {"observedGeneration": 1, **counts}

    def _stored(self):
        for labels, value in (self.samples if self.scraped else []) + self.recorded:
            if self.cce or self.honor_labels:
                yield labels, value
            else:
                moved = {f"exported_{key}": labels[key] for key in ("pod", "namespace") if key in labels}
                yield {**labels, **moved, "pod": "dcgm-exporter-x", "namespace": "kube-system"}, value

    def prometheus(self, what, expression):
        """Selects, and groups by the first `by`. It does no arithmetic: the scenario has the real one for that."""
        if "mean(" in expression or '"("' in expression:
            raise adapter.QueryError("parse error")
        tests = {"=": str.__eq__, "!=": str.__ne__, "=~": lambda value, pattern: re.fullmatch(pattern, value)}
        found = [
            (labels, value)
            for name, matchers in _SELECTOR.findall(expression)
            for labels, value in self._stored()
            if name in ("", labels["__name__"])
            and all(tests[test](labels.get(key, ""), text) for key, test, text in _MATCHER.findall(matchers))
        ]
        if what == "series":
            return [labels for labels, _ in found] or (None if self.null_for_no_series else [])
        key = "".join(re.findall(r"by \((\w+)", expression)[:1])
        groups = {labels.get(key): value for labels, value in reversed(found)}
        result = [{"metric": {key: name} if name else {}, "value": [0, str(value)]} for name, value in groups.items()]
        return {"resultType": "vector", "result": result}

    def request(self, method, url, body=None):
        """The status and the text."""
        path, query = unquote(urlsplit(url).path), dict(parse_qsl(urlsplit(url).query))
        code, answer = self.before(method, path, body) or self._answer(method, path, query, copy.deepcopy(body))
        return code, answer if isinstance(answer, str) else json.dumps(answer)

    def _answer(self, method, path, query, body):
        if path == CUSTOM and self.every("apiservices"):
            return 200, {"preferredVersion": {"version": self.version}}
        if path.startswith(f"{CUSTOM}/{self.version}"):
            return self._custom(path.removeprefix(CUSTOM), query.get("labelSelector", ""))
        if path == CRON and self.cce:
            names = ("cronhpas/status", "cronhpas")
            return 200, {"resources": [{"name": name, "kind": "CronHorizontalPodAutoscaler"} for name in names]}
        if not (found := _PATH.fullmatch(path)):
            return adapter.status(404, "not found")
        namespace, kind, name, rest = found.groups()
        if rest:
            return self._proxy(namespace, name, rest, query)
        if method != "GET":
            return self._write(method, (kind, namespace, name or body["metadata"]["name"]), body, "dryRun" in query)
        if kind == "horizontalpodautoscalers" and self.controller_runs:
            self._control()
        if not name:
            return 200, {"metadata": {}, "items": self._selected(kind, namespace, query.get("labelSelector", ""))}
        return (200, self.objects[kind, namespace, name]) if (kind, namespace, name) in self.objects else (404, {})

    def _selected(self, kind, namespace, selector):
        return [
            found
            for found in self.every(kind, namespace)
            if not selector or selector == f"app={found['metadata']['labels']['app']}"
        ]

    def _custom(self, path, selector):
        if not self.running:
            return adapter.status(503, "service unavailable")
        if not self.frozen_list:
            self.running.relist()
        return self.running.answer(
            path, lambda namespace: [pod["metadata"]["name"] for pod in self._selected("pods", namespace, selector)]
        )

    def _proxy(self, namespace, name, rest, query):
        if rest == "/proxy/metrics" and name.endswith(":2112" if "plugin" in name else ":9400"):
            return 200, exporter.exposition(self.samples)
        if (namespace, name) != ("monitoring", "http:prometheus:9090") or not self.prometheus_reachable:
            return adapter.status(503, "no endpoints available")
        try:
            data = self.prometheus(rest.rpartition("/")[2], query.get("query") or query["match[]"])
        except adapter.QueryError as error:
            return 400, {"status": "error", "error": str(error)}
        return 200, {"status": "success", "data": data}

    def _write(self, method, key, body, dry):
        old = self.objects.get(key)
        version = body.get("metadata", {}).get("resourceVersion")
        if (method == "POST" and old) or (version and version != old["metadata"]["resourceVersion"]):
            return adapter.status(409, "the object has been modified")
        new = merged(old, body) if method == "PATCH" else body
        if dry:
            return 200, new
        self.writes.append(f"{method} {key[0]}")
        if method == "DELETE":
            return 200, self.objects.pop(key)
        stored = self.put(*key, **new)
        if key[0] == "deployments":
            self.restart()
        return 200, stored

    def _control(self):
        for hpa in self.every("horizontalpodautoscalers"):
            spec = hpa["spec"]
            if not (metric := spec["metrics"][0].get("pods", {}).get("metric")):
                continue
            path = f"/v1beta1/namespaces/{hpa['metadata']['namespace']}/pods/*/{metric['name']}"
            _, answer = self._custom(path, f"app={spec['scaleTargetRef']['name']}")
            works = bool(answer.get("items"))
            said = "" if works else answer.get("message", "no metrics returned from custom metrics API")
            active = {"type": "ScalingActive", "status": str(works), "reason": "FailedGetPodsMetric", "message": said}
            hpa["status"] = {"conditions": [active], "currentMetrics": [{"pods": {"metric": metric}}] * works}
