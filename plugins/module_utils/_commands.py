"""Runs programs on a managed host: no shell, the C locale, and always a deadline."""

# Ansible's run_command has no deadline.
# pylint: disable=ansible-bad-function

from __future__ import annotations

import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Mapping, Sequence

from ._errors import FleetError

PROCESSES = Path("/proc")
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def search_path() -> str:
    """PATH with the system folders that sudo and non-login shells leave out."""
    return os.pathsep.join([*os.get_exec_path(), *_SYSTEM_PATH])


def run(
    argv: Sequence[str], *, timeout: float = 60, check: bool = True, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run argv. A missing program or a timeout always raises; a non-zero exit does unless check is false."""
    shown = shlex.join(argv)[:200]
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
            env={**(os.environ if env is None else env), "LC_ALL": "C", "PATH": search_path()},
        )
    except FileNotFoundError:
        raise FleetError(f"{argv[0]} is not installed on this host.", "Install it, then run again.") from None
    except ValueError as error:
        raise FleetError(f"{shown!r} cannot be run: {error}.", "Correct the command.") from None
    except subprocess.TimeoutExpired:
        raise FleetError(f"`{shown}` gave no answer in {timeout:g} s.", "Run it by hand to see why.") from None
    if check and done.returncode:
        raise FleetError(f"`{shown}` failed: {last_words(done)}.", "Fix that, then run again.")
    return done


def is_running(program: str) -> bool:
    """A zombie is not."""
    for path in PROCESSES.glob("[0-9]*/stat"):
        with suppress(OSError):  # The process has just ended.
            if re.match(rb"\d+ \(%b\) [^Z]" % re.escape(program.encode()), path.read_bytes()):
                return True
    return False


def last_words(done: subprocess.CompletedProcess[str], lines: int = 3) -> str:
    """The end of what a program printed, on one line."""
    said = [line.strip() for line in (done.stdout + "\n" + done.stderr).splitlines() if line.strip()]
    return "; ".join(said[-lines:])[-500:].rstrip(".") or f"exit status {done.returncode}"
