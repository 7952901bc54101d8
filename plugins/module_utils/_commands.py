"""Runs programs on a managed host: no shell, the C locale, and always a deadline."""

# Ansible's run_command has no deadline.
# pylint: disable=ansible-bad-function

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path
from typing import Callable, Mapping, Sequence

from ._errors import FleetError

PROCESSES = Path("/proc")
_WATCH_PAUSE = 0.05
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def search_path() -> str:
    """PATH with the system folders that sudo and non-login shells leave out."""
    return os.pathsep.join([*os.get_exec_path(), *_SYSTEM_PATH])


class Abandoned(Exception):
    """The program was killed, as its caller asked."""


def run(
    argv: Sequence[str],
    *,
    timeout: float = 60,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    abandon_if: Callable[[], bool] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run argv. A missing program or a timeout always raises; a non-zero exit does unless check is false."""
    shown = shlex.join(argv)[:200]
    try:
        with subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env={**(os.environ if env is None else env), "LC_ALL": "C", "PATH": search_path()},
            start_new_session=bool(abandon_if),
        ) as process:
            try:
                output = _watch(process, timeout, abandon_if) if abandon_if else process.communicate(timeout=timeout)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(argv, process.returncode, *output)
    except FileNotFoundError:
        raise FleetError(f"{argv[0]} is not installed on this host.", "Install it, then run again.") from None
    except ValueError as error:
        raise FleetError(f"{shown!r} cannot be run: {error}.", "Correct the command.") from None
    except subprocess.TimeoutExpired:
        raise FleetError(f"`{shown}` gave no answer in {timeout:g} s.", "Run it by hand to see why.") from None
    if check and done.returncode:
        raise FleetError(f"`{shown}` failed: {last_words(done)}.", "Fix that, then run again.")
    return done


def _watch(process: subprocess.Popen[str], timeout: float, abandon_if: Callable[[], bool]) -> tuple[str, str]:
    """Unless it ends by itself, it is killed together with its children, so that none of them cleans up."""
    deadline = time.monotonic() + timeout
    try:
        while not abandon_if():
            try:
                return process.communicate(timeout=_WATCH_PAUSE)
            except subprocess.TimeoutExpired:
                if time.monotonic() > deadline:
                    raise
        raise Abandoned
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)


def is_running(program: str) -> bool:
    return bool(process_ids(program))


def process_ids(program: str) -> list[str]:
    return [folder.name for folder in PROCESSES.glob("[0-9]*") if is_alive(folder.name, program)]


def is_alive(process_id: str, program: str) -> bool:
    """A zombie is not."""
    try:
        status = (PROCESSES / process_id / "stat").read_bytes()
    except OSError:
        return False
    return bool(re.match(rb"\d+ \(%b\) [^Z]" % re.escape(program.encode()), status))


def last_words(done: subprocess.CompletedProcess[str], lines: int = 3) -> str:
    """The end of what a program printed, on one line."""
    said = [line.strip() for line in (done.stdout + "\n" + done.stderr).splitlines() if line.strip()]
    return "; ".join(said[-lines:])[-500:].rstrip(".") or f"exit status {done.returncode}"
