"""A cluster's configuration files as one document: what they say, and what an edit changed."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._slurm.conf_files import ConfFile
from .. import _hostlist
from . import syntax
from .syntax import Splice, Statement, readable

# Slurm's own configurator makes a file to edit by hand.
_MANAGED = re.compile(
    r"ansible[ _]managed|(managed|generated|controlled) (by|with|via|using) (?!configurator)"
    r"|do not (edit|modify|change)|auto(matically)?[ -]?generated|will be (overwritten|lost)",
    re.IGNORECASE,
)
_SECRET = re.compile(r"(\w*(?:pass|password|secret|token)\s*=\s*)(\"[^\"]*\"|\S+)|(?<=://)[^\s/@]+(?=@)", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """A NodeName or PartitionName line with what DEFAULT lines before it supply."""

    statement: Statement
    inherited: Mapping[str, str]

    def get(self, key: str) -> str:
        pair = self.statement.pair(key)
        return pair.value if pair else self.inherited.get(syntax.canonical(key), "")


@dataclass(frozen=True)
class Config:
    """Immutable: each edit gives a new one, so a failed edit leaves nothing half done."""

    files: Mapping[str, ConfFile]
    edited: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, files: Iterable[Mapping[str, Any]]) -> Config:
        config = cls({file["path"]: ConfFile(**file) for file in files})
        for kind in ("slurm", "gres", "topology"):
            config.statements(kind)
        return config

    def root(self, kind: str) -> str | None:
        return next((path for path, file in self.files.items() if file.kind == kind), None)

    @property
    def main(self) -> str:
        return next(iter(self.files))

    def text(self, path: str) -> str:
        return self.edited.get(path, self.files[path].content)

    def statements(self, kind: str, *starting_with: str) -> list[Statement]:
        """In the order in which Slurm reads them."""
        root = self.root(kind)
        found = self._walk(root, set()) if root else ()
        return [statement for statement in found if not starting_with or statement.kind in starting_with]

    def _walk(self, path: str, seen: set[str]) -> Iterator[Statement]:
        if path in seen:
            return
        seen.add(path)
        includes = iter(self.files[path].includes)
        for statement in syntax.parse(path, self.text(path)):
            if statement.kind != "include":
                yield statement
                continue
            for included in next(includes, ()):
                yield from self._walk(included, seen)

    def entries(self, kind: str) -> list[Entry]:
        entries = []
        defaults: dict[str, str] = {}
        for statement in self.statements("slurm", kind):
            if statement.is_default:
                defaults = {**defaults, **{syntax.canonical(pair.key): pair.value for pair in statement.pairs[1:]}}
            else:
                entries.append(Entry(statement, defaults))
        return entries

    def nodes(self) -> dict[str, Entry]:
        return {name: entry for entry in self.entries("nodename") for name in hosts(entry.statement, "NodeName")}

    def partitions(self) -> dict[str, Entry]:
        return {entry.statement.name: entry for entry in self.entries("partitionname")}

    def node_sets(self) -> dict[str, Statement]:
        return {statement.name: statement for statement in self.statements("slurm", "nodeset")}

    def switches(self) -> dict[str, Statement]:
        """Those that hold nodes: leaf switches, or blocks."""
        lines = self.statements("topology", "switchname", "blockname")
        return {statement.name: statement for statement in lines if not statement.pair("Switches")}

    def apply(self, splices: Iterable[Splice]) -> Config:
        by_path = defaultdict(list)
        for item in splices:
            by_path[item.path].append(item)
        texts = {path: syntax.splice(self.text(path), found) for path, found in by_path.items()}
        return replace(self, edited={**self.edited, **texts})

    def with_new_file(self, path: str, kind: str) -> Config:
        return replace(self, files={**self.files, path: ConfFile(path, kind, content="", digest="")})

    def manager(self, path: str) -> str:
        """The header line that says another tool writes this file; empty if there is none."""
        for line in readable(self.files[path].content).lstrip("\ufeff").splitlines():
            if line.strip() and not line.lstrip().startswith("#"):
                break
            if _MANAGED.search(line):
                return line.strip("# \t")
        return ""

    def changed(self) -> list[str]:
        return [path for path in self.files if self.text(path) != self.files[path].content]

    def edits(self) -> list[dict[str, str | None]]:
        """For the module that writes. Unchanged files are listed too, since the plan relied on them."""
        changed = self.changed()
        return [
            {"path": path, "digest": file.digest, "content": self.text(path) if path in changed else None}
            for path, file in self.files.items()
        ]

    def diff(self) -> list[dict[str, str]]:
        return [
            {
                "before_header": path,
                "after_header": path,
                "before": _redacted(self.files[path].content),
                "after": _redacted(self.text(path)),
            }
            for path in self.changed()
        ]

    def instructions(self) -> list[str]:
        """The edit as lines to take out (-) and put in (+)."""
        lines = []
        for diff in self.diff():
            changes = list(difflib.unified_diff(diff["before"].splitlines(), diff["after"].splitlines(), n=0))[2:]
            lines += [
                f"In {diff['before_header']}:",
                *(f"  {line[0]} {line[1:]}" for line in changes if line[0] != "@"),
            ]
        return lines


def hosts(statement: Statement, key: str) -> list[str]:
    try:
        return _hostlist.expand(statement.get(key))
    except FleetError as error:
        raise FleetError(f"{statement.place}: {readable(error.cause)}", error.remedy) from None


def _redacted(content: str) -> str:
    return _SECRET.sub(lambda match: f"{match.group(1) or ''}********", readable(content))
