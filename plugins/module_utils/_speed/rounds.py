"""The options that the modules slurm_trials and kubernetes_trials share. Each run of one is a round of jobs."""

from __future__ import annotations

from typing import Any

OPERATIONS = ["hold", "measure", "across", "release"]
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "operation": {"type": "str", "required": True, "choices": OPERATIONS},
    "attempt": {"type": "str", "required": True},
    "nodes": {"type": "list", "elements": "str", "default": []},
    "sets": {"type": "list", "elements": "list", "default": []},
    "speeds": {"type": "dict", "default": {}},
    "command": {"type": "str", "required": True},
    "timeout": {"type": "int", "default": 300},
    "acceptance_command": {"type": "str"},
    "acceptance_timeout": {"type": "int", "default": 600},
    "acceptance_floor": {"type": "float"},
}
