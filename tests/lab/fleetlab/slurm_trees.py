"""Trees for the Slurm profiles that need more than a Debian release has: a newer Slurm, and accounting."""

from . import rootfs
from .machine import CACHE, run

# Runs before apt's first update. Of forky, only Slurm and the libraries that it needs may come.
_FORKY = """set -e
cd "$1/etc/apt"
sed -n '1s/ trixie / forky /p' sources.list > sources.list.d/forky.list
cat > preferences.d/forky <<END
Package: *
Pin: release n=forky
Pin-Priority: 100

Package: src:slurm-wlm src:hwloc
Pin: release n=forky
Pin-Priority: 900
END
"""


class Slurm26Tree(rootfs.Debian):
    """Trixie, with forky's Slurm."""

    recipe = (rootfs.Debian.recipe, _FORKY)

    def __init__(self):
        super().__init__("trixie")
        self.name = "slurm26"

    def build(self, folder):
        script = CACHE / f"{self.name}-sources.sh"
        script.write_text(_FORKY)
        # mmdebstrap ignores the machine's apt settings, which say how old an index its mirror may serve.
        policy = run("apt-config", "dump", "Acquire::Check-Valid-Until").splitlines()
        super().build(folder, f'--setup-hook=sh {script} "$1"', *(f"--aptopt={line}" for line in policy))


class AccountingTree(rootfs.Tree):
    """slurmdbd and MariaDB."""

    name = "accounting"
    base = rootfs.Debian("trixie")
    # slurmdbd fails its first query with trixie's client library (11.8.9), which then allows 0 columns in a result.
    recipe = (("trixie", "slurmdbd", "mariadb-server-core", "mariadb-client-core"), ("bookworm", "libmariadb3"))

    def build(self, folder):
        folder.mkdir()
        for release, *packages in self.recipe:
            with self.base.unpacked(packages, folder, release) as files:
                run("cp", "--archive", "--link", "--remove-destination", files / "usr", folder)
