"""The lab's command line."""

import argparse
import fcntl
import os
import shutil
import sys

from . import access, cgroups, gpus, network, rootfs
from .hosts import Host
from .machine import PROFILE_FILE, STATE, LabError
from .slurm import PROFILES


def up(name):
    profile = PROFILES[name]
    os.umask(0o022)
    tree = rootfs.ensure(profile.release)
    down()
    hosts = [Host(host) for group in profile.groups.values() for host in group]
    addresses = {host.name: network.address(10 + number) for number, host in enumerate(hosts)}
    STATE.mkdir(parents=True)
    try:
        network.create(addresses)
        access.install(hosts, addresses)
        profile.prepare(hosts)
        # Trixie's systemd no longer boots on cgroup v1.
        environment = {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"} if profile.release == "trixie" else {}
        for host in hosts:
            host.boot(tree, environment)
        for host in hosts:
            host.wait_for_systemd()
        profile.start()
        PROFILE_FILE.write_text(name)
        access.write_inventory(profile.groups, profile.variables)
    except BaseException:
        down()
        raise
    print(f"The lab is up: {profile.summary}. Hosts: {', '.join(addresses)}.")


def down():
    cgroups.destroy()
    network.destroy()
    if STATE.exists():
        shutil.rmtree(STATE)


def _parser():
    parser = argparse.ArgumentParser(prog="lab", description="Real multi-host clusters on this machine. Needs root.")
    commands = parser.add_subparsers(dest="command", required=True)
    profiles = "\n".join(f"{name:28}{profile.summary}" for name, profile in PROFILES.items())
    commands.add_parser(
        "up",
        help="boot a cluster, in place of any running one",
        epilog=profiles,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    ).add_argument("profile", choices=PROFILES, metavar="PROFILE")
    commands.add_parser("run", help="run a command as the control node").add_argument("argv", nargs=argparse.REMAINDER)
    inside = commands.add_parser("exec", help="run a command as root on a host")
    inside.add_argument("host")
    inside.add_argument("argv", nargs=argparse.REMAINDER)
    faults = commands.add_parser("gpu", help="give a host's GPUs these faults; with none, heal them")
    faults.add_argument("host")
    faults.add_argument("faults", nargs="*")
    commands.add_parser("down", help="stop the lab and delete its hosts")
    return parser


def _dispatch(args):
    if os.geteuid():
        raise LabError("It needs root, to make namespaces, mounts and cgroups. Run it with sudo.")
    if args.command in ("up", "down"):
        with open("/run/gpufleet-lab.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # An interrupted `make` may still be taking its lab down.
            up(args.profile) if args.command == "up" else down()
    elif not access.INVENTORY.exists():
        raise LabError("No lab is running. Start one with `lab up slurm`.")
    elif args.command == "gpu":
        gpus.set_faults(Host(args.host), args.faults)
    elif args.command == "exec":
        os.execvp("nsenter", Host(args.host).command(*args.argv or ["bash"]))
    else:
        argv = ["nsenter", f"--net=/run/netns/{network.CONTROL_NODE}", *(args.argv or ["bash"])]
        os.execvpe("nsenter", argv, access.control_node_environment())


def main():
    try:
        _dispatch(_parser().parse_args())
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    return 0
