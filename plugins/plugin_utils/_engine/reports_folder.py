"""Deletes old reports, pages, plans and evidence."""

from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path

from ansible.utils.display import Display

from .run import Run

# As report.write and evidence.write name them. A copy or a file that somebody has renamed is theirs.
_OURS = re.compile(r"(\d{4}-\d\d-\d\dT\d{6}Z)-(?:[a-z]+-[0-9a-f]{4}\.(json|html|plan)|[\w.%~-]+-evidence\.txt)")


def prune(run: Run) -> None:
    """By the start of the run that wrote them, which a restore from a backup does not change. It fails no run."""
    seconds = run.settings.get("keep_reports")
    if not (seconds and run.report_dir) or run.check_mode:
        return
    started = datetime.strptime(run.started, "%Y-%m-%dT%H:%M:%S%z")
    oldest = datetime.fromtimestamp(max(started.timestamp() - seconds, 0), started.tzinfo).strftime("%Y-%m-%dT%H%M%SZ")
    in_use = (run.plan_made.replace(":", ""), "plan")  # A rerun needs it.
    problem = None
    for path in Path(run.report_dir).glob("*Z-*"):
        found = _OURS.fullmatch(path.name)
        try:
            if found and found[1] < oldest and found.groups() != in_use and path.is_file() and not path.is_symlink():
                path.unlink(missing_ok=True)
        except OSError as error:
            problem = error
    if problem:
        Display().warning(f"Not every old report could be deleted: {problem}.")
