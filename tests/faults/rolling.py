"""Kills a roll through two nodes, with room for one, at each of its steps."""

import re
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from functools import partial

from lab.fleetlab.machine import LabError, wait_until

from .site import sh


def cases(site):
    changes = re.findall(r"^Change \d+: (.*)", _roll(site, lambda asked: None).output, re.MULTILINE)
    # The second node's steps are the first one's again.
    numbers = [*range(1, changes.index("Open the nodes") + 2), len(changes)]
    found = {f'kill after "{changes[n - 1]}" ({n})': partial(_kill, after=n) for n in numbers}
    found["kill during the reboot"] = _kill_during_the_reboot
    return {**found, **({"kill after a booking": _kill_after_a_booking} if site.books else {})}


def _kill(site, _random, _workflow, after):
    def interrupt(asked):
        assert site.start("repair", kill_after=after, **asked).finish(succeeds=False).process.returncode < 0

    _roll(site, interrupt)


def _kill_during_the_reboot(site, random, _workflow):
    def interrupt(asked):
        play = site.start("repair", **asked)
        play.wait_for(" : Reboot]")
        time.sleep(random.uniform(1, 3))
        play.kill()

    _roll(site, interrupt)


def _kill_after_a_booking(site, _random, _workflow):
    def interrupt(asked):
        asked["fleet_window"] = time.strftime("%F %H:%M UTC", time.gmtime(time.time() + 90))
        site.start("repair", kill_after=1, **asked).finish(succeeds=False)
        assert site.leftovers()

    _roll(site, interrupt)


def _roll(site, interrupt):
    nodes = [site.members[1], site.node]
    asked = {"fleet_nodes": nodes, "fleet_reason": uuid.uuid4().hex[:8], "fleet_max_unavailable": 1}
    asked.update(site.one_budget)
    boots = [_boots(nodes)]
    with _watching_the_budget(site, nodes):
        interrupt(asked)
        time.sleep(5)  # For a reboot that has been ordered.
        boots.append(_boots(nodes))
        play = site.run("repair", **asked)
    boots.append(_boots(nodes))
    assert [len(set(ids)) for ids in zip(*boots, strict=True)] == [2, 2], f"Not one reboot each: {boots}"
    return play


def _boots(nodes):
    def read(node):
        with suppress(LabError):
            return sh(node, "systemctl is-active -q ssh.socket ssh && cat /proc/sys/kernel/random/boot_id")
        return None

    return [wait_until(partial(read, node), f"{node} to be up") for node in nodes]


@contextmanager
def _watching_the_budget(site, nodes):
    both_out, done = [], threading.Event()

    def watch():
        while not done.wait(0.5):
            if site.closed_nodes() >= set(nodes):
                both_out.append(time.strftime("%T"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert not both_out, f"Both nodes were out at {both_out[0]}."
