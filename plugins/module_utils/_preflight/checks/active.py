"""Checks that put work on the GPUs. They run only on request."""

from __future__ import annotations

import os
import re
import subprocess
from typing import Sequence

from ..._commands import last_words
from ..._errors import FleetError
from ..._text import counted
from ..findings import Finding, failed, passed
from ..node import Node

_GRACE_SECONDS = 10
# The exit statuses of timeout(1).
_TIMED_OUT, _NOT_FOUND = 124, 127
_ALL_GPUS = "NVIDIA_VISIBLE_DEVICES=all"
_CDI_DEVICE = "nvidia.com/gpu=all"


def active_command(node: Node) -> Finding:
    argv = node.settings.active_command
    done = run_load(node, argv)
    if done.returncode:
        return failed(f"{argv[0]} exited with {done.returncode}: {last_words(done)}", "Run it by hand to see why.")
    return passed(f"{argv[0]} succeeded: {last_words(done, 1)}")


def gpu_container(node: Node) -> Finding:
    image, expected = str(node.settings.container_image), len(node.driver.gpus)
    done = run_load(node, [*_container_command(node, image), "nvidia-smi", "-L"])
    remedy = "Check the image's name and the NVIDIA runtime."
    if done.returncode:
        return failed(f"nvidia-smi did not run in {image}: {last_words(done)}", remedy)
    count = len(re.findall(r"^GPU \d+:", done.stdout, re.MULTILINE))
    if count < max(expected, 1):
        return failed(f"A container sees {count} of {counted(expected, 'GPU')}", remedy)
    return passed(f"A container sees {counted(count, 'GPU')}")


def _container_command(node: Node, image: str) -> list[str]:
    """Starts a container the way that a job would get its GPUs: from the NVIDIA runtime, or else through CDI."""
    engine = node.engine
    program = engine.runtimes[engine.nvidia] if engine.nvidia else ""
    flag, runtime = {
        "docker": ("--runtime", engine.nvidia),
        "containerd": ("--runc-binary", program),
        "crio": ("--runtime", program),
    }[engine.name]
    gpus = [flag, runtime, "--env", _ALL_GPUS] if runtime else ["--device", _CDI_DEVICE]
    if engine.name != "containerd":
        # CRI-O has no command that runs a lone container, and shares its image store with Podman.
        return ["docker" if engine.name == "docker" else "podman", "run", "--rm", "--network=none", *gpus, image]
    ctr = [*engine.ctr, "--namespace", "k8s.io"]
    if image not in node.host.run([*ctr, "images", "list", "--quiet"]).stdout.split():
        pulled = run_load(node, [*ctr, "images", "pull", "--hosts-dir", "/etc/containerd/certs.d", image])
        if pulled.returncode:
            remedy = "Give ctr the image's full name, with registry and tag."
            raise FleetError(f"{image} cannot be pulled: {last_words(pulled, 1)}", remedy)
    return [*ctr, "run", "--rm", *gpus, image, f"gpufleet-preflight-{os.getpid()}"]


def run_load(node: Node, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
    seconds = node.settings.active_timeout
    # timeout(1) ends the whole process group, so no worker stays behind on a GPU.
    limited = ["timeout", f"--kill-after={_GRACE_SECONDS}", f"{seconds:g}", *argv]
    done = node.host.run(limited, check=False, timeout=seconds + 2 * _GRACE_SECONDS)
    if done.returncode == _TIMED_OUT:
        raise FleetError(f"{argv[0]} did not finish in {seconds:g} s", "Run it by hand, or raise active_timeout.")
    if done.returncode == _NOT_FOUND and done.stderr.startswith("timeout:"):
        raise FleetError(f"{argv[0]} is not installed", "Install it, or give its full path.")
    return done
