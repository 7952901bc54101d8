"""The real OpenStack Placement service, on SQLite and 127.0.0.1, with no Keystone.

with placement_service() as cloud:
    call(cloud, "GET", "/resource_providers")
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from wsgiref.simple_server import WSGIServer, make_server

CONFIGURATION = """\
[DEFAULT]
use_stderr = True
[api]
auth_strategy = noauth2
[placement_database]
connection = sqlite:///{folder}/placement.db
sync_on_startup = True
sqlite_synchronous = False
"""


@contextmanager
def placement_service(folder=None):
    """Yields the value for `cloud` or fleet_placement. The database and the log go into the folder."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(folder or temporary)
        (folder / "placement.conf").write_text(CONFIGURATION.format(folder=folder))
        environment = {**os.environ, "OS_PLACEMENT_CONFIG_DIR": str(folder)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with (
            (folder / "placement.log").open("w") as log,
            subprocess.Popen([sys.executable, "-P", __file__], env=environment, stderr=log, **pipes) as server,
        ):
            port = server.stdout.readline().strip()
            if not port.isdigit():
                raise RuntimeError(f"Placement did not start:\n{(folder / 'placement.log').read_text()}")
            # The token is USER:PROJECT, and the user admin has that role.
            auth = {"endpoint": f"http://127.0.0.1:{int(port)}", "token": "admin:hush"}
            yield {"auth_type": "admin_token", "auth": auth}


def call(cloud, method, path, body=None):
    """Returns the answer's JSON, and raises on an error status."""
    headers = {
        "X-Auth-Token": cloud["auth"]["token"],
        "OpenStack-API-Version": "placement 1.39",
        "Accept": "application/json",
        "Content-Type": "application/json",
    }
    content = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(cloud["auth"]["endpoint"] + path, content, headers, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return json.loads(response.read() or "null")
    except urllib.error.HTTPError as error:
        raise RuntimeError(f"{error.code} {error.read().decode()}") from None


class _Server(WSGIServer):
    """Takes one request at a time, as SQLite takes one writer."""

    request_queue_size = 64


def _serve():
    from placement.wsgi.api import application

    server = make_server("127.0.0.1", 0, application, _Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()  # Ends when the process that started this one leaves the block, or dies.
    os._exit(0)


if __name__ == "__main__":
    _serve()
