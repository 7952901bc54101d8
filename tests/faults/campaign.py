"""Which faults meet which profile, and the loop that tries them."""

import itertools
import subprocess
import time
import traceback
from contextlib import contextmanager
from functools import partial
from random import Random

from lab import bmc
from lab.fleetlab.machine import LabError

from . import cases, pairs, rolling
from .conductor import ConductorSite
from .kubernetes import KubernetesSite, OpenpaiSite
from .slurm import HyperPodSite, SlurmSite
from .stages import TOURS

PROGRAMMES = {
    "slurm-static": (SlurmSite, ("membership", "disks", "others", "capabilities", "roll")),
    "slurm24": (SlurmSite, ("membership", "maintenance", "sweep", "benchmark", "scaling", "pairs", "crashes")),
    "slurm-site": (SlurmSite, ("membership", "maintenance", "crashes")),
    "slurm26": (SlurmSite, ("membership",)),
    "kubernetes": (KubernetesSite, ("membership", "disks", "others", "maintenance", "sweep", "pairs", "roll")),
    "openpai": (OpenpaiSite, ("membership", "disks")),
    "hyperpod": (HyperPodSite, ("membership",)),
    "conductor": (ConductorSite, ("membership", "maintenance")),
}
_UNDISTURBED = ("undisturbed", lambda site, _random, stage: site.run(stage))


def _after_each_change(fault, words, site, stage):
    changes = enumerate(site.changes[stage], 1)
    return {f'{words} after "{step}" ({number})': partial(fault, after=number) for number, step in changes}


def _disks(site, stage):
    hosts = [host for host in site.edited_folders if stage == "add" or host != site.node]
    return {f"full disk on {host}": partial(cases.full_disk, host=host) for host in hosts}


def _others(_site, stage):
    in_removal = (
        *(cases.controller_restart, cases.dropped_ssh, cases.node_cut_off, cases.admin_resumes_the_node),
        *(cases.two_drains_with_room_for_one, cases.control_remove_by_runbook, cases.control_false_summary),
    )
    found = (cases.two_runs_at_once, *(in_removal if stage == "remove" else [cases.control_add_by_hand]))
    return {case.__name__.replace("_", " "): case for case in found}


# Faults of a removal and an add. The other tours are killed after each change.
_IN_MEMBERSHIP = {
    "disks": _disks,
    "others": _others,
    "crashes": partial(_after_each_change, cases.controller_crash, "slurmctld is killed"),
}


class Campaign:
    def __init__(self, site, only, is_sample):
        self.site, self.only, self.is_sample = site, only, is_sample
        self.held = 0

    def run(self, tours):
        """It stops at the first broken promise, which leaves the cluster in no known state."""
        if not self._learn("add") or not all(map(self._tour, tours)):
            return False
        assert self.held, "No case has such a name."
        print(f"{self.held} cases held. {len(self.site.traffic.find('done'))} jobs ran meanwhile.")
        return True

    def _learn(self, stage):
        return self._attempt(stage, "undisturbed", lambda site, _random, _stage: site.learn(stage))

    def _tour(self, name):
        if name == "pairs":
            return self._each([("pair", pairs.cases(self.site))])
        if name == "roll":
            return self._each([("repair", rolling.cases(self.site))])
        stages = TOURS["membership" if name in _IN_MEMBERSHIP else name]
        faults = _IN_MEMBERSHIP.get(name, partial(_after_each_change, cases.kill, "kill"))
        with self._standby(name == "scaling"):
            is_known = self.site.changes.keys() >= set(stages) or all(map(self._learn, stages))
            return is_known and self._each([(stage, faults(self.site, stage)) for stage in stages])

    @contextmanager
    def _standby(self, is_needed):
        if not is_needed:
            yield
            return
        with bmc.standby(self.site.cluster.scratch, self.site.node) as self.site.arguments:
            yield
        self.site.arguments = ()

    def _each(self, by_stage):
        chosen = [self._choose(stage, found) for stage, found in by_stage]
        return all(
            self._attempt(stage, name, case)
            for lap in itertools.zip_longest(*chosen, fillvalue=_UNDISTURBED)
            for (stage, _), (name, case) in zip(by_stage, lap, strict=True)
        )

    def _choose(self, stage, found):
        if self.is_sample:
            return [Random(f"{self.site.seed} {stage}").choice(list(found.items()))]
        return [(name, case) for name, case in found.items() if any(part in f"{stage}: {name}" for part in self.only)]

    def _attempt(self, stage, name, case):
        """Print the verdict, and return whether the promises held."""
        site, started = self.site, time.monotonic()
        try:
            site.prepare(stage)
            case(site, Random(f"{site.seed} {stage} {name}"), stage)
            site.come_to_rest(stage)
            problems = site.audit(stage)
        except (AssertionError, LabError, subprocess.TimeoutExpired):
            problems = [traceback.format_exc()[-6000:]]
        print(f"{'FAILED' if problems else 'ok':6} {time.monotonic() - started:3.0f} s  {stage}: {name}")
        if problems:
            print(*problems, *(f"A run printed {told.play.folder}/output." for told in site.told), sep="\n")
            return False
        site.move_on(stage)
        self.held += name != "undisturbed"
        return True
