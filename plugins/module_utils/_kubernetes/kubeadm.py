"""Joins and resets one machine with kubeadm."""

from __future__ import annotations

import base64
import fcntl
import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Mapping

from .. import _files, _systemd
from .._commands import run, search_path
from .._errors import FleetError
from .._steps import Steps
from .nodes import JOINING

_ETC = Path("/etc/kubernetes")
_KUBELET_CONF = _ETC / "kubelet.conf"
_CA = _ETC / "pki/ca.crt"
# Exists while a join of ours is unfinished. Only then may adding reset a machine.
_JOINING_NOTE = _files.STATE_DIR / "kubeadm-joining"
_JOIN_SECONDS = 600


def minor(version: str) -> int:
    match = re.search(r"\bv?1\.(\d+)\.", version)
    if not match:
        raise FleetError(f"{version.strip()!r} is no Kubernetes version.", "Check the install.")
    return int(match[1])


def check_versions(server: str, kubeadm: str, kubelet: str) -> None:
    remedy = f"Install kubeadm and kubelet 1.{minor(server)}."
    if minor(kubeadm) - minor(server) not in (0, 1):
        raise FleetError(f"Its kubeadm {kubeadm} cannot join a cluster of {server}.", remedy)
    if not 0 <= minor(server) - minor(kubelet) <= (3 if minor(server) >= 28 else 2):
        raise FleetError(f"Its kubelet {kubelet} cannot work with an API server of {server}.", remedy)


def join_configuration(kubeadm: str, name: str, token: str, discovery: Path, own: Mapping[str, Any]) -> dict[str, Any]:
    version = "v1beta4" if minor(kubeadm) >= 31 else "v1beta3" if minor(kubeadm) >= 22 else "v1beta2"
    return {
        "apiVersion": f"kubeadm.k8s.io/{version}",
        "kind": "JoinConfiguration",
        # The file holds the whole CA, so the node trusts no other.
        "discovery": {"file": {"kubeConfigPath": str(discovery)}, "tlsBootstrapToken": token},
        "nodeRegistration": {**own, "name": name, "taints": [*(own.get("taints") or ()), JOINING]},
    }


def _refuse_control_plane() -> None:
    if any((_ETC / "manifests" / name).exists() for name in ("kube-apiserver.yaml", "etcd.yaml")) or _systemd.is_active(
        "etcd"
    ):
        raise FleetError("This machine runs an API server or etcd.", "Select only workers.")


def _has_joined(cluster: Mapping[str, Any], member: bool) -> bool:
    ours = base64.b64decode(cluster["discovery"]["ca"]).strip()
    return member and _KUBELET_CONF.exists() and (_files.read(_CA) or b"").strip() == ours


def join(options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    _refuse_control_plane()
    cluster = options["cluster"]
    kubeadm = run(["kubeadm", "version", "--output=short"]).stdout.strip()
    check_versions(cluster["version"], kubeadm, run(["kubelet", "--version"]).stdout.split()[-1])
    if not _systemd.program("kubelet"):
        raise FleetError("It has no kubelet service.", "Install the kubelet and kubeadm packages.")
    steps = Steps()
    if _has_joined(cluster, options["member"]):
        if not _systemd.is_active("kubelet"):
            steps.systemctl("enable", "--now", "kubelet")
        if _JOINING_NOTE.exists():
            steps.add(f"remove {_JOINING_NOTE}", _JOINING_NOTE.unlink)
    elif _JOINING_NOTE.exists() or not (_KUBELET_CONF.exists() or _CA.exists()):
        steps.systemctl("enable", "kubelet")
        steps.add("kubeadm join", _join, kubeadm, options)
    else:
        raise FleetError(
            f"{_ETC} shows that it has joined another cluster, or this one under another name or at another time.",
            "If nothing there is needed, run `kubeadm reset` on it. Then run again.",
        )
    return steps.finish(check_mode)


def _join(kubeadm: str, options: Mapping[str, Any]) -> None:
    if not options["token"]:
        raise FleetError("Joining needs a token.", "Make one with kubernetes_join_token.")
    unfinished = _JOINING_NOTE.exists()
    if not unfinished:
        _files.write(_JOINING_NOTE, b"1\n")
    published = options["cluster"]["discovery"]
    cluster = {"server": published["server"], "certificate-authority-data": published["ca"]}
    with _JOINING_NOTE.open() as note, tempfile.TemporaryDirectory(dir="/run") as folder:
        fcntl.flock(note, fcntl.LOCK_EX)  # A killed run's join may still be under way.
        if unfinished:
            _reset()
        discovery, config = Path(folder, "cluster.json"), Path(folder, "join.json")
        discovery.write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": cluster}]})
        )
        config.write_text(
            json.dumps(
                join_configuration(kubeadm, options["name"], options["token"], discovery, options["registration"])
            )
        )
        done = run(["kubeadm", "join", f"--config={config}"], timeout=_JOIN_SECONDS, check=False)
        if done.returncode:
            raise FleetError(f"kubeadm join failed: {complaint(done.stderr)}.", "Fix that, then run again.")
        _JOINING_NOTE.unlink(missing_ok=True)


def complaint(errors: str) -> str:
    """kubeadm ends every failure with the same advice, which would crowd out the cause."""
    lines = [line.strip() for line in errors.splitlines() if line.strip() and "--v=5" not in line]
    chosen = [line for line in lines if line.startswith("[ERROR")] or [
        line for line in lines if line.startswith("error")
    ]
    return "; ".join((chosen or lines)[-5:])[-800:].rstrip(".")


def _reset() -> None:
    # On a worker, kubeadm only guesses the runtime, and gives up if there are two.
    saved = b" ".join(
        _files.read(Path("/var/lib/kubelet", name)) or b"" for name in ("kubeadm-flags.env", "instance-config.yaml")
    )
    sockets = re.findall(r"container-?runtime-?endpoint\W+(unix://[^\s\"]+)", saved.decode(), re.IGNORECASE)
    run(["kubeadm", "reset", "--force", *(f"--cri-socket={socket}" for socket in sockets[:1])], timeout=_JOIN_SECONDS)
    if _KUBELET_CONF.exists():
        raise FleetError(f"kubeadm reset left {_KUBELET_CONF}.", "Run it by hand to see why.")


def leave(options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    machine_id = options["machine_id"]
    _refuse_control_plane()
    unit = _systemd.show("kubelet", "LoadState", "ActiveState", "UnitFileState")
    joined = _KUBELET_CONF.exists()
    running = unit["ActiveState"] not in ("inactive", "failed")
    own_id = (_files.read("/etc/machine-id") or b"").decode().strip()
    if (joined or running) and machine_id and own_id and machine_id != own_id:
        raise FleetError(
            "The inventory leads to another machine than the one that registered under this name.",
            "Correct its address in the inventory.",
        )
    steps = Steps()
    if running or unit["UnitFileState"] == "enabled":
        steps.systemctl("disable", "--now", "kubelet")
    if joined and shutil.which("kubeadm", path=search_path()):
        steps.add("kubeadm reset", _reset)
    return steps.finish(check_mode)
