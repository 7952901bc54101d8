"""A maintenance window as people type it: one time or weekly hours, in a time zone."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from ..module_utils._errors import FleetError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"(\d{1,2}):(\d\d)(?::00)?"
_FORM = re.compile(rf"(?P<days>.+?)[ T]{_CLOCK}(?:-{_CLOCK})? (?P<zone>\S+)", re.IGNORECASE)
_REMEDY = "Write it as `2027-01-09 08:00 Europe/Berlin`, or as `Sat,Sun 22:00-06:00 UTC`."


def current_or_next(text: str, now: float) -> tuple[float, float]:
    """Its start and its end. One time with no end never ends, and one that is over is returned as it is."""
    found = _FORM.fullmatch(re.sub(r" ?([,-]) ?", r"\1", " ".join(text.replace("\u2013", "-").split())))
    if not found:
        raise FleetError(f"fleet_window is {text!r}, which lacks a day, a time or a time zone.", _REMEDY)
    zone = _zone(found["zone"])
    try:
        start = _since_midnight(found[2], found[3])
        length = (_since_midnight(found[4], found[5]) - start) % timedelta(1) or timedelta(1) if found[4] else None
        days = [date.fromisoformat(found["days"])] if found["days"][0].isdigit() else None
        weekdays = set() if days else set(_weekdays(found["days"]))
    except ValueError as error:
        raise FleetError(f"fleet_window is {text!r}: {error}.", _REMEDY) from None
    if days == [date.max]:
        raise FleetError(f"fleet_window is {text!r}, which is too far ahead.", _REMEDY)
    if not (days or length):
        raise FleetError(f"fleet_window is {text!r}, which has no end.", _REMEDY)
    today = datetime.fromtimestamp(now, zone).date()
    days = days or [day for offset in range(-1, 9) if (day := today + timedelta(offset)).weekday() in weekdays]
    begins = [datetime.combine(day, time(), zone) + start for day in days]
    spans = [(begin.timestamp(), (begin + length).timestamp() if length else math.inf) for begin in begins]
    first, last = next((span for span in spans if span[1] > now), spans[-1])
    for begin, end in spans:  # Whole days that follow each other are one window.
        last = max(last, end) if begin <= last else last
    return first, math.inf if len(weekdays) == len(_DAYS) and length == timedelta(1) else last


def _zone(name: str) -> ZoneInfo:
    known = {key.lower(): key for key in available_timezones()}
    # Such as EST, which ignores summer time; and Etc/GMT+2, which is two hours behind.
    if name.lower() not in known or not (name.upper() == "UTC" or re.fullmatch(r"(?!etc/)\w+/.+", name, re.IGNORECASE)):
        raise FleetError(f"fleet_window has the time zone {name!r}.", "Give UTC, or a name such as Europe/Berlin.")
    return ZoneInfo(known[name.lower()])


def _since_midnight(hours: str, minutes: str) -> timedelta:
    found = timedelta(hours=int(hours), minutes=int(minutes))
    if int(minutes) > 59 or found > timedelta(1):
        raise ValueError(f"{hours}:{minutes} is no time of day")
    return found


def _weekdays(text: str) -> Iterator[int]:
    for item in re.split("[, ]", text.lower().replace("daily", "mon-sun")):
        first, _dash, last = item.partition("-")
        start = _weekday(first)
        yield from ((start + offset) % 7 for offset in range((_weekday(last or first) - start) % 7 + 1))


def _weekday(word: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(word) > 2 and f"{day}s".startswith(word):
            return number
    raise ValueError(f"{word!r} is no day of the week")
