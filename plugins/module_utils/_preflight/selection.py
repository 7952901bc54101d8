"""Which checks run, how the operator grades them, and the verdict."""

from __future__ import annotations

import difflib
from typing import Iterable, Mapping, Sequence

from .._errors import FleetError
from .findings import skipped
from .settings import Settings

# In the order in which the checks run and are reported.
GROUPS = {
    "gpu": (
        "driver",
        "driver_version",
        "gpu_count",
        "gpu_memory",
        "ecc",
        "row_remap",
        "retired_pages",
        "recovery_action",
        "xid",
        "pcie",
        "nvlink",
        "fabric_manager",
        "throttling",
        "temperature",
        "power_limit",
        "persistence",
        "compute_mode",
        "mig",
        "inforom",
        "vbios",
        "gpu_processes",
    ),
    "fabric": ("infiniband", "efa", "peermem", "acs"),
    "host": (
        "os",
        "sudo",
        "cpu",
        "memory",
        "disk",
        "workloads",
        "clock",
        "static_address",
        "name_resolution",
        "reach",
        "registry",
        "mounts",
        "storage_clients",
    ),
    "runtime": ("container_runtime", "nvidia_runtime"),
    "compare": ("baseline", "peers", "advertised"),
    "speed": ("gpu_speed", "link_speed"),
    "active": ("gpu_container", "dcgm_diag", "active_command"),
}
NAMES = tuple(name for members in GROUPS.values() for name in members)
_EXPANSIONS = {**{name: (name,) for name in NAMES}, **GROUPS, "all": NAMES}

# Each of these checks has nothing to do until the option of the same name, or the one given here, is set.
NEEDS_OPTION = {
    **{name: name for name in ("reach", "registry", "mounts", "storage_clients", "baseline", "active_command")},
    "gpu_container": "container_image",
    "dcgm_diag": "dcgm_level",
}
_FOR_CLUSTERS = ("sudo", "static_address", "name_resolution")


def expand(names: Iterable[str]) -> set[str]:
    return {member for name in names for member in _EXPANSIONS[name]}


def refuse_unknown(option: str, names: Iterable[str]) -> None:
    for name in names:
        if name not in _EXPANSIONS:
            close = difflib.get_close_matches(name, _EXPANSIONS, n=1)
            raise FleetError(
                f"{option} names {name!r}, which is no check or group.",
                (f"Did you mean {close[0]}? " if close else "")
                + f"Groups: all, {', '.join(GROUPS)}. Checks: {', '.join(NAMES)}.",
            )


def selected(settings: Settings) -> set[str]:
    """The checks that the operator named, or else those that the platform and the other options call for."""
    if settings.checks:
        return expand(settings.checks)
    names = set(NAMES) - {name for name, option in NEEDS_OPTION.items() if not getattr(settings, option)}
    if not settings.platform:
        names -= set(_FOR_CLUSTERS)
    if settings.platform not in ("kubernetes", "openpai") and not settings.container_runtime:
        names -= set(GROUPS["runtime"])
    return names


def will_run(name: str, settings: Settings) -> bool:
    return name in selected(settings) - expand(settings.skip)


def apply_options(checks: Iterable[Mapping[str, str]], settings: Settings) -> list[dict[str, str]]:
    """The checks as checks, skip and regrade leave them. Applying it twice changes nothing more."""
    wanted, unwanted = selected(settings), expand(settings.skip)
    # Widest first, so that a check's own grade beats its group's.
    by_width = sorted(settings.regrade, key=lambda name: -len(_EXPANSIONS[name]))
    grades = {member: settings.regrade[name] for name in by_width for member in _EXPANSIONS[name]}
    result = []
    for check in checks:
        name = check["name"]
        if name in wanted and name in unwanted:
            result.append(skipped("Skipped on request").as_check(name))
        elif name in wanted:
            is_problem = check["status"] in ("warn", "fail")
            result.append({**check, "status": grades.get(name, check["status"])} if is_problem else dict(check))
    return result


def verdict_of(checks: Iterable[Mapping[str, str]]) -> str:
    statuses = {check["status"] for check in checks}
    return next((status for status in ("fail", "warn") if status in statuses), "pass")


def blocking(checks: Sequence[Mapping[str, str]], settings: Settings) -> list[Mapping[str, str]]:
    """The checks that turn the node away under fail_on."""
    statuses = {"fail": ("fail",), "warn": ("fail", "warn"), "never": ()}[settings.fail_on]
    return [check for status in statuses for check in checks if check["status"] == status]
