"""What a machine says about itself: who it is, and what work it runs."""

from __future__ import annotations

import base64
import os
import pwd
import re
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from .._nvml.survey import survey
from .._polling import Polling
from .._preflight.checks.gpu_state import SERVICES, matches
from . import stamp

ROOT = Path("/")
KUBELET_CERTIFICATE = "var/lib/kubelet/pki/kubelet-client-current.pem"
# A job's last processes can outlive the scheduler's word that it has ended.
_LINGER_SECONDS = 10


def read(params: Mapping[str, Any]) -> dict[str, Any]:
    work = _work_that_stays(params) if params["work"] else []
    found = {"changed": False, "machine": _identity(params["known_as"]), "work": work, "stamp": stamp.read()}
    return {**found, **_describe(params)} if params.get("describe") else found


def _describe(params: Mapping[str, Any]) -> dict[str, Any]:
    driver = survey(params["nvml_library"], params["nvml_bindings"], params["timeout"], ["fabric"])
    versions = {"driver": driver.version.value, "kernel": _text("proc/sys/kernel/osrelease")}
    return {
        "versions": versions,
        "nvlink_domain": min(filter(None, (gpu.nvlink_domain for gpu in driver.gpus)), default=""),
    }


def _identity(known_as: list[str]) -> dict[str, Any]:
    hostname = _text("proc/sys/kernel/hostname")
    addresses = re.findall(r"\|-- (?!127\.)(\S+)\n\s+/32 host LOCAL", _text("proc/net/fib_trie"))
    for packed in re.findall(r"^(?!0{31}1)([0-9a-f]{32}) ", _text("proc/net/if_inet6"), re.MULTILINE):
        addresses.append(socket.inet_ntop(socket.AF_INET6, bytes.fromhex(packed)))
    # Looking names up can be slow, and most machines are called what their scheduler calls them.
    is_plain = hostname.lower().partition(".")[0] in (name.lower().partition(".")[0] for name in known_as)
    aliases = [] if is_plain else [name for name in known_as if _leads_here(name, addresses)]
    return {
        "hostname": hostname,
        "names": [*dict.fromkeys([*addresses, *aliases])],
        "machine_id": _text("etc/machine-id"),
        "system_uuid": _text("sys/class/dmi/id/product_uuid"),
        "boot_id": _text("proc/sys/kernel/random/boot_id"),
        "daemons": {"slurmd": _slurmd(), "kubelet": {"names": kubelet_names(_bytes(KUBELET_CERTIFICATE))}},
    }


def _leads_here(name: str, addresses: list[str]) -> bool:
    try:
        found = {str(entry[4][0]) for entry in socket.getaddrinfo(name, None)}
    except (OSError, UnicodeError):
        return False
    return any(address in addresses or address.startswith("127.") for address in found)


def kubelet_names(pem: bytes) -> list[str]:
    """The standard library parses no certificate. In DER, the subject's name follows its length."""
    found = re.search(rb"BEGIN CERTIFICATE-+([^-]+)", pem)
    der, prefix = base64.b64decode(found[1]) if found else b"", b"system:node:"
    starts = (match.start() for match in re.finditer(prefix, der))
    return [der[start + len(prefix) : start + der[start - 1]].decode(errors="replace") for start in starts]


def _slurmd() -> dict[str, Any]:
    """Without -N it goes by the machine's own names."""
    names, cluster = [], ""
    for folder, words in _processes():
        if os.path.basename(words[0]) == "slurmd":
            names += _option(words, "-N")
            conf = _text(_slurm_conf(folder, words))
            cluster = "".join(re.findall(r'(?im)^\s*ClusterName\s*=\s*"?([\w.-]+)', conf)[-1:]).lower()
    return {"names": names, "cluster": cluster}


def _slurm_conf(folder: Path, words: list[str]) -> str:
    """Empty where the path is compiled in, and may not be the usual one."""
    if any(word.startswith("--conf-server") for word in words):
        return "run/slurm/conf/slurm.conf"
    named = [*_option(words, "-f"), *re.findall(r"(?:^|\0)SLURM_CONF=([^\0]+)", _text(folder / "environ"))]
    return named[0].lstrip("/") if named else "etc/slurm/slurm.conf" if words[0] == "/usr/sbin/slurmd" else ""


def _option(words: list[str], flag: str) -> list[str]:
    """The last one given, as a list."""
    pairs = zip(words, [*words[1:], ""])
    return [word[len(flag) :] or following for word, following in pairs if word.startswith(flag)][-1:]


def slurm_jobs() -> dict[str, Path]:
    """Of any cluster, each with one of its processes."""
    steps = ((folder, re.match(r"slurmstepd: \[(\d+)\.", words[0])) for folder, words in _processes())
    return {step[1]: folder for folder, step in steps if step}


def _work_that_stays(params: Mapping[str, Any]) -> list[dict[str, str]]:
    for _ in Polling(0.5).rounds(_LINGER_SECONDS):
        if not (work := _work(params)):
            break
    return work


def _work(params: Mapping[str, Any]) -> list[dict[str, str]]:
    work = [_entry(job, f"Slurm job {job}", _children(folder)) for job, folder in sorted(slurm_jobs().items())]
    # A driver that does not answer is the usual reason for a repair, so it is not in the way of one.
    driver = survey(params["nvml_library"], params["nvml_bindings"], params["timeout"], ["compute_pids"])
    for pid in sorted({pid for gpu in driver.gpus for pid in gpu.compute_pids.value or ()}):
        name = _text(f"proc/{pid}/comm")
        if not matches(name, (*SERVICES, *params["allowed_processes"])):
            work.append(_entry(f"pid {pid}", f"{name or 'a process'} on its GPUs, pid {pid}", [str(pid)]))
    return work


def _children(folder: Path) -> list[str]:
    """slurmstepd itself runs as root."""
    return [pid for path in folder.glob("task/*/children") for pid in _text(path).split()]


def _entry(number: str, what: str, pids: Iterable[str]) -> dict[str, str]:
    user = "owner unknown"
    for uid in (uid for pid in pids for uid in re.findall(r"^Uid:\s+(\d+)", _text(f"proc/{pid}/status"), re.MULTILINE)):
        user = f"uid {uid}"
        with suppress(KeyError):
            user = pwd.getpwuid(int(uid)).pw_name
    return {"id": number, "user": user, "state": "RUNNING", "ends": "", "text": f"{what} ({user})"}


def _processes() -> Iterator[tuple[Path, list[str]]]:
    for folder in ROOT.glob("proc/[0-9]*"):
        yield folder, _text(folder / "cmdline").split("\0")


def _bytes(path: str | Path) -> bytes:
    """Empty for a file that this machine lacks, or a process that has just ended."""
    try:
        return (ROOT / path).read_bytes()
    except OSError:
        return b""


def _text(path: str | Path) -> str:
    return _bytes(path).decode(errors="replace").strip()
