"""Runs work that may block in the kernel for ever, such as a call into a hung driver or a dead NFS mount."""

from __future__ import annotations

import os
import signal
import time
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from typing import Callable, Generic, Iterable, NoReturn, TypeVar

T = TypeVar("T")


@dataclass
class Harvest(Generic[T]):
    """What the child produced, and why it stopped early, if it did."""

    items: list[T] = field(default_factory=list)
    interruption: str = ""


def harvest(work: Callable[[], Iterable[T]], timeout: float) -> Harvest[T]:
    """Collect what work yields in a child process, for at most timeout seconds."""
    receiver, sender = Pipe(duplex=False)
    # multiprocessing.Process would join the child at exit, and a child in uninterruptible sleep never ends.
    pid = os.fork()
    if pid == 0:
        _produce(work, sender)
    sender.close()
    result: Harvest[T] = Harvest()
    deadline = time.monotonic() + timeout
    with receiver:
        try:
            while receiver.poll(max(0, deadline - time.monotonic())):
                finished, payload = receiver.recv()
                if finished:
                    result.interruption = payload
                    break
                result.items.append(payload)
            else:
                os.kill(pid, signal.SIGKILL)
                result.interruption = f"gave no answer in {timeout:g} s"
        except EOFError:
            result.interruption = "crashed"
    os.waitpid(pid, os.WNOHANG)
    return result


def _produce(work: Callable[[], Iterable[T]], sender: Connection) -> NoReturn:
    try:
        # A stuck child that held Ansible's output open would hang the task.
        null = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(null, stream)
        for item in work():
            sender.send((False, item))
        sender.send((True, ""))
    except Exception as error:
        sender.send((True, f"raised {error!r}"))
    finally:
        os._exit(0)
