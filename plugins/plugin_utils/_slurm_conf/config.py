"""A cluster's configuration files as one document: what they say, and what an edit changed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeVar, cast

from ...module_utils._errors import FleetError
from ...module_utils._slurm.conf_files import ConfFile
from ...module_utils._text import MASK
from .. import _hostlist
from . import syntax
from .syntax import Splice, Statement, readable

# Slurm's own configurator makes a file to edit by hand.
_MANAGED = re.compile(
    r"ansible[ _]managed|(managed|generated|controlled) (by|with|via|using) (?!configurator)"
    r"|do not (edit|modify|change)|auto(matically)?[ -]?generated|will be (overwritten|lost)",
    re.IGNORECASE,
)
_SECRET = re.compile(r"((?:pass|password|secret|token)\s*=\s*)(\"[^\"]*\"|\S+)|(?<=://)[^\s/@]+(?=@)", re.IGNORECASE)
_MOST_NAMES = 2_000_000
_HOSTLISTS = ("nodename", "nodeaddr", "nodehostname", "bcastaddr", "port", "nodes", "downnodes", "switches", "file")

_Query = TypeVar("_Query", bound=Callable[..., Any])


def per_config(query: _Query) -> _Query:
    """Answers once for each Config, since a batch asks the same for every node. Callers must not alter the answer."""

    @wraps(query)
    def remembering(config: Config, *arguments: str) -> Any:
        if (query, arguments) not in config.answers:
            config.answers[query, arguments] = query(config, *arguments)
        return config.answers[query, arguments]

    return cast(_Query, remembering)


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
    # An edit hands on those of the files that it leaves alone.
    parsed: dict[str, tuple[Statement, ...]] = field(default_factory=dict, compare=False, repr=False)
    answers: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def load(cls, files: Iterable[Mapping[str, Any]]) -> Config:
        config = cls({file["path"]: ConfFile(**file) for file in files})
        _refuse_huge_ranges(line for kind in ("slurm", "gres", "topology") for line in config.statements(kind))
        return config

    def root(self, kind: str) -> str | None:
        return next((path for path, file in self.files.items() if file.kind == kind), None)

    @property
    def main(self) -> str:
        return next(iter(self.files))

    def text(self, path: str) -> str:
        return self.edited.get(path, self.files[path].content)

    def statements_in(self, path: str) -> tuple[Statement, ...]:
        if path not in self.parsed:
            self.parsed[path] = syntax.parse(path, self.text(path))
        return self.parsed[path]

    @per_config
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
        for statement in self.statements_in(path):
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

    @per_config
    def nodes(self) -> dict[str, Entry]:
        return {name: entry for entry in self.entries("nodename") for name in hosts(entry.statement, "NodeName")}

    @per_config
    def partitions(self) -> dict[str, Entry]:
        return {entry.statement.name: entry for entry in self.entries("partitionname")}

    def node_sets(self) -> dict[str, Statement]:
        return {statement.name: statement for statement in self.statements("slurm", "nodeset")}

    @per_config
    def switches(self) -> dict[str, Statement]:
        """Those that hold nodes: leaf switches, or blocks."""
        lines = self.statements("topology", "switchname", "blockname")
        return {statement.name: statement for statement in lines if not statement.pair("Switches")}

    def apply(self, splices: Iterable[Splice]) -> Config:
        by_path = defaultdict(list)
        for item in splices:
            by_path[item.path].append(item)
        texts = {path: syntax.splice(self.text(path), found) for path, found in by_path.items()}
        if not texts:
            return self
        parsed = {path: found for path, found in self.parsed.items() if path not in texts}
        return replace(self, edited={**self.edited, **texts}, parsed=parsed)

    def with_new_file(self, path: str, kind: str) -> Config:
        return replace(self, files={**self.files, path: ConfFile(path, kind, content="", digest="")}, parsed={})

    @per_config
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
            lines += [f"In {diff['before_header']}:", *_changed_lines(diff["before"], diff["after"])]
        return lines


def hosts(statement: Statement, key: str) -> list[str]:
    return expand_at(statement, statement.get(key))


def expand_at(statement: Statement, hostlist: str) -> list[str]:
    """An error names the statement's line."""
    try:
        return _hostlist.expand(readable(hostlist))
    except FleetError as error:
        raise FleetError(f"{statement.place}: {error.cause}", error.remedy) from None


def _refuse_huge_ranges(statements: Iterable[Statement]) -> None:
    """Lines that are each within a hostlist's limit could still fill the memory together."""
    total = 0
    for statement in statements:
        for pair in statement.pairs:
            if "[" in pair.value and pair.key.lower() in _HOSTLISTS:
                # Whatever reads a malformed list refuses it, and some are never read.
                with suppress(FleetError):
                    total += _hostlist.count(pair.value)
        if total > _MOST_NAMES:
            raise FleetError(
                f"{statement.place}: The ranges up to here stand for more than {_MOST_NAMES:,} names.", "Check them."
            )


def _changed_lines(before: str, after: str) -> Iterator[str]:
    """Our edits move no line, so one pass finds them. difflib would search the file anew for each."""
    old, new = deque(before.splitlines()), deque(after.splitlines())
    surplus = Counter(old) - Counter(new)
    while old or new:
        if old and new and old[0] == new[0]:
            del old[0], new[0]
        elif old and (surplus[old[0]] > 0 or not new):
            surplus[old[0]] -= 1
            yield f"  - {old.popleft()}"
        else:
            yield f"  + {new.popleft()}"


def _redacted(content: str) -> str:
    return _SECRET.sub(lambda match: f"{match.group(1) or ''}{MASK}", readable(content))
