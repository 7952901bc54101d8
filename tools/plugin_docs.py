"""Reads the plugins' documentation strings. Unlike ansible-doc, it keeps fragments apart and options in their order."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from docs_markdown import CHECKOUT, COLLECTION, paragraphs

# A plugin whose description begins so is not for users' own tasks.
INTERNAL = "Used by the collection's playbooks"


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    doc: dict[str, Any]
    examples: str
    returns: dict[str, Any]

    @property
    def internal(self) -> bool:
        return paragraphs(self.doc["description"])[0].startswith(INTERNAL)

    @property
    def page(self) -> str:
        return f"{self.name}.md" if self.kind == "module" else f"{self.name}_{self.kind}.md"

    @property
    def fragments(self) -> dict[str, dict[str, Any]]:
        """The collection's own, by short name."""
        ours = (name for name in self._extends if name.startswith(f"{COLLECTION}."))
        return {name: _fragment(name) for name in (name.removeprefix(f"{COLLECTION}.") for name in ours)}

    @property
    def foreign_fragments(self) -> list[str]:
        return [name for name in self._extends if not name.startswith(f"{COLLECTION}.")]

    @property
    def _extends(self) -> list[str]:
        return paragraphs(self.doc.get("extends_documentation_fragment", []))


@cache
def plugins() -> dict[tuple[str, str], Plugin]:
    """By kind and name."""
    found = {}
    for path in sorted(CHECKOUT.glob("plugins/*/*.py")):
        kind = path.parent.name.replace("modules", "module")
        if kind in ("action", "doc_fragments", "module_utils", "plugin_utils"):
            continue
        strings = _strings(path)
        doc, returns = _load(strings["DOCUMENTATION"]), _load(strings.get("RETURN", ""))
        found[kind, path.stem] = Plugin(kind, path.stem, doc, strings.get("EXAMPLES", "").strip(), returns)
    return found


@cache
def _fragment(name: str) -> dict[str, Any]:
    file, _dot, part = name.partition(".")
    return _load(_strings(CHECKOUT / f"plugins/doc_fragments/{file}.py")[part.upper() or "DOCUMENTATION"])


def _strings(path: Path) -> dict[str, str]:
    found = {}
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=ast.Constant(str(text))):
                found[name] = text
    return found


def _load(text: str) -> dict[str, Any]:
    return yaml.safe_load(text) or {}
