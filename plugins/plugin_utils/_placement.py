"""Keeps OpenStack's credentials out of every log."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ..module_utils._errors import FleetError

_SECRET_KEY = re.compile(r"pass|secret|token$|api_?key|^code$", re.IGNORECASE)


def with_secrets(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with the passwords and tokens among them listed in `secrets`, which Ansible then masks."""
    found = dict(options)
    for name in ("cloud", "auth"):
        value = found.get(name)
        if not value or isinstance(value, Mapping):
            continue
        if name == "cloud" and isinstance(value, (str, int)) and not re.search(r"[{=]|:\s", str(value)):
            continue
        try:  # -e and k=v hand a dictionary over as text.
            found[name] = check_type_dict(value.strip() if isinstance(value, str) else value)
        except (TypeError, ValueError):
            raise FleetError(
                f"OpenStack's {name} is malformed.", "Give a dictionary, as in clouds.yaml, or a cloud's name."
            ) from None
    given = found.get("secrets") or []
    listed = given if isinstance(given, list) else [given]
    return {**found, "secrets": [*listed, *_secrets(found.get("cloud")), *_secrets(found.get("auth"))]}


def _secrets(settings: Any) -> Iterator[str]:
    for key, value in settings.items() if isinstance(settings, Mapping) else ():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif value and _SECRET_KEY.search(str(key)):
            yield str(value)
