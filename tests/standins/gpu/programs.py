"""Scripted answers in place of the programs that a node would have."""

from __future__ import annotations

import subprocess
from pathlib import Path


class Programs:
    """A command runner. Commands without a script go to the real runner, which reports them as missing."""

    def __init__(self, root: Path, real_runner) -> None:
        self._root = root
        self._real_runner = real_runner
        self._scripts: dict[tuple[str, ...], tuple[str, str, int]] = {}
        self.calls: list[list[str]] = []

    def install(self, name: str) -> None:
        program = self._root / "usr/bin" / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.touch(0o755)

    def answer(self, command: str, stdout: str = "", stderr: str = "", status: int = 0) -> None:
        """Answer every call that starts with the words of command."""
        words = tuple(command.split())
        self.install(words[0])
        self._scripts[words] = (stdout, stderr, status)

    def __call__(self, argv, **options) -> subprocess.CompletedProcess[str]:
        words = list(argv[3:] if argv[0] == "timeout" else argv)
        self.calls.append(words)
        for start, (stdout, stderr, status) in self._scripts.items():
            if tuple(words[: len(start)]) == start:
                # Through the real runner, so that its handling of failures is part of the test.
                script = 'printf %s "$1"; printf %s "$2" >&2; exit "$3"'
                return self._real_runner(["sh", "-c", script, words[0], stdout, stderr, str(status)], **options)
        # A path is a test's own script. A bare name must not reach the programs of the machine that runs the tests.
        return self._real_runner(argv if "/" in words[0] else [str(self._root / words[0])], **options)
