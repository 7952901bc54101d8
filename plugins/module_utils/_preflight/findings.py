"""What a check concludes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable

# From best to worst.
STATUSES = ("skip", "pass", "warn", "fail")
RUN_AS_ROOT = "Run the task with become."


@dataclass(frozen=True)
class Finding:
    status: str
    message: str
    remedy: str = ""

    @property
    def is_problem(self) -> bool:
        return self.status in ("warn", "fail")

    def as_check(self, name: str) -> dict[str, str]:
        return {"name": name, "status": self.status, "message": f"{self.message}.", "remedy": self.remedy}


def passed(message: str) -> Finding:
    return Finding("pass", message)


def skipped(reason: str) -> Finding:
    return Finding("skip", reason)


def warned(message: str, remedy: str) -> Finding:
    return Finding("warn", message, remedy)


def failed(message: str, remedy: str) -> Finding:
    return Finding("fail", message, remedy)


def combine(findings: Iterable[Finding]) -> Finding:
    """One finding with the worst status. It tells of the problems, worst first, or of everything if there are none."""
    ranked = sorted(findings, key=lambda finding: -STATUSES.index(finding.status))
    told = [finding for finding in ranked if finding.is_problem] or ranked
    return Finding(
        ranked[0].status,
        "; ".join(dict.fromkeys(finding.message for finding in told)),
        " ".join(dict.fromkeys(finding.remedy for finding in told if finding.remedy)),
    )
