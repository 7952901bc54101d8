"""The time by which a run's waits and windows go."""

from __future__ import annotations

import time


def now() -> float:
    return time.time()
