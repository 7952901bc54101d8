"""Two workflows on the node at once. Either may fail, but no job may suffer, and each must tell the truth."""

import itertools
import time
from functools import partial

from .site import boot_id
from .standings import ABSENT, OPEN

_WORKFLOWS = ("drain", "remove", "repair", "resume", "sweep in")


def cases(site):
    site.end_states["pair"] = site.described()
    pairs = [*itertools.combinations(_WORKFLOWS, 2), ("add", "remove"), ("add", "drain")]
    # Neither of these would find anything to do.
    pairs.remove(("resume", "sweep in"))
    return {" beside ".join(pair): partial(_side_by_side, pair=pair) for pair in pairs}


def _side_by_side(site, random, _stage, pair):
    if "add" in pair:
        site.run("remove")
        assert not (problems := site.false_summaries()), problems
        site.move_on("remove")
    boot = boot_id(site.node)
    # Some find work only once the other has begun.
    first, second = pair if pair[0] == "add" or pair[1] in ("resume", "sweep in") else random.sample(pair, 2)
    plays = [site.start(first)]
    if first == "add" or second in ("resume", "sweep in"):
        plays[0].wait_for("Change 1")
    time.sleep(random.uniform(0, 8 if first == "repair" else 2))
    plays.append(site.start(second))
    for play in plays:
        play.finish(succeeds=None)
    if any("repaired" in play.outcomes.values() for play in plays):
        assert boot_id(site.node) != boot, "The node is called repaired, and has not rebooted."
        site.note_reboot()
    _bring_back(site)


def _bring_back(site):
    """As the operator would."""
    time.sleep(1)
    if site.standings.of(site.node) == ABSENT or "remove" in (told.play.report["workflow"] for told in site.told):
        site.run("remove", fleet_take_over=True)
        assert not (harm := site.harm_to_jobs()), harm
        site.unproven_since = time.time()
        site.run("add")
    elif site.standings.of(site.node) != OPEN:
        resumed = site.run("resume", fleet_take_over=True).report["nodes"][site.node]
        if "publish_capabilities" in resumed["next_step"]:
            site.run("unpublish")  # It publishes by the usual rules.
