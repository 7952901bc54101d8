"""Checks JSON against botocore's service model: also the maximums, patterns and enums that a client lets pass."""

import re
from functools import cache

import botocore.loaders
from botocore.model import ServiceModel

_TYPES = {"structure": dict, "map": dict, "list": list, "string": str, "boolean": bool, "integer": int, "long": int}


@cache
def model():
    return ServiceModel(botocore.loaders.Loader().load_service_model("sagemaker", "service-2"))


def violations(value, shape, path=""):
    if not isinstance(value, _TYPES.get(shape.type_name, int | float)):
        yield f"{path} is not a {shape.type_name}"
        return
    limits = shape.metadata
    size = len(value) if isinstance(value, str | list | dict) else value
    if not limits.get("min", size) <= size <= limits.get("max", size):
        yield f"{path} is outside {limits.get('min')} to {limits.get('max')}"
    if "enum" in limits and value not in limits["enum"]:
        yield f"{path} cannot be {value}"
    # Python has no Unicode classes such as \p{L}.
    pattern = limits.get("pattern", ".*").replace(r"\p{L}", r"\w").replace(r"\p{N}", r"\d").replace(r"\p{Z}", " ")
    if isinstance(value, str) and not re.fullmatch(pattern, value, re.DOTALL):
        yield f"{path} does not match {pattern}"
    if shape.type_name == "list":
        for item in value:
            yield from violations(item, shape.member, f"{path}[]")
    if shape.type_name == "structure":
        yield from (f"{path}.{name} is missing" for name in shape.required_members if name not in value)
        for name, item in value.items():
            if name in shape.members:
                yield from violations(item, shape.members[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is unknown"
