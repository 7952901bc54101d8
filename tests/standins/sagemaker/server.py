"""The HTTP side: credentials, permissions, throttling and validation, in the order in which AWS applies them."""

import json
import re
import threading
import time
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from botocore import xform_name

from . import shapes
from .calls import Calls, RefusalError

_ASSUMED = """<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>{key}</AccessKeyId><SecretAccessKey>assumed-secret</SecretAccessKey>
<SessionToken>assumed-token</SessionToken><Expiration>{expires}</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>"""
_NOT_ASSUMED = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not allowed.</Message></Error></ErrorResponse>"


class SageMaker(ThreadingHTTPServer):
    def __init__(self, cluster, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.cluster = cluster
        self.calls = Calls(cluster)
        self.lock = threading.RLock()
        # Each request that was not throttled: its operation, body, access key, session token and region.
        self.log = []
        self.denied = set()
        # Every request of this many is throttled.
        self.throttle_every = 0
        self.throttled = 0
        # These operations take effect once, and then the connection drops.
        self.lose_reply = set()
        # Added to each group after the reply is checked, as a field newer than botocore is.
        self.new_group_fields = {}
        self.violations = []
        self._requests = 0

    def requests(self, operation):
        return [entry["request"] for entry in self.log if entry["operation"] == operation]

    def service_actions(self):
        with self.lock:
            self.cluster.advance()

    def answer(self, operation, request, caller):
        self._requests += 1
        if self.throttle_every and self._requests % self.throttle_every == 0:
            self.throttled += 1
            raise RefusalError("Rate exceeded", "ThrottlingException")
        self.log.append({"operation": operation, "request": request, **caller})
        if caller["key"] == "EXPIRED":
            raise RefusalError("The security token included in the request is expired", "ExpiredTokenException")
        if operation in self.denied:
            raise RefusalError(f"User is not authorized to perform: sagemaker:{operation}", "AccessDeniedException")
        model = shapes.model().operation_model(operation)
        if found := list(shapes.violations(request, model.input_shape, operation)):
            self.violations += found
            raise RefusalError("; ".join(found))
        if request.get("ClusterName", request.get("ResourceArn")) not in (self.cluster.name, self.cluster.arn):
            raise RefusalError("No such cluster.", "ResourceNotFound")
        self.cluster.advance()
        reply = getattr(self.calls, xform_name(operation))(request)
        self.violations += shapes.violations(reply, model.output_shape, f"the reply to {operation}")
        for entry in reply.get("InstanceGroups", ()):
            entry.update(self.new_group_fields)
        return reply

    def assume_role(self, form, caller):
        self.log.append({"operation": "AssumeRole", "request": form, **caller})
        if "AssumeRole" in self.denied:
            return 403, _NOT_ASSUMED
        expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        return 200, _ASSUMED.format(key=f"ASSUMED-{form['RoleArn'][0].rpartition('/')[2]}", expires=expires)

    def start_session(self, target):
        """The address of the instance that an SSM target names, for cli/aws."""
        self.log.append({"operation": "StartSession", "request": target})
        prefix = f"sagemaker-cluster:{self.cluster.arn.rpartition('/')[2]}"
        return next((node.address for node in self.cluster.nodes if target == f"{prefix}_{node.group}-{node.id}"), None)

    def control(self, changes):
        """For tests in another process: set attributes, and read the state."""
        for name, value in changes.items():
            owner = next(owner for owner in (self, self.cluster, self.cluster.machines) if hasattr(owner, name))
            setattr(owner, name, value)
        nodes = [asdict(node) for node in self.cluster.nodes]
        return {"nodes": nodes, "tags": self.cluster.tags, "log": self.log, "violations": self.violations}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        operation = self.headers.get("X-Amz-Target", "").removeprefix("SageMaker.")
        with self.server.lock:
            status, text = self._respond(operation, body)
        if operation in self.server.lose_reply:
            self.server.lose_reply.remove(operation)
            return
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1" if operation else "text/xml")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def _respond(self, operation, body):
        if self.path == "/control":
            return 200, json.dumps(self.server.control(json.loads(body)))
        if self.path == "/session":
            return 200, json.dumps(self.server.start_session(body))
        key, region = re.search(r"Credential=([^/]+)/\d+/([^/]+)/", self.headers["Authorization"]).groups()
        caller = {"key": key, "token": self.headers.get("X-Amz-Security-Token"), "region": region}
        if not operation:
            return self.server.assume_role(parse_qs(body), caller)
        try:
            return 200, json.dumps(self.server.answer(operation, json.loads(body), caller))
        except RefusalError as refusal:
            return 400, json.dumps({"__type": refusal.code, "message": str(refusal)})

    def log_message(self, *_):
        pass
