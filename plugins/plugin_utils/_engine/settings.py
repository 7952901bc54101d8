"""Reads the operator's `fleet_*` variables. The roles' argument specs are the one list of them."""

from __future__ import annotations

import difflib
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._errors import FleetError
from ...module_utils._fleet.budget import Budget
from ...module_utils._options import MOST_VALUES, accepted, refuse_unfit, validate
from ...module_utils._speed.limits import Limits
from .. import _duration, _hostlist
from .._action import is_set, refuse_cut
from .._local_file import read_yaml
from .._yaml.document import Document
from .._yaml.tree import looks_like_yaml
from . import taking_over, variables
from .variables import PREFIX

HOOKS = ("before_join", "before_open", "after_drain", "after_leave", "power_on", "power_off")
_SELECTING = ("fleet_nodes", "fleet_group", "fleet_select")
_LONGEST_GRACE = 3600
_MOST_IN_A_PLAN = 5_000_000
_REMEDY = "See docs/variables.md for what it takes."


def read(specs: Mapping[str, Mapping[str, Any]], *layers: Mapping[str, Any]) -> dict[str, Any]:
    """Each variable from the first layer that sets it, checked and converted, under its name less the prefix."""
    given = {}
    for name, option in specs.items():
        value = next((layer[name] for layer in layers if name in layer and is_set(layer[name])), None)
        if value is not None:
            given[name] = _as_meant(name, value, option)
    values = accepted(validate(specs, given, _REMEDY), _REMEDY)
    return {name[len(PREFIX) :]: value for name, value in values.items()}


def _as_meant(name: str, value: Any, option: Mapping[str, Any]) -> Any:
    kind = option.get("type")
    refuse_unfit(name, value, _MOST_IN_A_PLAN if name == "fleet_plan" else MOST_VALUES)
    # Ansible would take `no` for 0, and make text of a list.
    if isinstance(value, bool) and kind in ("int", "float"):
        raise FleetError(f"{name} is {str(value).lower()}.", "Give a number, or leave it unset.")
    if isinstance(value, (Mapping, list)) and kind == "str":
        raise FleetError(f"{name} is not text.", "Write it on one line, in quotes.")
    if not isinstance(value, str):
        return value
    # What follows is how -e and a survey's text fields hand values over.
    text = value.lstrip("\ufeff").replace("\r\n", "\n")
    if (kind == "dict" or name == "fleet_select") and looks_like_yaml(text):
        with suppress(TypeError, ValueError, RecursionError):
            if text.lstrip().startswith("{"):
                return check_type_dict(text.strip())
        return _from_yaml(name, text)
    if (kind == "list" or name == "fleet_select") and re.match(r"\s*(\[|- )", text):
        return _from_yaml(name, text)
    if kind == "list":
        return [item.strip() for item in re.split(r"[,\n]", text) if item.strip()]
    return text.strip().lower() if "choices" in option else text.strip()


def _from_yaml(name: str, text: str) -> Any:
    try:
        root = Document(text).root
    except FleetError as error:
        raise FleetError(f"{name}: {error.cause}", error.remedy) from None
    if any(node.tag for node in root.walk()):
        raise FleetError(f"{name} has a word that begins with !, which YAML would drop.", "Put it in quotes.")
    refuse_unfit(name, root.value)
    return root.value


def refuse_mistakes(given: Mapping[str, Any]) -> None:
    refuse_cut(given)
    refuse_near_misses(given)


def refuse_near_misses(names: Iterable[str]) -> None:
    for name in names:
        if meant := _near_miss(name):
            raise FleetError(f"{name} is not one of our variables.", f"Did you mean {meant}?")


def refuse_unknown(typed: Iterable[str]) -> None:
    """For a run that takes its default selection, in which any of these could be a misspelt one."""
    for name in typed:
        if name not in _known() and (name.lower().startswith(PREFIX) or PREFIX + name in _SELECTING):
            raise FleetError(
                f"{name} is not one of our variables, and no node is named.",
                "Name the nodes in fleet_nodes. If it is a variable of your own, give it another name.",
            )


def _known() -> set[str]:
    return {*variables.every_spec(variables.CLUSTER), *variables.every_spec(variables.HOST)}


@cache
def _near_miss(name: str) -> str:
    """Another case or separator, swapped letters, or a letter too many, too few or wrong."""
    typed = re.sub(r"[^a-z0-9]", "", name.lower())
    if name in _known() or name.startswith(("_", "gpufleet_", "ansible_")) or len(set(typed[:6]) & set("fleet")) < 3:
        return ""
    for known in sorted(_known()):
        spelled = known.replace("_", "")
        matcher = difflib.SequenceMatcher(None, typed, spelled, autojunk=False)
        differing = max(len(typed), len(spelled)) - sum(block.size for block in matcher.get_matching_blocks())
        if differing <= 1:
            return known
    suffixes = [known[len(PREFIX) :] for known in _known()] if name.startswith(PREFIX) else []
    return "".join(PREFIX + close for close in difflib.get_close_matches(name[len(PREFIX) :], suffixes, 1, 0.85))


def refine(settings: dict[str, Any], login_group: Iterable[str]) -> dict[str, Any]:
    """Parse and check what an argument spec cannot."""
    durations = {
        name: _duration.seconds(settings[name], PREFIX + name)
        for name in ("drain_timeout", "smoke_timeout", "acceptance_timeout", "repair_timeout", "boot_timeout")
    }
    for name in ("smoke_timeout", "acceptance_timeout", "repair_timeout", "boot_timeout"):
        if not durations[name]:
            raise FleetError(f"{PREFIX}{name} is 0.", "Give it time, such as 5m.")
    if (settings["count"] or 0) < 0:
        raise FleetError(f"fleet_count is {settings['count']}.", "Give the size that the group should have.")
    limits = Limits(*(_share(settings, name) for name in ("speed_warn", "speed_fail")))
    built_in = built_in_smoke_command(durations["smoke_timeout"])
    return {
        **{name: value for name, value in settings.items() if name not in ("plan", "notify")},
        **durations,
        "max_unavailable": Budget(settings["max_unavailable"]).text,
        "sweep_max_failing": Budget(settings["sweep_max_failing"], variable="fleet_sweep_max_failing").text,
        "repair_tasks": settings["repair_tasks"] and _task_file("fleet_repair_tasks", settings["repair_tasks"]),
        "reason": settings["reason"] or "",
        "hooks": _hooks(settings["hooks"]),
        "login_nodes": list(login_group)
        if settings["login_nodes"] is None
        else _hostlist.typed(settings["login_nodes"]),
        "smoke_command": settings["smoke_command"] or built_in,
        "measuring_command": built_in,
        "speed_limits": vars(limits),
        **_checkpoint(settings),
        **_sizes(settings),
        **taking_over.read_settings(settings),
        "keep_reports": _age_of_reports(settings["keep_reports"]),
    }


def _age_of_reports(given: object) -> int:
    if given is None:
        return 0
    seconds = _duration.seconds(given, "fleet_keep_reports")
    # A bare 30 could mean days or reports, and seconds would delete them all.
    if not (seconds and str(given)[-1].isalpha()):
        raise FleetError(f"fleet_keep_reports is {given}.", "Give an age with its unit, such as 30d, or unset it.")
    return seconds


def _sizes(settings: Mapping[str, Any]) -> dict[str, int]:
    """They have no default in their spec, which a plan of an earlier release would then contradict."""
    for name in ("min", "max", "spare"):
        if (settings[name] or 0) < 0:
            raise FleetError(f"{PREFIX}{name} is {settings[name]}.", "Give a number of nodes.")
        if settings["max"] is not None and (settings[name] or 0) > settings["max"]:
            raise FleetError(f"{PREFIX}{name} is above fleet_max.", "Correct one of the two.")
    idle_for = _duration.seconds("10m" if settings["idle_for"] is None else settings["idle_for"], "fleet_idle_for")
    return {"min": settings["min"] or 0, "spare": settings["spare"] or 0, "idle_for": idle_for}


def _checkpoint(settings: Mapping[str, Any]) -> dict[str, Any]:
    if settings["signal"] is None and settings["grace"] is None:
        return {"signal": "", "grace": 0}
    found = re.fullmatch(r"(B:)?(?:SIG)?(HUP|INT|QUIT|USR1|USR2|TERM|URG|XCPU)", (settings["signal"] or "TERM").upper())
    if not found:
        raise FleetError(f"fleet_signal is {settings['signal']!r}.", "Name one that a job can catch, such as USR1.")
    grace = _duration.seconds("2m" if settings["grace"] is None else settings["grace"], "fleet_grace")
    if grace > _LONGEST_GRACE:
        raise FleetError("fleet_grace is over an hour.", "Give the jobs that time in fleet_drain_timeout.")
    return {"signal": (found[1] or "") + found[2], "grace": grace}


def _share(settings: Mapping[str, Any], name: str) -> float:
    if not (found := re.fullmatch(r"(\d{1,3}(?:\.\d+)?) *%", str(settings[name]).strip())):
        raise FleetError(f"{PREFIX}{name} is {str(settings[name])!r}.", "Give a percentage with its sign, such as 15%.")
    return float(found[1]) / 100


def built_in_smoke_command(seconds: int) -> str:
    """The measuring is a process of its own, so that no crash or hang of ours fails a node."""
    check, measure = (
        (variables.COLLECTION / f"roles/fleet/files/gpu_{name}.py").read_text() for name in ("smoke", "speed")
    )
    measuring = shlex.join(["python3", "-c", measure, str(max(seconds // 2, 1))])
    return f"{shlex.join(['python3', '-c', check])} && {{ {measuring}; true; }} 2>/dev/null"


def _hooks(given: Mapping[str, Any]) -> dict[str, str]:
    hooks = {}
    for name, path in given.items():
        if name not in HOOKS:
            raise FleetError(f"fleet_hooks has no hook {name}.", f"Choose from {', '.join(HOOKS)}.")
        if is_set(path):
            hooks[name] = _task_file(f"The {name} hook", str(path))
    return hooks


def _task_file(what: str, given: str) -> str:
    path = os.path.abspath(os.path.expanduser(given))
    remedy = "Give the path of a YAML file that holds a list of tasks."
    if read_yaml(path, what, remedy).kind != "sequence":
        raise FleetError(f"{what} {path} is not a list.", remedy)
    return path
