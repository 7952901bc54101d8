"""A run's end, as text for the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from ...module_utils._fleet.member import describe_jobs, name_job
from ...module_utils._text import printable
from .. import _hostlist
from . import cost
from .run import Run
from .steps import STEPS

_WIDTH = 120
_SHOWN_JOBS = 50


def summary(run: Run, with_diffs: bool = True, with_causes: bool = True) -> str:
    facts = [_wrap(text, f"{label + ':':14}", " " * 14) for label, text in run.facts.items()]
    obstacles = run.obstacles or (["nothing"] if run.facts and run.needs.overview else [])
    planning = run.check_mode and not run.error
    blocks = [
        facts or ([f"Cluster: {run.cluster['title']}"] if "title" in run.cluster else []),
        list(_table(run, with_causes)),
        [*_gpus(run), *_cost(run)],
        _section("Warnings", _warnings(run)),
        _section("In the way of a workflow", obstacles),
        _section("Jobs in the way", _jobs(run) if planning else []),
        _section("Plan", run.plan if planning else []),
        _section("Files", [diff["text"] for diff in run.diffs] if planning and with_diffs else []),
        _section("Notes", [*run.notes, *(f"Backup: {path}" for path in run.backups)]),
    ]
    return printable("\n\n".join("\n".join(block) for block in blocks if block))


def _gpus(run: Run) -> list[str]:
    gpus = run.gpus()
    if not gpus or run.error or (gpus["before"] == gpus["after"] and not (run.check_mode and run.plan)):
        return []
    return [f"GPUs in service: {gpus['before']} before, {gpus['after']} after."]


def _cost(run: Run) -> Iterator[str]:
    if hours := cost.idle_gpu_hours(run):
        yield f"GPUs idle in this run: {hours:,.2f} GPU-hours."
    alike: dict[str, list[str]] = {}
    for node in run.nodes.values():
        if after := cost.versions(node).get("after"):
            pairs = ((name, node.facts["versions"][name] or "unknown", now) for name, now in after.items() if now)
            said = (f"{name} {was} to {now}" if was != now else f"{name} still {now}" for name, was, now in pairs)
            alike.setdefault(", ".join(said), []).append(node.name)
    yield from (f"{_hostlist.fold(names)}: {text}." for text, names in alike.items() if text)


def _jobs(run: Run) -> list[str]:
    nodes_by_job: dict[str, list[str]] = {}
    for node in run.nodes.values():
        for job in node.jobs if "close" in node.steps else ():
            nodes_by_job.setdefault(describe_jobs([job]), []).append(node.name)
    lines = [f"{_hostlist.fold(names)}: {job}" for job, names in nodes_by_job.items()]
    more = [f"and {len(lines) - _SHOWN_JOBS} more, which the report lists"] * (len(lines) > _SHOWN_JOBS)
    return [*lines[:_SHOWN_JOBS], *more]


def _warnings(run: Run) -> list[str]:
    by_message: dict[str, list[str]] = {}
    for node in run.nodes.values():
        for check in node.checks:
            if check["status"] in ("warn", "fail") and not node.failed:
                message = f"{check['name']}: {check['message'].rstrip('.')}. {check['remedy']}"
                by_message.setdefault(message, []).append(node.name)
    return [f"{_hostlist.fold(names)}, {message}" for message, names in by_message.items()]


def _section(title: str, entries: list[str]) -> list[str]:
    wrapped = (textwrap.indent(entry, "  ") if "\n" in entry else _wrap(entry, "  - ", "    ") for entry in entries)
    return [f"{title}:", *wrapped] if entries else []


def _wrap(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _table(run: Run, with_causes: bool) -> Iterator[str]:
    is_told = any(node.failed or node.outcome == "left out" for node in run.nodes.values())
    begun = is_told or any(STEPS[step].changes for node in run.nodes.values() for step in node.done)
    if not run.disturbed and (not run.nodes or (run.error and not begun)):
        return
    rows = [("NODE", "STATE" if run.needs.overview else "RESULT", "GPUS", "DETAIL")]
    for node in run.nodes.values():
        detail = node.detail if node.failed or not node.remedy else f"{node.detail.rstrip('.')}. {node.remedy}"
        if node.failed and not with_causes:
            detail = "see below"
        rows.append((node.name, node.outcome, "-" if (gpus := node.gpu_count()) is None else str(gpus), detail))
        rows += _disturbed_rows(run, node.name)
    for name in (name for name in run.disturbed if name not in run.nodes):
        rows += [(name, "left closed", "-", ""), *_disturbed_rows(run, name)]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for *cells, detail in rows:
        start = "".join(cell.ljust(width + 2) for cell, width in zip(cells, widths, strict=False))
        yield _wrap(detail, start, " " * len(start)) or start.rstrip()


def _disturbed_rows(run: Run, name: str) -> list[tuple[str, str, str, str]]:
    """Every one, however many there are."""
    return [("", "", "", f"{job['fate']}: {name_job(job)}") for job in run.disturbed.get(name, ())]
