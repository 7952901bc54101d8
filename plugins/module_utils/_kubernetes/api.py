"""Calls the Kubernetes API as plain JSON.

The library's generated models are bypassed: they are slow, and refuse objects from a server of another release.
"""

from __future__ import annotations

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Callable, Collection, Dict, Iterable, Mapping, TypeVar
from urllib.parse import urlencode

from .._errors import FleetError
from .._polling import Polling
from .connection import configure

Object = Dict[str, Any]
Item = TypeVar("Item")
Answer = TypeVar("Answer")

_PARALLEL = 16
_PAGE = 500
_ATTEMPTS = 5
_PASSING_FAULTS = (429, 500, 502, 503, 504)
# A kubelet says this with status 200, when it has cleared a container away and not yet turned to the next.
_LOG_IS_GONE = "unable to retrieve container logs for "
_LOG_SECONDS = 3


@dataclass
class Reply:
    status: int
    text: str

    @property
    def ok(self) -> bool:
        return self.status < 300

    @property
    def body(self) -> Object:
        try:
            return dict(json.loads(self.text))
        except (ValueError, TypeError):
            raise FleetError(
                f"The server's answer is not Kubernetes': {self.status} {self.text[:100]!r}.", "Check its address."
            ) from None

    @property
    def message(self) -> str:
        said = self.body.get("message", "") if self.text.startswith("{") else self.text[:200]
        return " ".join(said.split()).rstrip(".") or f"HTTP {self.status}"


class Api:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._configuration = configure(options)
        self._configuration.connection_pool_maxsize = _PARALLEL + 1
        from kubernetes.client.rest import RESTClientObject

        self._pool = RESTClientObject(self._configuration).pool_manager
        self._clock_offset = 0.0
        self.server: str = self._configuration.host

    def now(self) -> float:
        """By the server's clock, which stamps its objects, as of its last answer."""
        return time.time() + self._clock_offset

    def call(
        self, method: str, path: str, body: Object | None = None, also: Collection[int] = (), **query: Any
    ) -> Reply:
        """Raises unless the call succeeds or its status is in `also`. Passing faults are tried again."""
        url = self.server + path + (f"?{urlencode(query)}" if query else "")
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt and random.uniform(0.15, 0.3) * 2**attempt)
            reply = self._send(method, url, body)
            # A server that has just started forbids everything, until it has read the RBAC rules.
            is_starting = reply.status == 403 and not self._is_ready()
            if reply.status == 403 and not is_starting:  # It may have become ready only after it refused.
                reply = self._send(method, url, body)
            is_faulty = not reply.status or (reply.status in _PASSING_FAULTS and reply.status not in also)
            if not (is_starting or is_faulty):
                break
        if is_starting:
            raise FleetError(f"The API server is not ready, and says: {reply.message}.", "Check it.", lasting=False)
        if reply.status and (reply.ok or reply.status in also):
            return reply
        raise self._refusal(f"{method} {path}", reply, is_faulty)

    def _is_ready(self) -> bool:
        status = self._send("GET", f"{self.server}/readyz", None).status
        if status == 403:  # A site may hide that, but not what kubectl needs.
            status = self._send("GET", f"{self.server}/api", None).status
        return status not in (0, 403, *_PASSING_FAULTS)

    def _send(self, method: str, url: str, body: Object | None) -> Reply:
        """Status 0 stands for no answer."""
        import urllib3

        headers = {auth["key"]: auth["value"] for auth in self._configuration.auth_settings().values() if auth["value"]}
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers["User-Agent"] = "gpufleet"
        content = None if body is None else json.dumps(body)
        timeout = urllib3.Timeout(connect=5, read=60)
        try:
            response = self._pool.request(method, url, body=content, headers=headers, timeout=timeout, retries=False)
        except urllib3.exceptions.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise FleetError(
                    f"The certificate of {self.server} is not trusted: {error}.",
                    "Give the cluster's CA in the kubeconfig, or in K8S_AUTH_SSL_CA_CERT.",
                ) from None
            return Reply(0, str(error).rpartition(">: ")[2])
        if "Date" in response.headers:
            self._clock_offset = parsedate_to_datetime(response.headers["Date"]).timestamp() - time.time()
        return Reply(response.status, response.data.decode("utf-8", "replace"))

    def _refusal(self, request: str, reply: Reply, is_passing: bool) -> FleetError:
        if not reply.status:
            return FleetError(
                f"The API server {self.server} does not answer: {reply.message}.", "Check it and the route to it."
            )
        if reply.status == 401:
            return FleetError(f"{self.server} does not accept our credentials.", "Renew the kubeconfig or the token.")
        return FleetError(
            f"The API server refused {request}: {reply.message}.",
            "Fix that, then run again.",
            lasting=not is_passing and reply.status != 410,  # 410 is a listing that went stale between pages.
        )

    def get(self, path: str, **query: str) -> Object | None:
        reply = self.call("GET", path, None, [404], **query)
        return reply.body if reply.ok else None

    def items(self, path: str, keep: Callable[[Object], bool] | None = None, **query: str) -> list[Object]:
        found: list[Object] = []
        while True:
            page = self.call("GET", path, None, (), limit=_PAGE, **query).body
            found += filter(keep, page["items"] or [])
            if not page["metadata"].get("continue"):
                return found
            query.pop("resourceVersion", None)
            query["continue"] = page["metadata"]["continue"]

    def items_if_shown(self, path: str, **query: str) -> list[Object] | None:
        """None for a kind that the cluster lacks, or that our credentials may not list."""
        reply = self.call("GET", path, None, [403, 404], limit=_PAGE, **query)
        if not reply.ok:
            return None
        page = reply.body
        return self.items(path, None, **query) if page["metadata"].get("continue") else list(page["items"] or ())

    def log(self, pod: Object, container: str, also: Collection[int], **query: int) -> str | None:
        """None if it is gone, or the status is in `also`."""
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}/log"
        for _ in Polling(0.5).rounds(_LOG_SECONDS):
            reply = self.call("GET", path, None, also, container=container, **query)
            if not reply.text.startswith(_LOG_IS_GONE):
                return reply.text if reply.ok else None
        return None

    def delete(self, path: str, uid: str, **options: Any) -> None:
        """Only this very object: one that has taken its name since is left alone."""
        self.call("DELETE", path, {"preconditions": {"uid": uid}, **options}, also=[404, 409])


def each(call: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """For the writes that the API has no batch form of."""
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return list(pool.map(call, items))


def timestamp(seconds: float) -> str:
    """As the API writes it, so that times compare as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
