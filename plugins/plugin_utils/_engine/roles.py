"""What the collection's roles declare: their variables, and the steps that they supply."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

FOLDER = Path(__file__).resolve().parents[3] / "roles"
PREFIX = "fleet_"
# The entry points of an argument spec: variables of the cluster, and variables that may differ by host.
CLUSTER, HOST = "main", "inspect"


def platforms() -> list[str]:
    return sorted(path.parents[1].name for path in FOLDER.glob("*/tasks/survey.yml"))


def supplier(roles: Iterable[str], step: str) -> str | None:
    return next((role for role in roles if step in _task_files(role)), None)


@lru_cache
def _task_files(role: str) -> set[str]:
    return {path.stem for path in (FOLDER / role / "tasks").glob("*.yml")}


@lru_cache
def _entry_points(role: str) -> dict[str, Any]:
    return dict(yaml_load((FOLDER / role / "meta/argument_specs.yml").read_text())["argument_specs"])


def spec(role: str, scope: str) -> dict[str, dict[str, Any]]:
    return {
        name: {key: value for key, value in option.items() if key != "description"}
        for name, option in _entry_points(role).get(scope, {}).get("options", {}).items()
        if name.startswith(PREFIX)  # The other playbooks' roles have variables of their own, passwords among them.
    }


@lru_cache
def every_spec(scope: str) -> dict[str, dict[str, Any]]:
    """Of all roles, since only its survey tells which others a platform builds on."""
    names = sorted(path.parents[1].name for path in FOLDER.glob("*/meta/argument_specs.yml"))
    return {name: option for role in names for name, option in spec(role, scope).items()}
