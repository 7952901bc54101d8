"""Builds and caches the Debian tree that every host of a lab shares."""

import hashlib
import shutil

from .machine import CACHE, run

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


def ensure(release):
    recipe = hashlib.sha256(repr((PACKAGES, _CUSTOMIZE)).encode()).hexdigest()[:12]
    tree = CACHE / f"{release}-{recipe}"
    if tree.exists():
        return tree
    print(f"Building a Debian {release} tree in {CACHE}. This takes a minute or two, once.", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    for outdated in CACHE.glob(f"{release}-*"):
        shutil.rmtree(outdated)
    unfinished = CACHE / f"{release}-unfinished"
    script = CACHE / "customize.sh"
    script.write_text(_CUSTOMIZE)
    # In its own mount namespace, so that an interrupted build leaves nothing mounted.
    run(
        *("unshare", "--mount", "mmdebstrap", "--variant=apt", f"--include={','.join(PACKAGES)}"),
        "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
        f'--customize-hook=env -u APT_CONFIG chroot "$1" sh < {script}',
        *(release, unfinished),
    )
    return unfinished.rename(tree)
