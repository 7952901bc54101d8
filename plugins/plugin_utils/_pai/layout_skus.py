"""Checks a new machine sku against the shape that the layout's generation takes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError

_COUNT = (r"[1-9][0-9]{0,8}", "a whole number above 0", int)
_TEXT = (r"[ -~]+", "text", str)
_QUANTITY = (r"[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])", "a quantity such as 220Gi", str)
_CURRENT = {
    "mem": _QUANTITY,
    "cpu": {"vcore": _COUNT},
    "computing-device": {"type": _TEXT, "model": _TEXT, "count": _COUNT},
}
_OLD = {"mem": _COUNT, "cpu": {"vcore": _COUNT}, "gpu": {"type": _TEXT, "count": _COUNT}, "os": _TEXT}
_OPTIONAL = ("computing-device", "gpu", "os")


def checked(name: str, definition: Any, generation: str) -> Any:
    """The definition, with numbers that came as text made numbers."""
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise FleetError(f"{name!r} is not a name for a sku.", "Use letters, digits and hyphens.")
    return _conform(definition, _CURRENT if generation == "C" else _OLD, f"skus.{name}")


def _conform(value: Any, shape: Any, where: str) -> Any:
    if isinstance(shape, tuple):
        pattern, wanted, convert = shape
        if not isinstance(value, (str, int)) or not re.fullmatch(pattern, str(value)):
            raise FleetError(f"{where} must be {wanted} in this layout.", "Correct it.")
        return convert(value)
    remedy = f"This layout takes: {', '.join(shape)}."
    if not isinstance(value, Mapping):
        raise FleetError(f"{where} is not a mapping.", remedy)
    for key in value.keys() - shape.keys():
        raise FleetError(f"{where} has the unknown key {key}.", remedy)
    for key in sorted(shape.keys() - value.keys() - set(_OPTIONAL)):
        raise FleetError(f"{where} lacks {key}.", remedy)
    return {str(key): _conform(item, shape[key], f"{where}.{key}") for key, item in value.items()}
