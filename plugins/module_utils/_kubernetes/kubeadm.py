"""Joins and resets one machine with kubeadm."""

from __future__ import annotations

import base64
import json
import re
import shutil
import tempfile
from contextlib import nullcontext
from http.client import HTTPException
from pathlib import Path
from typing import Any, Mapping

from .. import _files, _systemd
from .._commands import run, search_path
from .._errors import FleetError
from .._fleet.machine import KUBELET_CERTIFICATE, kubelet_names
from .._host_changes import HostChanges
from .._lock import Lock
from .hold import JOINING

_ETC = Path("/etc/kubernetes")
_KUBELET_CONF = _ETC / "kubelet.conf"
_BOOTSTRAP_CONF = _ETC / "bootstrap-kubelet.conf"
_CA = _ETC / "pki/ca.crt"
_CERTIFICATE = Path("/", KUBELET_CERTIFICATE)
_EXTRA_ARGS = ("/etc/default/kubelet", "/etc/sysconfig/kubelet")
_LOCK = "/run/gpufleet-kubeadm.lock"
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
    has_pods = any((_ETC / "manifests" / name).exists() for name in ("kube-apiserver.yaml", "etcd.yaml"))
    if has_pods or _systemd.is_active("etcd"):
        raise FleetError("This machine runs an API server or etcd.", "Select only workers.")


def _is_another_node(options: Mapping[str, Any]) -> bool:
    """By name, or by cluster. While a CA is rotated, one side's bundle holds the other's."""
    certificate, trusted = _files.read(_CERTIFICATE), (_files.read(_CA) or b"").strip()
    ours = base64.b64decode(((options["cluster"] or {}).get("discovery") or {}).get("ca", "")).strip()
    another_cluster = trusted not in ours and ours not in trusted
    return another_cluster or (certificate is not None and options["name"] not in kubelet_names(certificate))


def check_registration(own: Mapping[str, Any], kubelet_flags: str) -> None:
    taints = own.get("taints") or []
    if not isinstance(taints, list) or not all(isinstance(taint, dict) for taint in taints):
        raise FleetError("The taints of fleet_kubeadm_registration are not kubeadm's.", "Use fleet_kubernetes_taints.")
    if re.search(r"^[^#\n]*register-with-taints", f"{own}\n{kubelet_flags}", re.MULTILINE):
        raise FleetError(
            "Its kubelet gets a --register-with-taints of your own, which would replace the taint that closes it.",
            f"Take that out of {' or '.join(_EXTRA_ARGS)}, the unit or kubeletExtraArgs. Use fleet_kubernetes_taints.",
        )


def join(options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    _refuse_control_plane()
    cluster = options["cluster"]
    if not (cluster.get("discovery") and cluster.get("version")):
        raise FleetError("The cluster lacks its discovery.", "Read it with kubernetes_cluster_info and discovery=true.")
    kubeadm = run(["kubeadm", "version", "--output=short"]).stdout.strip()
    check_versions(cluster["version"], kubeadm, run(["kubelet", "--version"]).stdout.split()[-1])
    unit = _systemd.show("kubelet", "ExecStart", "Environment")
    if not unit["ExecStart"]:
        raise FleetError("It has no kubelet service.", "Install the kubelet and kubeadm packages.")
    files = [(_files.read(path) or b"").decode(errors="replace") for path in _EXTRA_ARGS]
    check_registration(options["registration"], "\n".join([*unit.values(), *files]))
    # A killed run's join may still be under way.
    with nullcontext() if check_mode else Lock(_LOCK, _JOIN_SECONDS, "kubeadm_node").held("joining"):
        return _plan_join(kubeadm, options).finish(check_mode)


def _plan_join(kubeadm: str, options: Mapping[str, Any]) -> HostChanges:
    changes, trusted = HostChanges(), _files.read(_CA)
    has_traces = trusted is not None or _KUBELET_CONF.exists()
    if has_traces and (trusted is None or _is_another_node(options)):
        raise FleetError(
            f"{_ETC} shows that it has joined another cluster, or this one under another name.",
            "If nothing there is needed, run `kubeadm reset` on it. Then run again.",
        )
    if _KUBELET_CONF.exists() and (options["member"] or _has_a_node(options)):
        if not _systemd.is_active("kubelet"):
            changes.systemctl("enable", "--now", "kubelet")
        return changes
    if has_traces:  # A join that was cut short, or a node that was deleted while it was away. Neither has pods.
        changes.add("kubeadm reset", _reset)
    elif _BOOTSTRAP_CONF.exists():  # A join writes it first, and will not start over it.
        changes.add(f"remove {_BOOTSTRAP_CONF}", _BOOTSTRAP_CONF.unlink)
    changes.systemctl("enable", "kubelet")
    changes.add("kubeadm join", _join, kubeadm, options)
    return changes


def _has_a_node(options: Mapping[str, Any]) -> bool:
    """Asked as the kubelet, since another run or an admin may have joined it after this run read the cluster."""
    if not _CERTIFICATE.exists():
        return False
    # Imported late: it loads cryptography, which would slow every join and reset.
    from ansible.module_utils.urls import open_url

    server = options["cluster"]["discovery"]["server"].rstrip("/")
    credentials = {"client_cert": str(_CERTIFICATE), "ca_path": str(_CA), "use_netrc": False}
    try:
        open_url(f"{server}/api/v1/nodes/{options['name']}", use_proxy=False, **credentials).close()
    except (OSError, HTTPException) as error:
        if getattr(error, "code", None) in (401, 403, 404):  # A kubelet that is turned away serves no Node.
            return False
        raise FleetError(
            f"Cannot ask {server} whether it has joined already: {error}.",
            "Run again. If it is no member, `kubeadm reset` on it spares the question.",
        ) from None
    return True


def _join(kubeadm: str, options: Mapping[str, Any]) -> None:
    if not options["token"]:
        raise FleetError("Joining needs a token.", "Make one with kubernetes_join_token.")
    published = options["cluster"]["discovery"]
    cluster = {"name": "", "cluster": {"server": published["server"], "certificate-authority-data": published["ca"]}}
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        discovery, path = Path(folder, "cluster.json"), Path(folder, "join.json")
        discovery.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", "clusters": [cluster]}))
        config = join_configuration(kubeadm, options["name"], options["token"], discovery, options["registration"])
        path.write_text(json.dumps(config))
        done = run(["kubeadm", "join", f"--config={path}"], timeout=_JOIN_SECONDS, check=False)
    if done.returncode:
        raise FleetError(f"kubeadm join failed: {complaint(done.stderr)}.", "Fix that, then run again.")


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
    _refuse_control_plane()
    unit = _systemd.show("kubelet", "LoadState", "ActiveState", "UnitFileState")
    joined = _KUBELET_CONF.exists()
    running = unit["ActiveState"] not in ("inactive", "failed")
    if _is_another_node(options):
        raise FleetError(
            f"The inventory leads to a machine whose kubelet is not this cluster's {options['name']}.",
            "Correct its address. If the machine has moved on, take it out of the inventory.",
        )
    changes = HostChanges()
    if running or unit["UnitFileState"] == "enabled":
        changes.systemctl("disable", "--now", "kubelet")
    if joined and shutil.which("kubeadm", path=search_path()):
        changes.add("kubeadm reset", _reset)
    return changes.finish(check_mode)
