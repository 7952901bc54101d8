"""Says what Ansible's errors about privilege escalation really mean."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._errors import FleetError

# With nothing after the colon the host has not said a word, so it is not sudo that hangs.
_SILENT = re.compile(r"Timeout \((\d+)s\) waiting for privilege escalation prompt:\s*$")
_PASSWORD = re.compile(r"(Missing|Incorrect) \S+ password")


def silence(message: str) -> str:
    found = _SILENT.search(message)
    return f"it has not answered for {found[1]} s" if found else ""


@contextmanager
def in_plain_words() -> Iterator[None]:
    try:
        yield
    except AnsibleError as error:
        if why := silence(str(error)):
            raise AnsibleConnectionFailure(why) from None
        if found := _PASSWORD.search(str(error)):
            remedy = "Give --ask-become-pass, or let that user run sudo with no password."
            raise FleetError(f"{found[0]}.", remedy, lasting=True) from None
        raise
