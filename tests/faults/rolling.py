"""Kills a roll through two nodes, with room for one, at each of its steps."""

import time
import uuid
from functools import partial

from .site import boot_id, changes_of
from .standings import CLOSED, those


def cases(site):
    changes = changes_of(_roll(site, lambda asked: None))
    site.come_to_rest("repair")
    site.end_states["repair"] = site.described()
    # The second node's steps are the first one's again.
    numbers = [*range(1, changes.index("Open the nodes") + 2), len(changes)]
    found = {f'kill after "{changes[n - 1]}" ({n})': partial(_kill, after=n) for n in numbers}
    found["kill during the reboot"] = _kill_during_the_reboot
    return {**found, **({"kill after a booking": _kill_after_a_booking} if site.books else {})}


def _kill(site, _random, _stage, after):
    def interrupt(asked):
        assert site.start("repair", after=after, **asked).finish(succeeds=False).process.returncode < 0

    _roll(site, interrupt)


def _kill_during_the_reboot(site, random, _stage):
    def interrupt(asked):
        play = site.start("repair", **asked)
        play.wait_for(" : Reboot]")
        time.sleep(random.uniform(1, 3))
        play.kill()

    _roll(site, interrupt)


def _kill_after_a_booking(site, _random, _stage):
    def interrupt(asked):
        asked["fleet_window"] = time.strftime("%F %H:%M UTC", time.gmtime(time.time() + 90))
        site.start("repair", after=1, **asked).finish(succeeds=False)
        assert site.leftovers()

    _roll(site, interrupt)


def _roll(site, interrupt):
    nodes = [site.members[1], site.node]
    asked = {"fleet_nodes": nodes, "fleet_reason": uuid.uuid4().hex[:8], "fleet_max_unavailable": 1}
    asked.update(site.one_budget)
    started, boots = time.time(), [list(map(boot_id, nodes))]
    interrupt(asked)
    time.sleep(5)  # For a reboot that has been ordered.
    boots.append(list(map(boot_id, nodes)))
    play = site.run("repair", **asked)
    boots.append(list(map(boot_id, nodes)))
    assert [len(set(ids)) for ids in zip(*boots, strict=True)] == [2, 2], f"Not one reboot each: {boots}"
    site.note_reboot()
    moments = site.standings.between(started, time.time())
    assert not any(set(those(CLOSED, moment)) >= set(nodes) for moment in moments), "Both nodes were out at once."
    return play
