"""Reads a host's text files, and writes back what a pure function made of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ..module_utils._edits import ENCODING
from ..module_utils._errors import FleetError
from ._action import FleetAction, retry_on_conflict
from ._masking import diff as masked_diff

T = TypeVar("T")


@dataclass(frozen=True)
class TextFile:
    path: str
    # With its BOM and line ends.
    text: str
    # Empty for a file that does not exist.
    digest: str

    @classmethod
    def received(cls, found: Mapping[str, str]) -> TextFile:
        """From a module's result."""
        return cls(found["path"], found["content"].encode(ENCODING).decode("utf-8", "surrogateescape"), found["digest"])

    def apply(self, function: Callable[[str], T]) -> T:
        """What the function makes of the text. An error names the file."""
        try:
            return function(self.text)
        except FleetError as error:
            raise FleetError(f"{self.path}: {error.cause}", error.remedy, **error.result) from None


def read(action: FleetAction, paths: Sequence[str], missing_ok: bool = False) -> list[TextFile]:
    """One entry for each path. Two paths that lead to one file give equal entries."""
    if not paths or not all(paths):
        raise FleetError("No file is named.", "Set path.")
    found = action.require("files", {"paths": list(paths), "missing_ok": missing_ok}, secret=True)["files"]
    files: dict[str, TextFile] = {}
    for file in found:
        files.setdefault(file["real_path"], TextFile.received(file))
    return [files[file["real_path"]] for file in found]


def write(action: FleetAction, texts: Mapping[TextFile, str], backup: bool = True) -> list[str]:
    """Write every new text or none, and return the backups. A file that changed since it was read is a conflict."""
    if action._task.check_mode or not changed(texts):
        return []
    return list(action.require("files", {"edits": edits(texts), "backup": backup}, secret=True)["backups"])


def edits(texts: Mapping[TextFile, str]) -> list[dict[str, str]]:
    """As a module's option. A file that stays as it is only has its digest checked."""
    return [
        {"path": file.path, "digest": file.digest, **({} if text == file.text else {"content": for_transport(text)})}
        for file, text in texts.items()
    ]


def for_transport(text: str) -> str:
    return text.encode("utf-8", "surrogateescape").decode(ENCODING)


def changed(texts: Mapping[TextFile, str]) -> list[TextFile]:
    return [file for file, text in texts.items() if text != file.text]


def diffs(texts: Mapping[TextFile, str]) -> list[dict[str, str]]:
    """A task's `diff`, with secrets masked."""
    return [masked_diff(file.path, file.text, texts[file]) for file in changed(texts)]


def edit(action: FleetAction, paths: Iterable[str], change: Callable[[str], str], backup: bool) -> dict[str, Any]:
    """A whole editing task: its result has changed, files, backups and, if asked for, diff."""
    wanted = list(paths)

    def attempt() -> dict[str, Any]:
        texts = {file: file.apply(change) for file in read(action, wanted)}
        diff = {"diff": diffs(texts)} if action._task.diff else {}
        files = [file.path for file in changed(texts)]
        return {"changed": bool(files), "files": files, "backups": write(action, texts, backup), **diff}

    return retry_on_conflict(attempt)
