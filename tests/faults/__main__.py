import argparse
import itertools
import subprocess
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path
from random import Random

from lab.driver import connect
from lab.fleetlab.machine import PROFILE_FILE, LabError

from . import cases, rolling
from .kubernetes import KubernetesSite, OpenpaiSite
from .slurm import HyperPodSite, SlurmSite

SITES = {"kubernetes": KubernetesSite, "openpai": OpenpaiSite, "hyperpod": HyperPodSite}
# The others get only the kills and the controller's restart.
DISTURBED = ("slurm-static", "kubernetes", "openpai")
ROLLED = ("slurm-static", "kubernetes")
WORKFLOWS = ("add", "remove")


def kills(site, workflow):
    return {
        f'kill after "{task}" ({number})': partial(cases.kill, after=number)
        for number, task in enumerate(site.changes[workflow], 1)
    }


def disturbances(site, workflow):
    if PROFILE_FILE.read_text() not in DISTURBED:
        return {"controller restart": cases.controller_restart} if workflow == "remove" else {}
    found = {f"full disk on {host}": partial(cases.full_disk, host=host) for host in site.edited_folders}
    if workflow == "remove":
        found = {name: case for name, case in found.items() if site.node not in name}
    if isinstance(site, OpenpaiSite):
        return found
    in_removal = (
        *(cases.controller_restart, cases.dropped_ssh, cases.node_cut_off, cases.admin_resumes_the_node),
        *(cases.two_drains_with_room_for_one, cases.control_remove_by_runbook),
    )
    more = (cases.two_runs_at_once, *(in_removal if workflow == "remove" else [cases.control_add_by_hand]))
    return {**found, **{case.__name__.replace("_", " "): case for case in more}}


def choose(site, workflow, options):
    if options.sample:
        return [Random(f"{options.seed} {workflow}").choice(list(kills(site, workflow).items()))]
    every = {**kills(site, workflow), **disturbances(site, workflow)}
    return [(name, case) for name, case in every.items() if any(part in f"{workflow}: {name}" for part in options.only)]


def attempt(site, workflow, name, case):
    """Print the verdict, and return whether the promises held."""
    started = time.monotonic()
    try:
        case(site, Random(f"{site.seed} {workflow} {name}"), workflow)
        site.come_to_rest(workflow)
        problems = site.audit(workflow)
    except (AssertionError, LabError, subprocess.TimeoutExpired):
        problems = [traceback.format_exc()[-6000:]]
    print(f"{'FAILED' if problems else 'ok':6} {time.monotonic() - started:3.0f} s  {workflow}: {name}")
    if problems:
        print(*problems, f"Its last run printed {site.last_play.folder}/output.", sep="\n")
    elif workflow == "remove":
        site.forget_node()
    return not problems


def roll(site, options):
    if not any(part in "repair: kill " or part.startswith("repair") for part in options.only):
        return []
    site.run("add")
    site.come_to_rest("add")
    found = rolling.cases(site).items()
    site.come_to_rest("repair")
    site.end_states["repair"] = site.described()
    return [(name, case) for name, case in found if any(part in f"repair: {name}" for part in options.only)]


def campaign(site, options):
    for workflow in WORKFLOWS:
        site.learn(workflow)
    assert not (problems := site.audit("remove")), problems
    site.forget_node()
    undisturbed = ("undisturbed", lambda site, _random, workflow: site.run(workflow))
    chosen = [choose(site, workflow, options) for workflow in WORKFLOWS]
    for pair in itertools.zip_longest(*chosen, fillvalue=undisturbed):
        for workflow, (name, case) in zip(WORKFLOWS, pair, strict=True):
            if not attempt(site, workflow, name, case):
                return False
    if PROFILE_FILE.read_text() in ROLLED and not options.sample:
        chosen.append(roll(site, options))
        if not all(attempt(site, "repair", name, case) for name, case in chosen[-1]):
            return False
    assert any(chosen), "No case has such a name."
    print(f"{sum(map(len, chosen))} cases held. {len(site.traffic.find('done'))} jobs ran meanwhile.")
    return True


def main():
    parser = argparse.ArgumentParser(prog="python -m faults")
    parser.add_argument("--seed", type=int, default=1, help="chooses the jobs' lengths, the pauses and the sample")
    parser.add_argument("--sample", action="store_true", help="only one kill in each workflow")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the cases with this in their names")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    profile = PROFILE_FILE.read_text()
    print(f"Faults on {profile}, with seed {options.seed}:")
    cluster = connect(Path(tempfile.mkdtemp(prefix="gpufleet-faults-")))
    return campaign(SITES.get(profile, SlurmSite)(cluster, options.seed), options)


sys.exit(not main())
