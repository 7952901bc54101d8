"""Hands messages to Apprise, so that nothing it says or does can show a URL or hold up the run."""

from __future__ import annotations

import hashlib
import logging
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from ...module_utils._errors import FleetError
from .messages import Message

SECONDS = 15


@dataclass(frozen=True, repr=False)
class Destination:
    position: int
    # What the notes know it by: too little of a digest to test a guess at the URL with.
    tag: str
    apprise: Any


def destinations(urls: Sequence[str]) -> list[Destination]:
    with _unlogged():
        found = [_destination(position, url) for position, url in enumerate(urls, 1)]
    return list({one.tag: one for one in found}.values())


def _destination(position: int, url: str) -> Destination:
    try:
        import apprise

        # Its own time limit takes a thread, which a Python that is exiting cannot start.
        asset = apprise.AppriseAsset(async_mode=False, service_timeout=0, interpret_emojis=False)
    except (ImportError, AttributeError):
        raise FleetError(
            "fleet_notify needs Apprise 2.4 or newer on the control node.", "Run: pip install --upgrade apprise"
        ) from None
    service = None
    with suppress(Exception):  # Any of them may quote the URL.
        service = apprise.Apprise.instantiate(url, asset)
    if service is None:
        raise FleetError(
            f"Apprise does not take URL {position} of fleet_notify.",
            "Try it with apprise --dry-run, which says what is wrong with it or which library it needs.",
        )
    if not service.verify_certificate:
        raise FleetError(
            f"URL {position} of fleet_notify turns the check of certificates off.",
            "Drop its verify=, and name your CA's file in the environment variable REQUESTS_CA_BUNDLE.",
        )
    return Destination(position, hashlib.sha256(url.encode()).hexdigest()[:5], apprise.Apprise(service, asset=asset))


@contextmanager
def _unlogged() -> Iterator[None]:
    """Ansible's log_path takes in every library's log."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def deliver(messages: Mapping[Destination, Message]) -> list[Destination]:
    """Return those that got theirs. Each has a process, as a thread that hangs could not be ended."""
    children = {}
    for destination, message in messages.items():
        with suppress(OSError, RuntimeError):
            children[destination] = os.fork() or _send_and_exit(destination, message)
    return [destination for destination, child in children.items() if os.waitpid(child, 0)[1] == 0]


def _send_and_exit(destination: Destination, message: Message) -> NoReturn:
    is_sent = False
    try:
        for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(SECONDS)
        logging.disable()
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        is_sent = bool(destination.apprise.notify(message.body, message.title, message.level, body_format="text"))
    finally:
        os._exit(not is_sent)
