"""docs/variables.md and the roles' own pages, from the roles' and the platforms' argument specs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import docs_markdown as md
import yaml
from docs_markup import Markup

INTRODUCTION = """\
An empty string means unset, and numbers and booleans may be text. The variables of a run or a cluster are read from the
controller's inventory variables, or else from the first selected node's. Those of a node are read from that node's.
A `fleet_` name that is nearly one of these is refused as a typo."""

_OF_PLATFORMS = "plugins/plugin_utils/_platforms/variables/*.yml"


def roles() -> dict[str, str]:
    """Each role's description, by name."""
    paths = sorted(md.CHECKOUT.glob("roles/*/meta/main.yml"))
    return {path.parents[1].name: yaml.safe_load(path.read_text())["galaxy_info"]["description"] for path in paths}


def pages() -> dict[str, str]:
    readmes = {f"roles/{role}/README.md": _readme(role, description) for role, description in roles().items()}
    return {"docs/variables.md": _variables(), **readmes}


def _spec_of(role: str) -> Path:
    return md.CHECKOUT / "roles" / role / "meta/argument_specs.yml"


def _entry_points(path: Path) -> list[dict[str, Any]]:
    """The roles for a play have none: they take the playbooks' variables."""
    return list(yaml.safe_load(path.read_text())["argument_specs"].values()) if path.exists() else []


def _variables() -> str:
    sections = []
    others = (_spec_of(role) for role in roles() if role != "fleet")
    paths = [_spec_of("fleet"), *sorted(md.CHECKOUT.glob(_OF_PLATFORMS)), *others]
    for entry_point in (entry_point for path in paths for entry_point in _entry_points(path)):
        rows = (
            (f"`{name}`", md.default(option), Markup("docs").text(option["description"]) + md.choices(option))
            for name, option in entry_point["options"].items()
        )
        sections.append(
            md.section(entry_point["short_description"], md.table(("Variable", "Default", "Meaning"), rows))
        )
    return md.page("Variables", f"roles/*/meta/argument_specs.yml and {_OF_PLATFORMS}", [INTRODUCTION, *sections])


def _readme(role: str, description: str) -> str:
    """Galaxy refuses a role without one."""
    entry_points = _entry_points(_spec_of(role))
    titles = [entry_point["short_description"] for entry_point in entry_points]
    use = Markup(f"roles/{role}").text(
        entry_points[0].get("description", []) if entry_points else "See C(docs/roles.md)."
    )
    links = "\n".join(f"- [{title}](../../docs/variables.md#{md.anchor(title)})" for title in titles)
    return md.page(f"{md.COLLECTION}.{role}", "meta/", [description, use, links])
