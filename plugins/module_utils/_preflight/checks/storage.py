"""Local disk space and shared storage."""

from __future__ import annotations

import os
import re
from functools import partial
from typing import Callable, NamedTuple

from ..._nvml.child import harvest
from ..findings import Finding, combine, failed, passed, skipped, warned
from ..node import Node

_CLIENT_PACKAGES = {
    "nfs": "nfs-common or nfs-utils",
    "nfs4": "nfs-common or nfs-utils",
    "cifs": "cifs-utils",
    "ceph": "ceph-common",
    "glusterfs": "glusterfs-client",
    "lustre": "the Lustre client",
}


class _Mount(NamedTuple):
    point: str
    kind: str
    read_only: bool


def disk(node: Node) -> Finding:
    return _each_path(node, node.settings.disk_paths, _space)


def mounts(node: Node) -> Finding:
    return _each_path(node, node.settings.mounts, _mounted)


def storage_clients(node: Node) -> Finding:
    in_kernel = node.host.peek("/proc/filesystems").split()
    found = []
    for kind in node.settings.storage_clients:
        # The kinds with a known package cannot be mounted without their helper.
        if node.host.has_program(f"mount.{kind}") or (kind in in_kernel and kind not in _CLIENT_PACKAGES):
            found.append(passed(f"{kind} can be mounted"))
        else:
            found.append(failed(f"mount.{kind} is missing", f"Install {_CLIENT_PACKAGES.get(kind, 'its client')}."))
    return combine(found)


def _each_path(node: Node, paths: list[str], judge: Callable[[Node, str], Finding]) -> Finding:
    def attempt(path: str) -> list[Finding]:
        try:
            return [judge(node, path)]
        except PermissionError as error:
            return [warned(f"{path}: {error.strerror}", "Check it as a user who may enter it.")]
        except OSError as error:
            return [failed(f"{path}: {error.strerror}", "Create it, or mount it again.")]

    found = []
    for path in paths:
        # A dead file server blocks whoever touches its mount.
        result = harvest(partial(attempt, path), min(node.settings.timeout, 15))
        found += result.items or [
            failed(f"{path} {result.interruption}", "Check its file server, then mount it again.")
        ]
    return combine(found or [skipped("No path is given")])


def _space(node: Node, path: str) -> Finding:
    stats = node.host.statvfs(node.host.path(path))
    if stats.f_flag & os.ST_RDONLY:
        if path == "/" and not node.host.statvfs(node.host.path("/var")).f_flag & os.ST_RDONLY:
            return passed("/ is a read-only image")
        return failed(f"{path} is read-only", "Look for disk errors in dmesg, and run fsck.")
    free_gib = stats.f_bavail * stats.f_frsize / 2**30
    used = stats.f_blocks - stats.f_bfree
    percent = 100 * used / max(used + stats.f_bavail, 1)
    seen = f"{path} has {free_gib:.1f} GiB free ({percent:.0f}% used)"
    if free_gib < node.limits.min_free_disk_gib:
        return failed(f"{seen}, and {node.limits.min_free_disk_gib:g} GiB are needed", "Free some space.")
    if stats.f_files and not stats.f_favail:
        return failed(f"{path} has no free inode", "Delete unneeded small files.")
    return warned(seen, "Free some space.") if percent >= node.limits.max_disk_percent else passed(seen)


def _mounted(node: Node, path: str) -> Finding:
    # Entering the folder wakes an automount, and asking for its size goes to the server.
    node.host.statvfs(node.host.path(path))
    real = os.path.join("/", os.path.relpath(node.host.path(path).resolve(), node.host.root.resolve()), "")
    holders = _above(real, node.host.read("/proc/mounts"))
    # Of two mounts on one folder the later hides the earlier.
    mount = max(reversed(holders), key=lambda holder: len(holder.point), default=None)
    if mount is None or mount.point == "/" or mount.kind == "autofs":
        return failed(f"{path} is a plain folder, with nothing mounted", "Mount it, and add it to /etc/fstab.")
    # The folder above may be a local partition, as /home often is.
    for planned in _above(real, node.host.peek("/etc/fstab")):
        if len(planned.point.rstrip("/")) > len(mount.point):
            return failed(f"{planned.point} is in /etc/fstab, but not mounted", "Mount it.")
    if mount.read_only:
        return warned(f"{path} is mounted read-only ({mount.kind})", "Mount it read-write if jobs write there.")
    return passed(f"{path} is mounted ({mount.kind})")


def _above(folder: str, table: str) -> list[_Mount]:
    """The entries of a table in fstab's format that hold a folder, which ends in a slash."""
    rows = [line.split() for line in table.splitlines() if not line.lstrip().startswith("#")]
    unescape = partial(re.sub, r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)))
    entries = [_Mount(unescape(row[1]), row[2], "ro" in row[3].split(",")) for row in rows if len(row) > 3]
    return [entry for entry in entries if folder.startswith(entry.point.rstrip("/") + "/")]
