"""An inventory in Ansible's INI form."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Mapping

from ...module_utils._errors import FleetError
from .._lines import Frame
from .._yaml import notes
from .inventory_source import Source, Variable

_LONGEST_LINE = 16_384
_MADE = notes.spell(notes.ABSENT_BEFORE)
SECTION = re.compile(r"\[([^:\]\s]+)(?::(hosts|children|vars))?\]\s*(?:#.*)?")
# A word as shlex reads it, with its quotes.
_WORD = re.compile(r"""(?:[^\s"'\\#]|\\.|"(?:\\.|[^"\\])*"|'[^']*')+|#.*""")


class IniSource(Source):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._frame = Frame.around(text)
        self._lines = [f"{line}\n" for line in self._frame.body.split("\n")[:-1]]
        # By group, the line that a new host follows.
        self._ends: dict[str, int] = {}
        group, kind = "ungrouped", "hosts"
        for number, line in enumerate(map(str.strip, self._lines), 1):
            if not line:
                continue
            if len(line) > _LONGEST_LINE:
                raise FleetError(f"Line {number} is longer than {_LONGEST_LINE:,} characters.", "Shorten it.")
            if line[0] in "#;":
                if self._ends.get(group) == number - 1 and not (self.mentions and self.mentions[-1].group == group):
                    self._ends[group] = number
            elif header := SECTION.fullmatch(line):
                group, kind = header.group(1), header.group(2) or "hosts"
                self.children.setdefault(group, [])
                if kind == "hosts":
                    self._ends.setdefault(group, number)
            elif line[0] == "[" and line[-1] == "]":
                raise FleetError(f"Line {number} is not a valid section.", "Write [name], with no spaces.")
            elif kind == "children":
                self.children[group] += words(line)[:1]
            elif kind == "hosts":
                self._read_host(group, line, number)

    def _read_host(self, group: str, line: str, number: int) -> None:
        try:
            pattern, *settings = shlex.split(line, comments=True)
            variables = {
                key: Variable(value, word)
                for (key, value), word in zip(
                    (setting.split("=", 1) for setting in settings), words(line)[1:], strict=False
                )
            }
        except ValueError:
            raise FleetError(
                f"Line {number} is not a host followed by key=value pairs.", "Check its quotes and spaces."
            ) from None
        self.mention(group, pattern, number, variables)
        self._ends[group] = number

    def add(self, additions: Mapping[str, Mapping[str, Mapping[str, str | Variable]]]) -> str:
        lines, newline = list(self._lines), self._frame.newline
        for group, hosts in additions.items():
            if group not in self._ends:
                # A new group stays. A section that only lists the hosts of an old one goes with them.
                lines.append(f"{newline}[{group}]{_MADE * (group in self.children)}{newline}")
            place = self._ends.get(group, len(lines)) - 1
            indent = lines[place][: len(lines[place]) - len(lines[place].lstrip(" \t"))]
            lines[place] += "".join(f"{indent}{_host(name, variables)}{newline}" for name, variables in hosts.items())
        return self._frame.restore("".join(lines))

    def remove(self, names: Collection[str]) -> str:
        gone = {mention.line for mention in self.mentions if mention.names[0] in names}
        in_use = {mention.group for mention in self.mentions if mention.line not in gone}
        unused = {f"[{mention.group}]{_MADE}" for mention in self.mentions if mention.group not in in_use}
        for number, line in enumerate(self._lines, 1):
            if line.strip() in unused:
                gone |= {number, *[number - 1] * self._lines[number - 2].isspace()}
        return self._frame.restore("".join(line for number, line in enumerate(self._lines, 1) if number not in gone))


def words(line: str) -> list[str]:
    """As they are written, up to any comment."""
    return [word for word in _WORD.findall(line) if word[0] != "#"]


def _host(name: str, variables: Mapping[str, str | Variable]) -> str:
    settings = (value.original if isinstance(value, Variable) else f"{key}={value}" for key, value in variables.items())
    return " ".join([name, *settings])
