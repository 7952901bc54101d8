"""Lets an editor work on whole lines, whatever the file begins and ends with."""

from __future__ import annotations

from dataclasses import dataclass

from ..module_utils._errors import FleetError


def plain(text: str) -> str:
    """Ansible hands over subclasses of str, which PyYAML does not take, and some survive str()."""
    return str.__str__(text)


@dataclass(frozen=True)
class Frame:
    bom: str
    # Without the BOM, and ending in a newline.
    body: str
    newline: str
    unterminated: bool

    @classmethod
    def around(cls, text: str) -> Frame:
        text = plain(text)
        body = text.lstrip("\ufeff")
        if "\0" in body:
            raise FleetError("It is not UTF-8 text, or holds control characters.", "Save it as plain UTF-8.")
        if body.count("\r") != body.count("\r\n"):
            raise FleetError("A line ends in a carriage return alone.", "Save it with LF or CRLF line ends.")
        newline = "\r\n" if body.count("\r\n") * 2 > body.count("\n") else "\n"
        unterminated = not body.endswith("\n")
        return cls(text[: len(text) - len(body)], body + newline * unterminated, newline, unterminated)

    def restore(self, body: str) -> str:
        if self.unterminated:
            body = body[: -2 if body.endswith("\r\n") else -1]
        return self.bom + body
