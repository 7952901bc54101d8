"""What a vendor asks for about a repeat offender, and the history's events as lines of text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...module_utils._text import printable
from .._engine import clock
from .._engine.run import NodeRun, Run
from .book import FAULT, SIGHTING, Book, against
from .hardware import gpu_id


def event_lines(book: Book, name: str) -> list[str]:
    """With the faults that its GPUs have had in other nodes."""
    record = book.of(name)
    brought = [pair for pair in against(name, record.gpus, book.faults(0)) if pair[0] != name]
    lines = []
    for where, event in sorted([*brought, *((name, event) for event in record.events)], key=lambda pair: pair[1].at):
        words = [event.text, *[f"on {', '.join(event.gpus)}"] * (event.kind == SIGHTING)]
        words += [*[f"(in {where})"] * (where != name), *["(cleared)"] * (event.cleared and event.kind == FAULT)]
        lines.append(f"{clock.text(event.at)}  {event.kind:11}  {_plain(' '.join(words))}")
    return lines


def write(run: Run, node: NodeRun, book: Book) -> None:
    """As a note too, since AWX keeps no files."""
    text = "\n".join(_lines(node, book))
    run.note(f"Evidence for the vendor of {node.name}:\n{text}")
    path = Path(run.report_dir, f"{run.started.replace(':', '')}-{quote(node.name, safe='')}-evidence.txt")
    try:
        path.write_text(f"{text}\n", encoding="utf-8")
        run.note(f"The evidence on {node.name} is also in {path}.")
    except OSError as error:
        run.note(f"The evidence on {node.name} cannot go to {path}: {error.strerror}.")


def _lines(node: NodeRun, book: Book) -> Iterator[str]:
    yield _plain(f"Node {node.name}, as of {clock.text(clock.now())}")
    yield _pairs({key: node.profile.get(key) for key in ("driver", "kernel")})
    for gpu in node.gpus or ():
        known_as = gpu_id(gpu["uuid"]) if gpu.get("uuid") else None
        yield _pairs({f"GPU {gpu.get('index')}": gpu.get("name"), "at": gpu.get("pci_address"), "id": known_as})
        yield f"  {_pairs({key: gpu.get(key) for key in ('serial', 'uuid', 'vbios')})}"
        if counters := gpu.get("counters"):
            yield f"  {_pairs(counters)}"
    for one in node.facts.get("xids", {}).get("logged", ()):
        yield _plain(f"Since boot: {one['count']} x Xid {one['code']} at {one['pci_address']}. Last: {one['last']}")
    yield from event_lines(book, node.name)
    yield "Send nvidia-bug-report.sh's file from the node with this."


def _pairs(values: Mapping[str, Any]) -> str:
    return _plain(", ".join(f"{key} {'unknown' if value is None else value}" for key, value in values.items()))


def _plain(text: str) -> str:
    """Text from a cluster or a user must not pass for a line of its own."""
    return printable(text, spared="")
