"""The steps that can end work or harm a machine. None is due until the guard has passed its node."""

from __future__ import annotations

# These change the machine itself, so a few hosts at a time take the guard and then the act.
ON_THE_MACHINE = ("before_join", "prepare", "start", "repair_tasks", "reboot", "power_off", "stop", "hand_over")
# These need the right machine, and an empty one. The others need only a node that is still ours.
NEED_EMPTY = ("repair_tasks", "reboot", "power_off", "stop", "hand_over", "replace", "withdraw", "leave", "forget")
ALL = (*ON_THE_MACHINE, "force", "replace", "withdraw", "leave", "forget")

# The guard's two halves, each a step named ACT:HALF.
MACHINE, CLUSTER = "machine", "cluster"
