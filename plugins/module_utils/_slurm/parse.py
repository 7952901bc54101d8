"""Reads scontrol's text. It has kept its shape from 20.11 to 26.05, which no JSON schema has."""

from __future__ import annotations

import re
from collections import Counter
from typing import Callable

from .model import Node

# scontrol cannot empty a reason. This is how sinfo prints an empty one, and so what NHC takes for that.
NO_REASON = "none"
# A marker that we write ends in one of these: the second while a health check may still fail the node. Such a check
# drops the spaces. The slashes that it leaves tell its work from a marker that never had a seal, as those of 0.3.0.
SEAL, PROBATION = " // ", " //  "

_FREE_TEXT = re.compile(r"^ {1,3}(?:Reason|Comment|Extra)=", re.MULTILINE)
_COMMENT = re.compile(r"^ {1,3}(?:Comment|Extra)=", re.MULTILINE)
_RECORD = re.compile(r"(?:\A|\n\n)(?=NodeName=\S+ .*\n {1,3}\w+=)")
_REASON = re.compile(r"^ {1,3}Reason=(.*(?:\n {4,}\S.*)*)", re.MULTILINE)
_REASON_STAMP = re.compile(r" \[[^\[\]@]*@[^\[\]]*\]$", re.MULTILINE)
_MARKED_AT = re.compile(r"gpufleet/.* \[[^\[\]@]*@([\dT:-]{19})\]$", re.MULTILINE)
_SEALED = re.compile(r"(gpufleet/1 .*)( // *?)((?: : .*)?)")
_TOPOLOGY = re.compile(r"^ {1,3}Topology=(\S+)$", re.MULTILINE)
_UNSET = ("(null)", "N/A")


def fields(text: str) -> dict[str, str]:
    return {key: "" if value in _UNSET else value for key, value in re.findall(r"(?<!\S)(\w+)=(\S*)", text)}


def split(value: str) -> list[str]:
    return value.split(",") if value else []


def seconds(text: str) -> int:
    """Of `[[days-]hours:]minutes:seconds`. A word, such as UNLIMITED, gives 0."""
    numbers = reversed(re.findall(r"\d+", text))
    return sum(int(number) * unit for number, unit in zip(numbers, (1, 60, 3600, 86400)))


def nodes(text: str, show_one: Callable[[str], str]) -> dict[str, Node]:
    """A comment is printed as it was typed, and may quote a whole node. A name that comes twice is asked for alone."""
    found = _records(text)
    by_name = {node.name: node for node in found}
    for name, count in Counter(node.name for node in found).items():
        if count > 1:
            by_name[name] = _records(show_one(name))[0]
    # Slurm lists dynamic nodes in the order in which they came.
    return {name: by_name[name] for name in sorted(by_name, key=natural)}


def _records(text: str) -> list[Node]:
    return [node for record in _RECORD.split(text)[1:] if (node := _node(record))]


def natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits.group().zfill(20), name)


def _unsealed(text: str) -> tuple[str, str]:
    """The reason less its seal, and that seal."""
    sealed = _SEALED.fullmatch(text)
    return (sealed[1] + sealed[3], sealed[2]) if sealed else (text, "")


def _reason(words: str, is_down_or_closed: bool) -> str:
    """Slurm adds its own to one that it finds, or keeps that. So on a closed node, even NO_REASON is somebody's."""
    text = " ".join(words.split())
    return "" if text == NO_REASON and not is_down_or_closed else re.sub(f"^{NO_REASON} : ", "", text)


def _node(record: str) -> Node | None:
    # What people typed can look like any field, and comes after all that we read.
    values = fields(_FREE_TEXT.split(record)[0])
    if "State" not in values:
        return None
    base, *flags = values["State"].split("+")
    stamped = "".join(_REASON.findall(_COMMENT.split(record)[0])[:1])
    words, seal = _unsealed(_REASON_STAMP.sub("", stamped))
    marked = _MARKED_AT.match(stamped)
    return Node(
        name=values["NodeName"],
        base=base.rstrip("*"),
        flags=[*flags, "NOT_RESPONDING"] if base.endswith("*") else flags,
        reason=_reason(words, is_down_or_closed=bool({"DOWN", "DRAIN", "FAIL"} & {base.rstrip("*"), *flags})),
        seal=seal,
        marked_at=marked[1] if marked else "",
        partitions=split(values.get("Partitions", "")),
        features=split(values.get("AvailableFeatures", "")),
        active_features=split(values.get("ActiveFeatures", "")),
        gres=values.get("Gres", ""),
        cpus=int(values.get("CPUEfctv") or values.get("CPUTot") or 1),
        address=values.get("NodeAddr", ""),
        hostname=values.get("NodeHostName", ""),
        version=values.get("Version", ""),
        weight=values.get("Weight", ""),
        topology="".join(_TOPOLOGY.findall(record)[-1:]),
        has_timer=values.get("ResumeAfterTime", "None") != "None",
        shown=values,
    )


def records(text: str, key: str) -> list[dict[str, str]]:
    """From `scontrol --oneliner show`, for partitions and reservations."""
    found = (fields(line.split(" Comment=")[0]) for line in text.splitlines() if line.startswith(f"{key}="))
    return [record for record in found if record.keys() >= {"Nodes", "State"}]


def allocations(text: str) -> dict[str, list[str]]:
    """From `scontrol --details --oneliner show job`: the hostlists that each job was given, by its id in squeue."""
    found = {}
    for line in text.splitlines():
        if line.startswith("JobId="):
            ids = fields(line.partition(" JobName=")[0])
            task = f"{ids['ArrayJobId']}_{ids['ArrayTaskId']}" if "ArrayTaskId" in ids else ""
            part = f"{ids['HetJobId']}+{ids['HetJobOffset']}" if "HetJobOffset" in ids else ""
            found[task or part or ids["JobId"]] = re.findall(r" Nodes=([\w.,\[\]-]+) CPU_IDs=", line)
    return found


def config(text: str) -> dict[str, str]:
    pairs = re.findall(r"^(\S+) *= (.*)$", text, re.MULTILINE)
    return {key: "" if value.strip() in _UNSET else value.strip() for key, value in pairs}


def controllers(text: str) -> dict[str, bool]:
    """From `scontrol ping`: whether each controller is up, the primary first."""
    return {host: state == "UP" for host, state in re.findall(r"Slurmctld\(\w+\) at (\S+) is (\w+)", text)}
