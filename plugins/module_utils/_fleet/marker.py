"""The marker that says we closed a node, and why: `gpufleet/1 <intent>: <who>: <why> <flags> (run <id>)`."""

from __future__ import annotations

import re
from dataclasses import dataclass

INTENTS = ("joining", "failed", "drained", "unhealthy", "removing")
NEVER_OPENED = ("joining", "failed")

# It passed its smoke job, and fleet_open=false keeps it closed.
HELD = "(proven, held for resume_nodes)"
# It was not fit for jobs, or not known to be, before it got this marker.
WAS_FAULTY = "(was faulty)"
UNPROVEN = "(not proven)"
# A sweep closed it. These say whether a sweep may open it.
UNTIL_IT_PASSES = "(until it passes)"
HARDWARE = "(hardware fault)"
FOR_REPAIR = "(for repair)"
# The role drain closed it, for the operator's own tasks.
FOR_A_PLAY = "(for a play)"
# The guard has let a run at the machine, and that run has not finished with it.
UNDER_WAY = "(work under way)"
# It has had too many faults. It comes first, so that a release which does not know it takes it for part of the words.
REPEAT_OFFENDER = "(repeat offender)"
_FLAGS = (REPEAT_OFFENDER, HARDWARE, WAS_FAULTY, UNPROVEN, UNTIL_IT_PASSES, FOR_REPAIR, FOR_A_PLAY, HELD, UNDER_WAY)

_ENDING = "|".join([*map(re.escape, _FLAGS), r"\(run [0-9a-f]+\)"])
# Slurm appends its own words, such as " : reboot issued".
_MARKER = re.compile(
    rf"gpufleet/1 ({'|'.join(INTENTS)}): ?(.*?)(?:: (.*?))??((?: ?(?:{_ENDING}))*)(?: : reboot (?:timed out|\w+))*",
    re.DOTALL,
)
_LONGEST = 340
_KEPT_END = 47


@dataclass(frozen=True)
class Marker:
    intent: str
    actor: str
    why: str = ""
    flags: tuple[str, ...] = ()
    # Set while a run works on the node, so that it can tell its marker from another run's with the same words.
    run: str = ""

    @classmethod
    def parse(cls, text: str) -> Marker | None:
        """None for somebody else's reason, and for a marker from a later format."""
        match = _MARKER.fullmatch(text)
        if not match:
            return None
        intent, actor, why, endings = match.groups("")
        run = re.search(r"\(run (\w+)\)", endings)
        flags = tuple(flag for flag in _FLAGS if flag in endings)
        return cls(intent, actor.rstrip(":"), why.strip(), flags, run[1] if run else "")

    def __str__(self) -> str:
        words = f"{self.plain(self.actor).replace(': ', ' ')}: {self.plain(self.why)}"
        if len(words) > _LONGEST:
            words = f"{words[: _LONGEST - _KEPT_END - 3]}...{words[-_KEPT_END:]}"
        endings = [*(flag for flag in _FLAGS if flag in self.flags), *[f"(run {self.run})"] * bool(self.run)]
        return " ".join([f"gpufleet/1 {self.intent}:", words.strip(), *endings]).rstrip(":")

    @staticmethod
    def plain(words: str) -> str:
        """One line, with no double quote, which scontrol strips from the ends, and nothing that reads as an ending."""
        line = " ".join(words.replace('"', "'").split())
        return re.sub(_ENDING, lambda ending: f"[{ending[0][1:-1]}]", line)

    @property
    def is_sound(self) -> bool:
        """The node was fit for jobs when it was closed, and nothing has been done to it."""
        return self.intent in ("drained", "removing") and not {WAS_FAULTY, UNPROVEN, UNDER_WAY} & set(self.flags)


def format_marker(intent: str, actor: str, why: str = "") -> str:
    return str(Marker(intent, actor, why))


def intent_of(reason: str) -> str | None:
    marker = Marker.parse(reason)
    return marker.intent if marker else None


def has_flag(reason: str, flag: str) -> bool:
    marker = Marker.parse(reason)
    return bool(marker and flag in marker.flags)


def is_unproven(reason: str) -> bool:
    """Whether a node that carries it may open only after its checks and a smoke job."""
    marker = Marker.parse(reason)
    if marker is None or HELD in marker.flags or (marker.intent == "removing" and UNDER_WAY in marker.flags):
        return False
    return not marker.is_sound
