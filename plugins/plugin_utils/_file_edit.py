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
    found = action.require("files_info", {"paths": list(paths), "missing_ok": missing_ok}, secret=True)["files"]
    files: dict[str, TextFile] = {}
    for file in found:
        text = file["content"].encode(ENCODING).decode("utf-8", "surrogateescape")
        files.setdefault(file["real_path"], TextFile(file["path"], text, file["digest"]))
    return [files[file["real_path"]] for file in found]


def write(action: FleetAction, texts: Mapping[TextFile, str], backup: bool = True) -> list[str]:
    """Write every new text or none, and return the backups. A file that changed since it was read is a conflict."""
    if action._task.check_mode or not changed(texts):
        return []
    edits = [{"path": file.path, "digest": file.digest} for file in texts]
    for edit, (file, text) in zip(edits, texts.items()):
        if text != file.text:
            edit["content"] = text.encode("utf-8", "surrogateescape").decode(ENCODING)
    return list(action.require("files_write", {"edits": edits, "backup": backup}, secret=True)["backups"])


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
