"""Sends the control node's pynvml along with a module, so that nodes need nothing installed."""

from __future__ import annotations

import importlib.util
from pathlib import Path

from ...module_utils._nvml.survey import pack_bindings


def packed_pynvml() -> str | None:
    """The whole file, licence notice included. None leaves the node to use its own copy or report the lack."""
    spec = importlib.util.find_spec("pynvml")
    # An unrelated package of the same name is a folder, and cannot travel as one file.
    if spec is None or spec.origin is None or spec.submodule_search_locations:
        return None
    return pack_bindings(Path(spec.origin).read_bytes())
