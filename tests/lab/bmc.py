"""Gives lab hosts a BMC: sushy-tools' Redfish service, whose changes of power stop and boot them."""

import json
import os
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import bcrypt
from standins.conductor import make_certificate

from .fleetlab.access import INVENTORY
from .fleetlab.hosts import Host
from .fleetlab.machine import CHECKOUT, wait_until

PASSWORD = "bmc-secret"
HOOKS = {name: str(CHECKOUT / f"examples/redfish/{name}.yml") for name in ("power_on", "power_off")}
_PORT = 8443


class _Power(BaseHTTPRequestHandler):
    def do_PUT(self):
        system = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        host = Host(system["name"])
        host.power_on() if system["power_state"] == "On" else host.power_off()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def url(name):
    return f"https://127.0.0.1:{_PORT}/redfish/v1/Systems/{_uuid(name)}"


def _uuid(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def _settings(folder, names, listener):
    systems = [{"uuid": _uuid(n), "name": n, "power_state": "On" if Host(n).is_on else "Off"} for n in names]
    (folder / "users").write_bytes(b"admin:" + bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)) + b"\n")
    return {
        "SUSHY_EMULATOR_FAKE_SYSTEMS": [{**system, "external_notifier": True, "nics": []} for system in systems],
        "SUSHY_EMULATOR_STATE_DIR": str(folder),
        "SUSHY_EMULATOR_AUTH_FILE": str(folder / "users"),
        "SUSHY_EMULATOR_SSL_CERT": str(folder / "cert.pem"),
        "SUSHY_EMULATOR_SSL_KEY": str(folder / "key.pem"),
        "EXTERNAL_NOTIFICATION_URL": f"http://127.0.0.1:{listener.server_port}",
    }


def _inventory(folder, names):
    """A lab host has no UUID of its own to hold the BMC's against."""
    shared = {"redfish_username": "admin", "redfish_password": PASSWORD, "redfish_ca_path": str(folder / "cert.pem")}
    hosts = {name: {"redfish_url": url(name), "redfish_uuid": _uuid(name), **shared} for name in names}
    (folder / "standby.json").write_text(json.dumps({"standby_nodes": {"hosts": hosts}}))
    return [f"--inventory={INVENTORY}", f"--inventory={folder}/standby.json"]


def _listens():
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", _PORT))


@contextmanager
def standby(scratch, *names):
    """Yields ansible-playbook's arguments for an inventory with these in standby_nodes. They are on afterwards."""
    folder, listener = Path(tempfile.mkdtemp(dir=scratch)), HTTPServer(("127.0.0.1", 0), _Power)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    make_certificate(folder, "127.0.0.1")
    lines = (f"{key} = {value!r}\n" for key, value in _settings(folder, names, listener).items())
    (folder / "sushy.conf").write_text("".join(lines))
    command = ["sushy-emulator", "--fake", f"--config={folder}/sushy.conf", "-i", "127.0.0.1", "-p", str(_PORT)]
    with (folder / "log").open("w") as log:
        service = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, "no_proxy": "*"})
    try:
        wait_until(_listens, f"sushy-emulator; see {folder}/log")
        yield _inventory(folder, names)
    finally:
        service.kill()
        service.wait()
        listener.shutdown()
        for host in map(Host, names):
            host.power_on()
            wait_until(lambda host=host: host.is_on, f"{host.name} to be on")
            host.wait_for_systemd()
