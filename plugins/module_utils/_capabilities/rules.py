"""The built-in capabilities, and what is known of a model from its name alone. docs/capabilities.md lists both."""

from __future__ import annotations

from typing import Any, NamedTuple

_INSTINCT = ["mi100", "mi210", "mi250", "mi250x", "mi300x", "mi325x"]
_TRAINIUM = ["trainium", "trainium2", "trainium3"]
_WITH_MIG = ["a30", "a100", "a800", "h20", "h100", "h200", "h800", "gh200", "b200", "gb200", "b300", "gb300"]
_GAUDI = ["gaudi", "gaudi2", "gaudi3"]
_INFERENTIA = ["inferentia", "inferentia2"]

# A device has a capability if it meets every condition of one of its rules.
BUILT_IN: dict[str, list[dict[str, Any]]] = {
    "inference": [{"kind": ["gpu", "npu", "fpga"]}],
    "training": [{"compute_capability": 7.0, "memory_gib": 30}, {"model": ["v100", *_INSTINCT, *_GAUDI, *_TRAINIUM]}],
    "bf16": [{"compute_capability": 8.0}, {"model": [*_INSTINCT, *_GAUDI, *_TRAINIUM, *_INFERENTIA]}],
    "fp8": [
        {"compute_capability": 8.9},
        {"model": ["mi300x", "mi325x", "gaudi2", "gaudi3", "inferentia2", *_TRAINIUM]},
    ],
    "nvlink": [{"nvlink": True}],
    "mig": [{"model": _WITH_MIG}, {"mig": True}],
    "dl_temporal": [{"kind": "gpu"}],
    "dl_spatial": [{"kind": "fpga"}],
}


class Nominal(NamedTuple):
    kind: str
    vendor: str
    compute_capability: float | None = None
    # Of the smallest variant, as its driver reports it.
    memory_gib: int | None = None


_NVIDIA = {
    "k80": (3.7, 11),
    "p100": (6.0, 12),
    "v100": (7.0, 16),
    "t4": (7.5, 15),
    "a30": (8.0, 24),
    "a100": (8.0, 40),
    "a800": (8.0, 40),
    "a10": (8.6, 22),
    "a10g": (8.6, 22),
    "a40": (8.6, 45),
    "l4": (8.9, 22),
    "l40": (8.9, 45),
    "l40s": (8.9, 45),
    "h100": (9.0, 80),
    "h800": (9.0, 80),
    "h20": (9.0, 96),
    "h200": (9.0, 140),
    "gh200": (9.0, 96),
    "b200": (10.0, 179),
    "gb200": (10.0, 185),
    "b300": (10.3, 268),
    "gb300": (10.3, 268),
}
NOMINAL = {
    **{model: Nominal("gpu", "nvidia", *facts) for model, facts in _NVIDIA.items()},
    **dict.fromkeys(_INSTINCT, Nominal("gpu", "amd")),
    **dict.fromkeys(_GAUDI, Nominal("npu", "habana")),
    **dict.fromkeys([*_TRAINIUM, *_INFERENTIA], Nominal("npu", "aws")),
}
