"""What a profile is. Any module of this package may offer some, by name, in a dict called PROFILES."""

import importlib
import pkgutil
from pathlib import Path

from .machine import PROFILE_FILE


class Profile:
    summary: str
    # A rootfs.Tree.
    tree: object
    # The class that drives it in tests, as "module:Class". A name, since drivers need libraries that `lab` lacks.
    driver: str
    # The inventory: host names by group, and variables for all of them.
    groups: dict
    variables: dict

    @property
    def hosts(self):
        """The hosts to boot, which may be more than the inventory knows."""
        return tuple(dict.fromkeys(host for group in self.groups.values() for host in group))

    @property
    def host_variables(self):
        return {}

    @property
    def environment(self):
        """For `lab run`. Its PATH goes in front of the usual one."""
        return {}

    def prepare(self, hosts):
        """Write each host's disk, before it boots."""

    def start(self):
        """Bring the cluster up on the booted hosts."""


def collect():
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = (importlib.import_module(f"{__package__}.{name}") for name in names)
    return {name: profile for module in modules for name, profile in getattr(module, "PROFILES", {}).items()}


def running():
    return collect()[PROFILE_FILE.read_text()]
