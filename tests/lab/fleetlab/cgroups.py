"""Gives each host a cgroup of its own in every hierarchy, under v1 and v2 alike."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from .machine import STATE, run, wait_until

_RECORD = STATE / "cgroups"


def _own_cgroups():
    mounts = [
        line.split()
        for line in run("findmnt", "-rn", "-t", "cgroup,cgroup2", "-o", "TARGET,FSTYPE,OPTIONS").splitlines()
    ]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for target, kind, options in mounts:
            if set(controllers.split(",")) <= set(options.split(",")) if controllers else kind == "cgroup2":
                yield Path(target + path)
                break


def create(host):
    """Make children of the cgroups that we are in, so that the lab stays within its caller's limits."""
    children = [parent / f"gpufleet-lab-{host}" for parent in _own_cgroups()]
    with _RECORD.open("a") as record:  # First, so that `down` finds them after a crash.
        record.writelines(f"{child}\n" for child in children)
    for child in children:
        child.mkdir(exist_ok=True)
        if (child / "cgroup.clone_children").exists():  # A v1 cpuset starts with no CPU and no memory.
            for setting in ("cpuset.cpus", "cpuset.mems"):
                if (child / setting).exists():
                    (child / setting).write_text((child.parent / setting).read_text())
    return children


def enter(cgroups):
    for cgroup in cgroups:
        (cgroup / "cgroup.procs").write_text(str(os.getpid()))


def destroy():
    """Kill the hosts. Their cgroups name exactly their processes, which a recorded pid may not after a reboot."""
    if _RECORD.exists():
        for line in _RECORD.read_text().splitlines():
            wait_until(lambda line=line: _remove(Path(line)), f"{line} to empty", seconds=30)


def _remove(cgroup):
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with suppress(OSError):
            for pid in Path(folder, "cgroup.procs").read_text().split():
                os.kill(int(pid), signal.SIGKILL)
        with suppress(OSError):
            os.rmdir(folder)
    return not cgroup.exists()
