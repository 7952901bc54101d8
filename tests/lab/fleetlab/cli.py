"""The lab's command line."""

import argparse
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import access, cgroups, gpus, network, profiles
from .hosts import Host
from .machine import PROFILE_FILE, STATE, LabError, locked


def build(names):
    os.umask(0o022)
    known = profiles.collect()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: known[name].tree.ensure(), names))


def up(name):
    profile = profiles.collect()[name]
    build([name])
    down()
    hosts = [Host(host) for host in profile.hosts]
    addresses = {host.name: network.address(10 + number) for number, host in enumerate(hosts)}
    STATE.mkdir(parents=True)
    try:
        network.create(addresses)
        access.install(hosts, addresses)
        profile.prepare(hosts)
        for host in hosts:
            host.boot(profile.tree)
        for host in hosts:
            host.wait_for_systemd()
        profile.start()
        PROFILE_FILE.write_text(name)
        access.write_inventory(profile)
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
    known = profiles.collect()
    commands.add_parser(
        "up",
        help="boot a cluster, in place of any running one",
        epilog="\n".join(f"{name:28}{profile.summary}" for name, profile in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    ).add_argument("profile", choices=known, metavar="PROFILE")
    trees = commands.add_parser("build", help="only build and cache these profiles' trees")
    trees.add_argument("profiles", nargs="+", choices=known, metavar="PROFILE")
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
    if args.command == "build":
        build(args.profiles)
    elif args.command in ("up", "down"):
        with locked(Path("/run/gpufleet-lab.lock")):  # An interrupted `make` may still be taking its lab down.
            up(args.profile) if args.command == "up" else down()
    elif not access.INVENTORY.exists():
        raise LabError("No lab is running. Start one with `lab up slurm`.")
    elif args.command == "gpu":
        gpus.set_faults(Host(args.host), args.faults)
    elif args.command == "exec":
        os.execvp("nsenter", Host(args.host).command(*args.argv or ["bash"]))
    else:
        argv = network.on_control_node(*args.argv or ["bash"])
        os.execvpe("nsenter", argv, access.control_node_environment(profiles.running()))


def main():
    try:
        _dispatch(_parser().parse_args())
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    return 0
