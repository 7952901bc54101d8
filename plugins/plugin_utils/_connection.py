"""Says what Ansible's errors about privilege escalation really mean."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._errors import FleetError

_SILENT = re.compile(r"Timeout \((\d+)s\) waiting for privilege escalation prompt")
_PASSWORD = re.compile(r"(Missing|Incorrect) \S+ password")


@contextmanager
def in_plain_words(action: ActionBase) -> Iterator[None]:
    try:
        yield
    except AnsibleError as error:
        if found := _SILENT.search(str(error)):
            _require_an_answer(action)
            raise FleetError(
                f"{_host(action)} answers over SSH, but its sudo has hung for {found[1]} s.",
                "It most often waits for DNS or LDAP. Fix that, then run again.",
            ) from None
        if found := _PASSWORD.search(str(error)):
            remedy = "Give --ask-become-pass, or let your user run sudo there with no password."
            raise FleetError(f"{found[0]} on {_host(action)}.", remedy, lasting=True) from None
        raise


def _require_an_answer(action: ActionBase) -> None:
    """A host that has died is as silent as a sudo that hangs, and only the first may be taken for unreachable."""
    action._connection.reset()  # A connection that is shared outlives the machine at its other end.
    action._low_level_execute_command("true", sudoable=False)


def _host(action: ActionBase) -> str:
    return str(action._task.delegate_to or action.task_vars["inventory_hostname"])
