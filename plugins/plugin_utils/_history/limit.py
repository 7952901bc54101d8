"""fleet_max_faults: how many faults a node may have, in how long."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils._errors import FleetError
from .. import _duration
from .._engine import clock
from .._engine.run import Run
from .store import MOST_FAULTS

_USUAL_PERIOD = "7d"
_OFF = ("off", "none", "no", "false")
_REMEDY = f"Give a number below {MOST_FAULTS} and a time with its unit, such as '2 in 7d', or give off."


@dataclass(frozen=True)
class Limit:
    # None if faults keep no node closed.
    most: int | None
    period: str = _USUAL_PERIOD

    @classmethod
    def of(cls, run: Run) -> Limit:
        given = run.settings["max_faults"]
        text = str(given).strip().lower()
        if text in _OFF:
            return cls(None)
        match = re.fullmatch(r"([0-9]{1,4})(?:\s*faults?)?(?:\s*(?:in|per|/)\s*([0-9].*[a-z]))?", text)
        if not match or int(match[1]) >= MOST_FAULTS:
            raise FleetError(f"fleet_max_faults is {str(given)!r}.", _REMEDY)
        limit = cls(int(match[1]), match[2] or _USUAL_PERIOD)
        if not limit.seconds:
            raise FleetError(f"fleet_max_faults is {text!r}, in which no fault would count.", _REMEDY)
        return limit

    @property
    def seconds(self) -> int:
        return _duration.seconds(self.period, "The time in fleet_max_faults")

    @property
    def since(self) -> float:
        return clock.now() - self.seconds

    def is_exceeded_by(self, faults: int) -> bool:
        return self.most is not None and faults > self.most

    def tally(self, faults: int) -> str:
        return f"{faults} fault{'s' * (faults != 1)} in {self.period}"
