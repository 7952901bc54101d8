"""A stand-in node under a temporary root, checked by the real logic through the real pynvml."""

import os
import socket
from dataclasses import replace

# Loaded once here, and not again in each child process.
import pynvml  # noqa: F401
import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _commands
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.host import Host
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.options import validate_options
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.runner import preflight
from standins.gpu import build_library, describe
from standins.gpu.programs import Programs


class Result(dict):
    def check(self, name):
        (found,) = (check for check in self["checks"] if check["name"] == name)
        return found

    @property
    def problems(self):
        return {check["name"]: check["status"] for check in self["checks"] if check["status"] in ("warn", "fail")}


class Bench:
    def __init__(self, root, library):
        self.root = root
        self.library = str(library)
        self.programs = Programs(root, _commands.run)
        self.programs.answer("ip", "2: eno1    inet 10.0.0.5/24 brd 10.0.0.255 scope global eno1\n")
        self.host = Host(root, self.programs, True, lambda: True, resolve_to_loopback, roomy_disk)
        self.build()

    def build(self, model="h100", gpus=None, faults=()):
        self.machine = describe(model, gpus, faults)
        return self.machine

    def change_host(self, **changes):
        self.host = replace(self.host, **changes)

    def run(self, check_mode=False, **options):
        self.machine.write(self.root)
        return self.run_as_written(check_mode, **options)

    def run_as_written(self, check_mode=False, **options):
        settings = validate_options({"nvml_library": self.library, "fail_on": "never", **options})
        return Result(preflight(settings, self.host, check_mode=check_mode))

    def check(self, name, **options):
        """The status and message of one check, run alone."""
        found = self.run(checks=[name], **options).check(name)
        assert bool(found["remedy"]) == (found["status"] in ("warn", "fail"))
        return found["status"], found["message"]


def resolve_to_loopback(name, port, **_):
    if name not in ("gpu01", "ctl", "127.0.0.1"):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port))]


def roomy_disk(path):
    os.stat(path)
    return os.statvfs_result((4096, 4096, 1 << 26, 1 << 25, 1 << 25, 1000, 900, 900, 0, 255))


@pytest.fixture(scope="session")
def nvml_library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def bench(tmp_path, nvml_library, monkeypatch):
    monkeypatch.setenv("NVML_STANDIN", str(tmp_path / "nvml.conf"))
    return Bench(tmp_path, nvml_library)
