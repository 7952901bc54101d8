"""Calls Placement as plain JSON, because the SDK's own methods stop at older microversions."""

from __future__ import annotations

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Callable, Collection, Iterable, Mapping, TypeVar
from urllib.parse import urlencode

from .._errors import FleetError
from .connection import connect

Item = TypeVar("Item")
Answer = TypeVar("Answer")

MICROVERSION = "1.37"  # The first that can move a provider to another parent.
_PARALLEL = 8  # Within the session's pool of ten connections.
_ATTEMPTS = 4
_PASSING_FAULTS = (0, 429, 500, 502, 503, 504)


class Refusal(FleetError):
    """Concerns one node, so the others go on."""


@dataclass
class Reply:
    status: int  # 0 stands for no answer.
    text: str

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def __getitem__(self, key: str) -> Any:
        try:
            return json.loads(self.text)[key]
        except (ValueError, LookupError, TypeError):
            raise FleetError(
                f"The server's answer is not Placement's: {self.status} {self.text[:100]!r}.", "Check its address."
            ) from None

    def _error(self, field: str) -> str:
        try:
            return str(json.loads(self.text)["errors"][0][field])
        except (ValueError, LookupError, TypeError):
            return ""

    @property
    def code(self) -> str:
        return self._error("code")

    @property
    def message(self) -> str:
        said = self._error("detail").rpartition("\n\n")[2].strip() or self.text[:300]
        return " ".join(said.split()).rstrip(".") or f"HTTP {self.status}"


class Api:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._session, self.server = connect(options)

    def call(self, method: str, path: str, body: Any = None, also: Collection[int | str] = (), **query: str) -> Reply:
        """Raises unless the call succeeds, or its status or error code is in `also`. Passing faults are tried again."""
        target = path + (f"?{urlencode(query)}" if query else "")
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt and random.uniform(0.15, 0.3) * 2**attempt)
            reply = self._send(method, target, body)
            if reply.ok or reply.status in also or reply.code in also:
                return reply
            if reply.status not in _PASSING_FAULTS:
                break
        raise self._refusal(f"{method} {path}", reply)

    def get(self, path: str, **query: str) -> Reply:
        return self.call("GET", path, None, (), **query)

    def _send(self, method: str, target: str, body: Any) -> Reply:
        from keystoneauth1 import exceptions

        headers = {"Accept": "application/json", "OpenStack-API-Version": f"placement {MICROVERSION}"}
        try:
            response = self._session.request(self.server + target, method, json=body, headers=headers, raise_exc=False)
        except exceptions.SSLError as error:
            raise FleetError(
                f"No trusted connection to OpenStack: {error}.", "Give the cloud's CA as cacert, or in OS_CACERT."
            ) from None
        except exceptions.RetriableConnectionFailure as error:
            return Reply(0, str(error).rpartition(">: ")[2])
        except exceptions.ClientException as error:
            raise FleetError(
                f"Cannot connect to OpenStack: {str(error).rstrip('.')}.", "Check the address and the credentials."
            ) from None
        return Reply(response.status_code, response.text)

    def _refusal(self, request: str, reply: Reply) -> FleetError:
        if not reply.status:
            return FleetError(f"{self.server} does not answer: {reply.message}.", "Check it and the route to it.")
        if reply.status in (401, 403):
            return FleetError(
                f"{self.server} does not allow us {request}: {reply.message}.",
                "Use credentials with the role admin or service.",
                lasting=True,
            )
        if reply.status == 406:
            return FleetError(f"{self.server} lacks microversion {MICROVERSION}.", "Upgrade Placement.", lasting=True)
        kind = FleetError if reply.status in _PASSING_FAULTS else Refusal
        return kind(f"Placement refused {request}: {reply.message}.", "Fix that, then run again.")


def each(call: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """For the calls that the API has no batch form of."""
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return list(pool.map(call, items))
