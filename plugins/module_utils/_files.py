"""Atomic writes and backups of an operator's files."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from datetime import datetime
from pathlib import Path

STATE_DIR = Path("/var/lib/gpufleet")


def read(path: str | Path) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return None


def digest(content: bytes | None) -> str:
    """An absent file has the empty digest."""
    return "" if content is None else hashlib.sha256(content).hexdigest()


def write(path: str | Path, content: bytes, mode: int = 0o644, owner: tuple[int, int] | None = None) -> None:
    """Replace the file that path leads to. An existing one keeps its owner, mode and SELinux label."""
    target = Path(path).resolve()
    if not target.parent.exists():
        target.parent.mkdir(parents=True)
        target.parent.chmod(0o755)
    handle, staged = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(handle, "wb") as stream:
            if target.exists():
                _copy_metadata(target, staged)
            else:
                os.chown(staged, *owner or (-1, -1))
                os.chmod(staged, mode)
            stream.write(content)
            stream.flush()
            os.fsync(handle)
        os.replace(staged, target)
    except BaseException:
        os.unlink(staged)
        raise


def back_up(path: str | Path) -> str:
    copy = f"{os.path.realpath(path)}.{datetime.now():%Y-%m-%d@%H:%M:%S.%f}~"
    status = os.stat(path)
    write(copy, Path(path).read_bytes(), status.st_mode & 0o7777, (status.st_uid, status.st_gid))
    return copy


def _copy_metadata(source: Path, destination: str) -> None:
    status = source.stat()
    os.chown(destination, status.st_uid, status.st_gid)
    shutil.copystat(source, destination)
