"""Reads fleet_notify. No file of the run may hold it, so each task that sends reads it anew."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ansible.errors import AnsibleError
from ansible.module_utils.common.yaml import yaml_load
from yaml import YAMLError

from ...module_utils._errors import FleetError
from .._action import is_set
from .._engine.context import SECRET, Context

# A URL can hold commas and spaces, so one ends only with its line or where the next begins.
_BETWEEN = re.compile(r"[,\s]*\n[,\s]*|[,\s]+(?=[a-z][a-z0-9]*://)", re.IGNORECASE)
_NO_LIST = FleetError(f"{SECRET} is no list of URLs.", "Give a list, or text with one URL on each line.")


def read(context: Context, hosts: Sequence[str]) -> list[str]:
    try:
        found = (layer[SECRET] for layer in context.layers(*hosts) if SECRET in layer)
        return _parse(next(filter(is_set, found), ""))
    except AnsibleError:  # Its message may quote the value.
        raise FleetError(f"{SECRET} has no value.", "Check the variables and the vault that it uses.") from None


def _parse(given: object) -> list[str]:
    if isinstance(given, str) and re.match(r"\s*(\[|- )", given):
        try:
            given = yaml_load(str(given))
        except YAMLError:
            raise _NO_LIST from None
    if isinstance(given, str):
        given = _BETWEEN.split(given.lstrip("\ufeff").strip())
    if not isinstance(given, (list, tuple)) or any(isinstance(url, (Mapping, list)) for url in given):
        raise _NO_LIST
    return [str(url).strip() for url in given if is_set(url)]
