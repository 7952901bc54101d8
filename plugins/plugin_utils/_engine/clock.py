"""The time by which a run's waits and windows go."""

from __future__ import annotations

import time


def now() -> float:
    return time.time()


def text(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))


def iso(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
