"""A host: an overlay on the shared tree, booted by systemd-nspawn."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from . import cgroups, network
from .machine import STATE, LabError, run, wait_until, write

# With --keep-unit, systemd-nspawn leaves a reboot to its caller, by the status 133. A host is off while a file exists.
_MOUNT_AND_BOOT = """mount -t overlay overlay -o "$1" "$2" && off=$3 && shift 3 &&
while "$@"; [ $? = 133 ] || { [ -e "$off" ] && while [ -e "$off" ]; do sleep 0.2; done; }; do :; done"""


@dataclass
class Host:
    name: str
    binds: dict = field(default_factory=dict)

    @property
    def folder(self):
        return STATE / "hosts" / self.name

    @property
    def disk(self):
        """The overlay's upper layer. Write to it only before the host boots."""
        return self.folder / "disk"

    def put(self, path, text, mode=0o644):
        write(self.disk / path.lstrip("/"), text, mode)

    def boot(self, tree):
        root, work = self.folder / "root", self.folder / "work"
        root.mkdir()
        work.mkdir()
        own_cgroups = cgroups.create(self.name)
        # The overlay is mounted in a private namespace, so it ends with the host.
        argv = [
            *("unshare", "--mount", "sh", "-c", _MOUNT_AND_BOOT, "sh"),
            *(f"lowerdir={':'.join(map(str, tree.layers))},upperdir={self.disk},workdir={work}", root, self._off),
            *("systemd-nspawn", "--boot", "--register=no", "--keep-unit", "--capability=all", "--console=passive"),
            *("--resolv-conf=off", "--link-journal=no", "--timezone=off", f"--machine={self.name}"),
            *(f"--directory={root}", f"--network-namespace-path={network.namespace_path(self.name)}"),
            *(f"--bind={source}:{target}" for target, source in self.binds.items()),
        ]
        settings = {"SYSTEMD_SECCOMP": "0", "SYSTEMD_NSPAWN_API_VFS_WRITABLE": "network", **tree.boot_environment}
        with (self.folder / "console.log").open("w") as console:
            launcher = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
                preexec_fn=lambda: cgroups.enter(own_cgroups),
                env={**os.environ, **settings},
            )
        write(self.folder / "launcher.pid", str(launcher.pid))
        write(self.folder / "init.pid", wait_until(lambda: self._first_init(launcher), f"{self.name} to boot"))

    @property
    def _off(self):
        return self.folder / "off"

    @property
    def is_on(self):
        return bool(self._init())

    def power_off(self):
        if self.is_on:
            self._off.touch()
            subprocess.run(self.command("systemctl", "poweroff"), capture_output=True)
            launcher = (self.folder / "launcher.pid").read_text()
            asleep = ["pgrep", "-P", launcher, "-x", "sleep"]
            wait_until(lambda: subprocess.run(asleep, capture_output=True).stdout, f"{self.name} to be off")

    def power_on(self):
        self._off.unlink(missing_ok=True)

    def _first_init(self, launcher):
        if launcher.poll() is not None:
            raise LabError(f"{self.name} did not boot:\n{(self.folder / 'console.log').read_text()}")
        return self._init()

    def _init(self):
        """A reboot gives it another."""
        pid = (self.folder / "launcher.pid").read_text()
        for name in ("systemd-nspawn", "systemd"):
            if pid:
                pid = subprocess.run(["pgrep", "-P", pid, "-x", name], capture_output=True, text=True).stdout.strip()
        return pid

    def command(self, *argv):
        pid_file = self.folder / "init.pid"
        if not pid_file.exists():
            known = ", ".join(sorted(path.name for path in STATE.glob("hosts/*")))
            raise LabError(f"The lab has no host {self.name}. It has {known}.")
        path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
        if not Path("/proc", pid_file.read_text()).exists() and (init := self._init()):
            write(pid_file, init)
        return ["nsenter", "--target", pid_file.read_text(), "--all", "env", "-i", path, "HOME=/root", *argv]

    def run(self, *argv, stdin=None):
        return run(*self.command(*argv), stdin=stdin)

    def wait_for_systemd(self):
        def booted():
            state = subprocess.run(self.command("systemctl", "is-system-running"), capture_output=True, text=True)
            return state.stdout.strip() in ("running", "degraded")

        wait_until(booted, f"systemd on {self.name}")
