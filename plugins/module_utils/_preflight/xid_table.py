"""What each Xid means for a node, after the actions in NVIDIA's Xid catalog. The option xids overrides it.

fail:  the hardware is at fault.
reset: fails until the driver says that the GPU needs no recovery, and then warns.
warn:  the GPU goes on working. Unlisted Xids warn too.
pass:  an application's own error.
"""

from __future__ import annotations

NVLINK_EVENTS = range(144, 151)
ROW_REMAPPED = 63
RECOVERY_ACTION_CHANGED = 154

_BY_GRADE = {
    "fail": (48, 54, 64, 74, 79, 95, 140, 171, 172),
    "reset": (46, 62, 109, 110, 119, 120, 136, 143, 151, 155, 156, 158),
    "warn": (63, 92, 93, 94, 121, 137, 157, 160, 161),
    "pass": (
        *(8, 11, 13, 25, 31, 32, 39, 40, 41, 43, 45, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 88, 89, 139),
        *range(82, 87),
        *range(96, 106),
        *range(126, 136),
    ),
}
GRADES = {code: grade for grade, codes in _BY_GRADE.items() for code in codes}

MEANINGS = {
    48: "double-bit ECC error",
    54: "auxiliary power is not connected",
    62: "micro-controller halt",
    63: "memory was remapped",
    64: "memory could not be remapped",
    74: "NVLink error",
    79: "fell off the bus",
    92: "many single-bit ECC errors",
    94: "contained memory error",
    95: "uncontained memory error",
    109: "context switch timeout",
    119: "GSP timeout",
    120: "GSP error",
    140: "unrecovered ECC error",
    **dict.fromkeys(NVLINK_EVENTS, "NVLink error"),
    154: "the driver asked for recovery",
}
