"""One bridge in a namespace of its own, with a namespace per host and no route out."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from .machine import STATE, run

_PREFIX = "gpufleet-lab"
CONTROL_NODE = _PREFIX
_SUBNET = "10.87.0"


def address(number):
    return f"{_SUBNET}.{number}"


def namespace_path(host):
    return Path(f"/run/netns/{_PREFIX}-{host}")


def create(addresses):
    run("ip", "netns", "add", CONTROL_NODE)
    _configure(CONTROL_NODE, "lab", address(1), first=["link add lab type bridge"])
    for host, host_address in addresses.items():
        namespace = namespace_path(host).name
        run("ip", "netns", "add", namespace)
        link = f"link add {host} up master lab type veth peer name eth0 netns {namespace}"
        run("ip", "-netns", CONTROL_NODE, *link.split())
        _configure(namespace, "eth0", host_address)


def _configure(namespace, device, device_address, first=()):
    commands = [*first, "link set lo up", f"address add {device_address}/24 dev {device}", f"link set {device} up"]
    run("ip", "-netns", namespace, "-batch", "-", stdin="\n".join(commands) + "\n")


def on_control_node(*argv):
    return ["nsenter", f"--net=/run/netns/{CONTROL_NODE}", *map(str, argv)]


def spawn(name, *argv, environment=None):
    """Start a server on the control node, until `lab down`. Its output goes to NAME.log in the lab's folder."""
    with (STATE / f"{name}.log").open("w") as log:
        return subprocess.Popen(
            on_control_node(*argv),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            env={**os.environ, **(environment or {})},
        )


def destroy():
    for namespace in Path("/run/netns").glob(f"{_PREFIX}*"):
        # What `lab run` left behind, such as SSH's shared connections.
        for pid in run("ip", "netns", "pids", namespace.name).split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        run("ip", "netns", "delete", namespace.name)
