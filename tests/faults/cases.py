"""The faults. Each finishes its stage in the end, with the command that the fault met."""

import time
from contextlib import contextmanager, suppress

from lab.fleetlab.hosts import Host
from lab.fleetlab.machine import LabError, run, wait_until

from . import summaries
from .site import sh
from .stages import STAGES


def kill(site, random, stage, after):
    def is_killed():
        play = site.start(stage, after=after).finish(succeeds=None)
        assert play.process.returncode < 0 or STAGES[stage].repeats, f"The run ended before its change number {after}."
        return play.process.returncode < 0

    wait_until(is_killed, f"a pass with a change number {after}")
    assert not site.torn_files(), site.torn_files()
    time.sleep(random.uniform(1, 3))  # For the queue to find a node that was left open.
    site.run(stage)


def two_runs_at_once(site, random, stage):
    """The second may fail, since the first changes the cluster under it."""
    first = site.start(stage)
    time.sleep(random.uniform(0, 3))
    for play in (site.start(stage), first):
        play.finish(succeeds=None)
    assert not site.harm_to_jobs(), site.harm_to_jobs()
    site.run(stage)


def two_drains_with_room_for_one(site, _random, stage):
    nodes = (site.members[1], site.node)
    asked = {"fleet_max_unavailable": 1, "fleet_drain_timeout": 0, "fleet_on_timeout": "detach"}
    plays = [site.start("drain", fleet_nodes=node, **asked, **dict(site.one_budget)) for node in nodes]
    statuses = [play.process.wait(300) for play in plays]
    closed = [node for node in nodes if not site.cluster.is_open(node)]
    assert (len(closed), statuses.count(0)) == (1, 1), f"{closed} closed; the runs ended with {statuses}."
    # If the member won, it must come back as it was: with no capabilities, and no speeds from the built-in smoke job.
    site.run("resume", fleet_nodes=closed, fleet_publish=False, fleet_smoke_command="true")
    site.run(stage)


def full_disk(site, random, stage, host):
    folder = site.edited_folders[host]
    with _small_disk(host, folder):
        # With a few pages free, a later write fails in place of the first.
        free = 4096 * random.randrange(3 if host == "ctl" else 1)
        sh(host, f"cat /dev/zero > {folder}/filler~; truncate -s -{free} {folder}/filler~")
        play = site.start(stage).finish(succeeds=False)
        assert "no space left" in play.output.lower(), "The run does not name the cause."
        assert not site.torn_files(), site.torn_files()
        sh(host, f"rm {folder}/filler~")
        site.run(stage)


@contextmanager
def _small_disk(host, folder):
    def swap(command):
        empty = f"find {folder} -mindepth 1 -delete"
        sh(host, f"cp -a {folder} /run/moved; {command}; {empty}; cp -aT /run/moved {folder}; rm -r /run/moved")

    swap(f"mount -t tmpfs -o size=1m full {folder}")
    try:
        yield
    finally:
        swap(f"umount -l {folder}")


def _wait_behind_a_job(site, **variables):
    job = site.occupy(site.node)
    play = site.start("remove", **variables)
    play.wait_for("Waiting up to")
    return play, job


def controller_restart(site, random, _stage):
    play, job = _wait_behind_a_job(site)
    site.meddle()
    sh("ctl", f"systemctl kill -s {site.stop_signal} {site.control_plane}; systemctl stop {site.control_plane}")
    # Where a backup controller may take over, Slurm's commands wait for minutes instead of failing.
    with suppress(LabError):
        wait_until(lambda: "trying again" in play.output, "the run to notice", seconds=25)
    time.sleep(random.uniform(0, 3))
    sh("ctl", f"systemctl start {site.control_plane}")
    _stays_for_its_job(site, play)
    site.cluster.release(site.node, job)
    play.finish()


def controller_crash(site, random, stage, after):
    """It forgets its last five seconds, so the run may fail. The users pause, or it would lose their jobs by itself."""
    site.lull()
    time.sleep(3)
    crash = Host("ctl").command("sh", "-c", f"sleep {summaries.LAG}; systemctl kill -s KILL slurmctld")
    play = site.start(stage, after=after, command=crash)
    site.meddle()
    play.wait_for(f"Change {after} at")
    time.sleep(summaries.LAG + random.uniform(1, 3))
    sh("ctl", "systemctl start slurmctld")
    site.traffic.flowing.set()
    play.finish(succeeds=None)
    site.wait_for_members()
    site.run(stage)


def dropped_ssh(site, random, _stage):
    play, job = _wait_behind_a_job(site, **dict(site.over_ssh))
    time.sleep(random.uniform(1, 3))
    sh("ctl", "systemctl stop ssh.socket ssh; kill -9 $(pgrep '^sshd')")
    try:
        play.wait_for("trying again")
    finally:
        sh("ctl", "systemctl start ssh")
    _stays_for_its_job(site, play)
    site.cluster.release(site.node, job)
    play.finish()


def _stays_for_its_job(site, play):
    """Long enough for the run's next look."""
    time.sleep(8)
    assert play.process.poll() is None, "The run gave up."
    assert site.node in site.cluster.nodes()


def node_cut_off(site, _random, stage):
    """Its job ends meanwhile, but the scheduler cannot know that."""
    job = site.occupy(site.node)
    run("ip", "link", "set", site.node, "down")
    try:
        sh(site.node, f"touch /tmp/release-{job} /run/lab-signals/{job} 2>/dev/null || true")
        play = site.start(stage, fleet_drain_timeout=15).finish(succeeds=False)
        assert (play.outcomes, site.node in site.cluster.nodes()) == ({site.node: "draining"}, True)
    finally:
        run("ip", "link", "set", site.node, "up")
    site.run(stage)


def admin_resumes_the_node(site, random, stage):
    play, job = _wait_behind_a_job(site)
    time.sleep(random.uniform(0, 2))
    site.meddle()
    site.resume_by_hand()
    site.cluster.release(site.node, job)
    assert "Somebody opened it" in play.finish(succeeds=False).output
    wait_until(lambda: site.cluster.is_open(site.node), "the node to stay open", seconds=10)
    site.run(stage)


def control_add_by_hand(site, _random, stage):
    """The audit must catch these three, or its silence elsewhere means nothing."""
    site.add_by_hand()
    wait_until(lambda: "before a smoke job" in str(site.harm_to_jobs()), "the audit to see a job on the new node")
    site.run("remove", fleet_take_over=True)
    site.move_on("remove")
    site.run(stage)


def control_remove_by_runbook(site, _random, stage):
    site.remove_by_runbook()
    for name in wait_until(lambda: site.traffic.find("lost"), "the runbook to lose a job", seconds=30):
        assert f"job {name} was lost" in str(site.harm_to_jobs())
        site.traffic.jobs[name].fate = "done"
    site.run(stage)


def control_false_summary(site, _random, stage):
    report = site.run(stage).report
    report["nodes"][site.node]["outcome"] = "drained"
    report["gpus"]["after"] += 1
    found = " ".join(summaries.untruths(site.told[-1], report, site.standings))
    assert all(words in found for words in ("drained, which was", "its table", "GPUs in service after")), found
