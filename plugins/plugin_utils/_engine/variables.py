"""The fleet_* variables, as the role `fleet` and the platforms declare them."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

COLLECTION = Path(__file__).resolve().parents[3]
_OF_PLATFORMS = COLLECTION / "plugins/plugin_utils/_platforms/variables"
FILES = {"fleet": COLLECTION / "roles/fleet/meta/argument_specs.yml"}
FILES.update({path.stem: path for path in sorted(_OF_PLATFORMS.glob("*.yml"))})
PREFIX = "fleet_"
# The entry points of an argument spec: variables of the cluster, and variables that may differ by host.
CLUSTER, HOST = "main", "inspect"


@cache
def _entry_points(owner: str) -> dict[str, Any]:
    return dict(yaml_load(FILES[owner].read_text())["argument_specs"]) if owner in FILES else {}


def spec(owner: str, scope: str) -> dict[str, dict[str, Any]]:
    return {
        name: {key: value for key, value in option.items() if key != "description"}
        for name, option in _entry_points(owner).get(scope, {}).get("options", {}).items()
    }


@cache
def every_spec(scope: str) -> dict[str, dict[str, Any]]:
    return {name: option for owner in FILES for name, option in spec(owner, scope).items()}
