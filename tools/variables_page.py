"""Prints docs/variables.md from the roles' argument specs. `make docs` saves it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import yaml

INTRODUCTION = """\
# Variables

<!-- Written by `make docs` from roles/*/meta/argument_specs.yml. -->

An empty string means unset, and numbers and booleans may be text. The variables of a run or a cluster are read from the
controller's inventory variables, or else from the first selected node's. Those of a node are read from that node's.
A `fleet_` name that is nearly one of these is refused as a typo."""


def lines() -> Iterator[str]:
    yield INTRODUCTION
    for path in sorted(Path(__file__).parents[1].glob("roles/*/meta/argument_specs.yml")):
        for entry_point in yaml.safe_load(path.read_text())["argument_specs"].values():
            yield f"\n## {entry_point['short_description']}\n\n| Variable | Default | Meaning |\n|---|---|---|"
            for name, option in entry_point["options"].items():
                default = json.dumps(option.get("default")).strip('"')
                shown = "" if default in ("null", "[]", "{}") else f"`{default}`"
                choices = ", ".join(f"`{choice}`" for choice in option.get("choices", ()))
                yield f"| `{name}` | {shown} | {option['description']}{f' One of {choices}.' if choices else ''} |"


print("\n".join(lines()))
