"""A run's JSON report as one HTML page that needs no other file and makes no request."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from ...module_utils._text import counted
from . import changes, findings, outages, outcome, speeds
from .document import Report
from .grid import Grid

_FILES = Path(__file__).with_name("files")


def render(document: Mapping[str, Any]) -> str:
    report = Report(document)
    grid = Grid(report)
    # The policy forbids style attributes, so the widths that depend on the report go into the sheet.
    widths = " ".join(f"--{name}: {width};" for name, width in grid.widths.items())
    style = f"{_read('page.css')}:root {{ {widths} }}\n"
    script = _read("page.js")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FILES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(counted=counted, moment=outcome.moment, clock=outcome.clock)
    return environment.get_template("page.html.j2").render(
        report=report,
        verdict=outcome.verdict(report),
        tallies=outcome.tallies(report),
        duration=outcome.duration(report),
        failures=findings.failures(report),
        warnings=findings.warnings(report),
        chores=findings.chores(report),
        remarks=[] if grid.has_details else findings.remarks(report),
        jobs=changes.jobs(report),
        diffs=changes.diffs(report),
        plots=speeds.plots(report),
        timeline=outages.timeline(report),
        versions=outages.versions(report),
        grid=grid,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    )


def _read(name: str) -> str:
    return (_FILES / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
