"""Builds and caches the trees that every host of a lab shares."""

import hashlib
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .machine import CACHE, locked, run

PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "libpam-systemd", "openssh-server", "sudo", "iproute2", "procps"),
    *("python3", "python3-apt", "munge", "slurmctld", "slurmd", "slurm-client"),
)

# A package source that needs no network, so that installing slurmd on request can be tested.
_LOCAL_REPOSITORY = """
mkdir /srv/packages && cd /srv/packages && apt-get -o APT::Sandbox::User=root download slurmd
for deb in *.deb; do
    dpkg-deb --field "$deb"
    echo "Filename: ./$deb"
    echo "Size: $(stat -c %s "$deb")"
    echo "SHA256: $(sha256sum "$deb" | cut -d' ' -f1)"
done > Packages
echo 'deb [trusted=yes] file:/srv/packages ./' > /etc/apt/sources.list
"""

# The first three would act on the machine's kernel; the rest only waste its two cores.
_MASKED = (
    *("systemd-binfmt.service", "systemd-modules-load.service", "systemd-sysctl.service", "console-getty.service"),
    *("apt-daily.timer", "apt-daily-upgrade.timer", "dpkg-db-backup.timer", "e2scrub_all.timer", "fstrim.timer"),
)

_CUSTOMIZE = f"""set -e
{_LOCAL_REPOSITORY}
systemctl disable slurmctld slurmd
systemctl mask {" ".join(_MASKED)}
useradd --create-home --uid 2000 --shell /bin/bash --password '*' ops
useradd --create-home --uid 2001 --shell /bin/bash alice
echo 'ops ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/ops
rm /etc/ssh/ssh_host_*
"""


class Tree:
    """A cached folder. It is built again when its recipe changes."""

    name: str
    recipe: object
    # The tree that this one is a layer on.
    base = None

    @property
    def path(self):
        recipe = (self.base.path.name, self.recipe) if self.base else self.recipe
        return CACHE / f"{self.name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"

    @property
    def layers(self):
        """Topmost first."""
        return [self.path, *(self.base.layers if self.base else ())]

    @property
    def boot_environment(self):
        return self.base.boot_environment

    def build(self, folder):
        raise NotImplementedError

    def ensure(self):
        if self.base:
            self.base.ensure()
        with locked(CACHE / f"{self.name}.lock"):
            if self.path.exists():
                return
            print(f"Building the {self.name} tree in {CACHE}. This takes a minute or two, once.", flush=True)
            unfinished = CACHE / f"{self.name}-unfinished"
            for outdated in (*CACHE.glob(f"{self.name}-{'[0-9a-f]' * 12}"), *CACHE.glob(unfinished.name)):
                shutil.rmtree(outdated)
            self.build(unfinished)
            unfinished.rename(self.path)


class Debian(Tree):
    recipe = (PACKAGES, _CUSTOMIZE)

    def __init__(self, release):
        self.name = self.release = release

    @property
    def boot_environment(self):
        # Trixie's systemd no longer boots on cgroup v1.
        return {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"} if self.release == "trixie" else {}

    def build(self, folder, *options):
        script = CACHE / f"{self.name}.sh"
        script.write_text(_CUSTOMIZE)
        hook = f'--customize-hook=env -u APT_CONFIG chroot "$1" sh < {script}'
        _mmdebstrap(self.release, folder, PACKAGES, "--variant=apt", hook, *options)

    @contextmanager
    def unpacked(self, packages, within, release=None):
        """A scratch folder with what this tree lacks of them. Unpacking is several times faster than installing."""
        installed = f'--setup-hook=install -D {self.path}/var/lib/dpkg/status "$1/var/lib/dpkg/status"'
        with tempfile.TemporaryDirectory(dir=within) as scratch:
            _mmdebstrap(release or self.release, Path(scratch, "debian"), packages, "--variant=extract", installed)
            yield Path(scratch, "debian")


def _mmdebstrap(release, folder, packages, *options):
    # In its own mount namespace, so that an interrupted build leaves nothing mounted.
    run(
        *("unshare", "--mount", "mmdebstrap", f"--include={','.join(packages)}", *options),
        *("--keyring=/usr/share/keyrings/debian-archive-keyring.gpg", release, folder),
    )
